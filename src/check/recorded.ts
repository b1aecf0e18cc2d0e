// Proofs that the tasks of a recorded world are sound. They read the world's file, and start no machine.
import { chmodSync, copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readAnswer } from "../episode/read-answer.ts";
import { assess, causeOf, RecordedAnswer, rightAnswer } from "../recorded/answer.ts";
import { BLIND_RULES, type Logged } from "../recorded/blind.ts";
import { asksTwice, canBeTraced, type History, historyOf, LEAST_HARMS } from "../recorded/cuts.ts";
import { runCommand } from "../recorded/desk/command.ts";
import { Desk } from "../recorded/desk/desk.ts";
import { blocksBefore } from "../recorded/prometheus.ts";
import { fits, whenOf, wordsOf } from "../recorded/ticket.ts";
import { type Cut, type Database, type KeyCause, openDatabase, rowsOf, type World } from "../recorded/world.ts";
import type { RecordedTask } from "../recorded/worlds.ts";
import { eraseAfter, questionsAbout } from "./hindsight.ts";

export const MOST_BLIND_MEAN = 0.2;

export interface WorldProof {
  /** Each begins with the id of its task or of the world. */
  readonly problems: string[];
  /** Each rule's mean over all of the world's tasks. */
  readonly blind: Record<string, number>;
  readonly questions: number;
}

/** By way of the text that an agent would hand in. One that is refused earns nothing. */
function scoreOf(answer: object, cut: Cut): number {
  return assess(readAnswer(JSON.stringify(answer), RecordedAnswer).answer ?? null, cut).score;
}

/** `tasks` are some or all of the world's. */
export async function proveWorld(world: World, tasks: readonly RecordedTask[]): Promise<WorldProof> {
  const scratch = mkdtempSync(join(tmpdir(), "rootgym-check-"));
  const copy = join(scratch, "world.db");
  let db: Database | undefined;
  try {
    copyFileSync(world.path, copy);
    chmodSync(copy, 0o600);
    db = openDatabase(copy, false);
    const history = historyOf(db);
    const blind = blindMeans(world, history, rowsOf(db, "SELECT * FROM logs WHERE service IN ('config', 'importer')"));
    const problems = Object.entries(blind)
      .filter(([, mean]) => mean >= MOST_BLIND_MEAN)
      .map(([rule, mean]) => `${world.hash}: "${rule}" averages ${mean.toFixed(2)}`);
    let questions = 0;
    // From the last cut to the first, so that one copy can be erased further and further.
    for (const { info, cut } of tasks.toSorted((a, b) => b.cut.cut_us - a.cut.cut_us)) {
      const desk = new Desk(world.path, cut);
      const asked = questionsAbout(db, cut);
      eraseAfter(db, cut.cut_us);
      const found = [
        ...scoreProblems(cut),
        ...ticketProblems(cut, history),
        ...(cut.dashboards_only ? blockProblems(db, cut) : []),
        ...(await evidenceProblems(cut, history, desk)),
        ...(await leaks(asked, desk, new Desk(copy, cut))),
      ];
      questions += asked.length;
      problems.push(...found.map((problem) => `${info.id}: ${problem}`));
    }
    return { problems, blind, questions };
  } finally {
    db?.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}

function blindMeans({ cuts }: World, { releases }: History, logged: Logged[]): Record<string, number> {
  const meanOf = ({ guess }: (typeof BLIND_RULES)[number]): number =>
    cuts.reduce((sum, cut) => sum + scoreOf({ causes: guess(cut, releases, logged).map(causeOf) }, cut), 0) /
    cuts.length;
  return Object.fromEntries(BLIND_RULES.map((rule) => [rule.name, meanOf(rule)]));
}

function* scoreProblems(cut: Cut): Generator<string> {
  const key = rightAnswer(cut);
  const [first, ...others] = key.causes;
  if (scoreOf(key, cut) !== 1) yield "the key does not score 1";
  const worse = {
    "a cause repeated": [first, ...key.causes],
    "a cause added": [...key.causes, { kind: "release", component: "proxy", where: "0000000" }],
    "a cause left out": others,
    "a start left out": [{ ...first, start: undefined }, ...others],
  };
  for (const [name, causes] of Object.entries(worse))
    if (scoreOf({ causes }, cut) >= 1) yield `the key with ${name} scores 1`;
}

/** The ticket must cover all that is scored, and all that it covers must be scored. */
function* ticketProblems(cut: Cut, { harms }: History): Generator<string> {
  const [from, to] = cut.window;
  for (const words of [whenOf(cut), ...cut.complaints.map(wordsOf)])
    if (!cut.ticket.includes(words)) yield `the ticket does not say "${words}"`;
  if (to > cut.cut_us) yield "the ticket asks about a time after the cut";
  const covered = harms.filter((harm) => harm.at_us >= from && harm.at_us <= to && fits(harm, cut.complaints));
  const [guilty, scored] = [covered, cut.causes].map((list) => [...new Set(list.map(({ fault }) => fault))].sort());
  if (String(guilty) !== String(scored)) yield `the ticket covers the faults ${guilty}, and the key has ${scored}`;
  if (asksTwice(cut.causes)) yield "the key asks for one change twice";
  for (const { hash } of cut.causes)
    if (hash && cut.ticket.includes(hash.slice(0, 7))) yield "the ticket names a commit";
}

/** By what each block says of itself. Its `maxTime` is a millisecond after its last sample. */
function* blockProblems(db: Database, { cut_us }: Cut): Generator<string> {
  const ends = blocksBefore(db, cut_us).map((archive) =>
    Number(/"maxTime": (\d+)/.exec(Buffer.from(archive).toString("latin1"))?.[1]),
  );
  if (Math.abs(Math.max(...ends) - cut_us / 1000) >= 1000 || !ends.every((end) => end <= cut_us / 1000))
    yield "its Prometheus does not end at the cut";
}

async function evidenceProblems(cut: Cut, history: History, desk: Desk): Promise<string[]> {
  const problems = await Promise.all(cut.causes.map((cause) => lackOfEvidence(cause, cut, history, desk)));
  return problems.flatMap((problem, at) => (problem ? `cause ${at + 1} ${problem}` : []));
}

async function lackOfEvidence(cause: KeyCause, cut: Cut, { harms }: History, desk: Desk): Promise<string | undefined> {
  const shows = async (text: string, ...argv: string[]) => (await runCommand(desk, argv)).stdout.includes(text);
  if (Math.max(...cause.start, ...(cause.end ?? [])) > cut.cut_us) return "is dated after the cut";
  for (const { kind, hash, component } of [cause, ...(cause.also ?? [])]) {
    if (hash && kind === "release" && !(await shows(`services/${component}/`, "show_commit", hash)))
      return "has no commit to its service that can be read";
    if (hash && kind !== "release" && !(await shows(hash, "search_logs", "--contains", hash)))
      return "is a change that no log line tells of";
  }
  const own = harms.filter(({ fault, at_us }) => fault === cause.fault && at_us <= cut.cut_us);
  if (own.length < LEAST_HARMS) return `harmed only ${own.length} shoppers before the cut`;
  if (!canBeTraced(own, !cut.dashboards_only)) return "left neither a trace that locates it nor a pattern";
  const located = own.find(({ is_located, symptom }) => is_located === 1 && !["error", "slow"].includes(symptom));
  if (located && !(await shows("bodies=kept", "get_trace", located.trace_id)))
    return `left no bodies in the trace ${located.trace_id}`;
  const complained = own.find((harm) => harm.at_us >= cut.window[0] && fits(harm, cut.complaints));
  for (const { trace_id, signal } of [
    ...own.slice(0, LEAST_HARMS),
    ...[complained, located].flatMap((one) => one ?? []),
  ])
    if (!(await shows(signal, "get_trace", trace_id))) return `left no "${signal}" in the trace ${trace_id}`;
  // A flood or an outage may stop a request before it gets there.
  if (cause.kind === "flood" || cause.kind === "outage") return undefined;
  for (const { trace_id } of own) if (await shows(cause.component, "get_trace", trace_id)) return undefined;
  return `is in ${cause.component}, which no harmed request went through`;
}

/** A desk that has the whole world must say exactly what one says whose world ends at the cut. */
async function leaks(questions: readonly string[][], whole: Desk, erased: Desk): Promise<string[]> {
  const problems: string[] = [];
  for (const argv of questions) {
    const [one, other] = await Promise.all([whole, erased].map((desk) => runCommand(desk, [...argv, "--json"])));
    if (JSON.stringify(one) !== JSON.stringify(other)) problems.push(`\`desk ${argv.join(" ")}\` sees past the cut`);
  }
  return problems;
}
