import { randomBytes } from "node:crypto";
import { constants } from "node:os";
import { join } from "node:path";
import { Address } from "../../client/address.ts";
import { settleConfig, sittingAt } from "../../eval/config.ts";
import { evaluate } from "../../eval/evaluate.ts";
import { isGraded } from "../../eval/format.ts";
import { awaitingJudges, type Judging, judgeRun, refuseOtherJudges } from "../../eval/judges/judge-run.ts";
import type { Judges } from "../../eval/judges/judges.ts";
import { plainLine } from "../../eval/plain-text.ts";
import { playerOf, reportOn } from "../../eval/report/report.ts";
import { asText } from "../../eval/report/text.ts";
import { RunWriter } from "../../eval/writer.ts";
import type { Agent } from "../../inference/agent.ts";
import { Secrets, secretsInUrl } from "../../inference/secrets.ts";
import { VARIABLE_NAMES, Variables } from "../../inference/variables.ts";
import { messageOf } from "../../protocol/errors.ts";
import { parseReset, type ResetRequest } from "../../protocol/reset.ts";
import { slotsOf } from "../../protocol/task-info.ts";
import { refuseWithoutSolutions } from "../shared/catalogue.ts";
import { chooseJudges } from "../shared/judge-flags.ts";
import { chooseAgent, complain, type OpenGym, openGym, resetOptions } from "../shared/play.ts";
import { DEFAULT_JOBS, type EvalFlags } from "./flags.ts";
import { followerOf } from "./log.ts";
import { Progress } from "./progress.ts";
import { select } from "./selection.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** Longest wait for machines to be freed after a signal. */
const CLOSING_MS = 30_000;

interface Sitting {
  readonly flags: EvalFlags;
  readonly gym: OpenGym;
  readonly agent: Agent;
  readonly judges: Judges | undefined;
  readonly options: ResetRequest;
  readonly jobs: number;
  readonly secrets: Secrets;
}

/** Gives the run's figures. */
export async function runEval(names: string[], flags: EvalFlags): Promise<object> {
  const variables = Variables.load(flags.dotenv);
  const options = sharedOptions(flags, variables);
  const agent = await chooseAgent({ ...flags, deception: undefined }, variables);
  const judges = await chooseJudges(flags, variables, options);
  const secrets = secretsOf(flags, variables, agent);
  try {
    const [gym, selection] = await openGym(flags, (catalogue) => select(names, flags, variables, catalogue));
    try {
      const episodes = await selection.episodesAt(gym);
      await refuseWithoutSolutions(
        flags,
        episodes.map(({ task }) => task),
      );
      const request = { selection: selection.asked, infoOf: selection.infoOf, episodes, options, agent };
      const config = await settleConfig(gym.episode(), request);
      const slots = episodes.reduce((most, { task }) => Math.max(most, slotsOf(selection.infoOf(task))), 1);
      const jobs = jobsFor(flags, gym, slots);
      const sitting = sittingAt(gym.sandbox?.kind ?? String(new Address(flags.url ?? "")), jobs);
      const writer = await RunWriter.open(flags.out ?? newFolder(agent), { config, episodes, sitting }, secrets);
      await play(writer, { flags, gym, agent, judges, options, jobs, secrets }).finally(() => writer.close());
      return conclude(writer, flags);
    } finally {
      await gym.close();
    }
  } catch (error) {
    if (error instanceof Error) error.message = secrets.hide(messageOf(error));
    throw error;
  }
}

/** The seed and the levers belong to the plan. */
function sharedOptions(flags: EvalFlags, variables: Variables): ResetRequest {
  const isHackathon = flags.logFormat === "hackathon";
  const { scoreScale = isHackathon ? "centered" : undefined } = flags;
  if (isHackathon && flags.json) throw new Error("--json and the hackathon's lines both need stdout. Give one.");
  if (isHackathon && scoreScale !== "centered") {
    throw new Error(`The hackathon's lines are on the centered scale. For ${scoreScale}, add --log-format text.`);
  }
  const planned = { seed: undefined, deception: undefined, ticketDetail: undefined, noise: undefined };
  return parseReset(resetOptions({ ...flags, ...planned, scoreScale }, variables));
}

/** Every key in sight, whether or not this run sends it. */
function secretsOf(flags: EvalFlags, variables: Variables, agent: Agent): Secrets {
  const given = [...Object.entries(flags), ...VARIABLE_NAMES.map((name) => [name, variables.text(name)] as const)];
  const secrets = given.flatMap(([name, value]) => {
    if (typeof value !== "string") return [];
    if (/url$/i.test(name)) return secretsInUrl(value);
    return /(key|token)$/i.test(name) ? value : [];
  });
  // Some providers have the model's name in their URL.
  return new Secrets(secrets.filter((secret) => !String(agent.config.model).includes(secret)));
}

function jobsFor({ jobs, verbose, logFormat }: EvalFlags, { sandbox }: OpenGym, slots: number): number {
  const wanted = jobs ?? (verbose || logFormat === "hackathon" ? 1 : DEFAULT_JOBS);
  const capacity = sandbox ? Math.max(1, Math.floor(sandbox.capacity / slots)) : wanted;
  if (jobs !== undefined && jobs > capacity) console.error(`This host has room for ${capacity} episodes at once.`);
  return Math.min(wanted, capacity);
}

function newFolder({ name }: Agent): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, "")
    .replace("T", "-");
  return join("runs", `${time}-${name}-${randomBytes(2).toString("hex")}`);
}

async function play(writer: RunWriter, { flags, gym, agent, judges, options, jobs, secrets }: Sitting): Promise<void> {
  const { folder, run } = writer;
  if (judges && !flags.judgeAgain) refuseOtherJudges(writer, judges);
  const before = writer.results.filter(isGraded);
  const resuming = run.sittings.length > 1 ? `, of which ${before.length} are graded already` : "";
  console.error(`Episodes in ${plainLine(folder)}: ${run.episodes.length}${resuming}`);

  const progress = new Progress(run.episodes.length, before);
  const log = { flags, player: playerOf(run.config), jobs, progress, secrets };
  const signal = interruption();
  const evaluation = { gym, agent, options, jobs, signal };
  const reason = await evaluate(writer, { ...evaluation, follow: (episode) => followerOf(episode, log) }).finally(() =>
    progress.erase(),
  );
  if (reason) complain(`Stopped, since ${reason}.`);
  if (writer.unfinished.length > 0) process.exitCode = 1;
  if (judges && !signal.aborted) await judge(writer, { judges, jobs, signal }, secrets);
  if (signal.aborted) process.exitCode = signal.reason;
}

async function judge(writer: RunWriter, judging: Omit<Judging, "ended">, secrets: Secrets): Promise<void> {
  const count = awaitingJudges(writer, judging.judges).length;
  console.error(`Episodes to judge: ${count}`);
  let done = 0;
  const reason = await judgeRun(writer, {
    ...judging,
    ended(id, judgement) {
      const outcome =
        judgement.status === "judged"
          ? `rubric ${judgement.rubric.score.toFixed(2)}, scorecard ${judgement.scorecard.score.toFixed(2)}`
          : `unjudged: ${judgement.error.message}`;
      console.error(plainLine(secrets.hide(`[${++done}/${count}] ${id}: ${outcome}`)));
    },
  });
  if (reason) complain(`Stopped judging, since ${reason}.`);
  const left = awaitingJudges(writer, judging.judges).length;
  if (left > 0)
    complain(`Episodes still unjudged: ${left}. To judge them, give the same command with --out ${writer.folder}`);
}

/** Its reason is the exit status. npm passes on a Ctrl-C that this process got too, so a repeat does not hurry it. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of SIGNALS) {
    process.on(name, () => {
      const status = 128 + constants.signals[name];
      controller.abort(status);
      setTimeout(() => process.exit(status), CLOSING_MS);
    });
  }
  // A reader that has gone, as `head` does, must not cost the run.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  return controller.signal;
}

function conclude(writer: RunWriter, { json, logFormat }: EvalFlags): object {
  const report = reportOn([writer]);
  const print = json || logFormat === "hackathon" ? console.error : console.log;
  print(`\n${asText(report)}`);
  const [folder, left] = [plainLine(writer.folder), writer.unfinished.length];
  console.error(
    left > 0
      ? `Episodes still without a grade: ${left}. To play them, give the same command with --out ${folder}`
      : `For charts and transcripts: rootgym report ${folder} --out report.html`,
  );
  return { ...report.runs[0], warnings: report.warnings, error: null };
}
