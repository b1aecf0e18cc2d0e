import { plain, plainJson } from "../../eval/plain-text.ts";
import type { Agent } from "../../inference/agent.ts";
import { failureOf } from "../../inference/result.ts";
import { modelSettings } from "../../inference/settings.ts";
import type { Variables } from "../../inference/variables.ts";
import type { Env } from "../../protocol/env.ts";
import { messageOf } from "../../protocol/errors.ts";
import { MOST_STEPS } from "../../protocol/limits.ts";
import type { ResetRequest } from "../../protocol/reset.ts";
import type { Row, RowChoice } from "../../protocol/splits.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { Sandbox } from "../../sandbox/machine.ts";
import { Catalogue } from "../../tasks/catalogue/catalogue.ts";
import { loadRecorded, loadTasks } from "./catalogue.ts";
import { leversOf } from "./levers.ts";
import { type SandboxFlags, sandboxOptions } from "./options.ts";
import type { EpisodeFlags, PlayFlags } from "./play-flags.ts";
import { noticeWatcher } from "./show.ts";

// Agents, tasks and gyms are imported on use: every command loads this file, and most need none of them.

export async function chooseAgent(flags: PlayFlags, variables: Variables): Promise<Agent> {
  if (flags.agent === "noop" || flags.agent === "oracle") {
    const { noopAgent, oracleAgent } = await import("../../inference/baselines.ts");
    return flags.agent === "noop" ? noopAgent : oracleAgent(await loadTasks(flags), await loadRecorded(flags));
  }
  const settings = modelSettings({ ...flags, timeoutS: flags.modelTimeout }, variables);
  if (flags.agent === "model") {
    const { ModelAgent } = await import("../../inference/model-agent.ts");
    return new ModelAgent(settings);
  }
  const { NEEDS_DIAGNOSIS, TriageAgent } = await import("../../inference/triage/agent.ts");
  if (flags.agent === "triage" && !flags.stages?.includes("diagnosis")) throw new Error(NEEDS_DIAGNOSIS);
  return new TriageAgent(settings, { handsOver: flags.agent === "triage+model" });
}

export function resetOptions(flags: EpisodeFlags, variables: Variables): ResetRequest {
  return {
    seed: flags.seed,
    max_steps: flags.maxSteps ?? variables.number("MAX_STEPS", { least: 1, most: MOST_STEPS, whole: true }),
    max_output_bytes: flags.maxOutputBytes,
    reward_mode: flags.rewardMode,
    score_scale: flags.scoreScale,
    stages: flags.stages,
    ...leversOf(flags),
  };
}

/** A gym in this process or behind --url. */
export interface OpenGym {
  /** Only of one in this process. */
  readonly sandbox?: Sandbox;
  episode(): Env;
  rows(split: string, start: number, stop?: number, choice?: RowChoice): Promise<Row[]>;
  close(): Promise<void>;
}

/** Chooses tasks from the gym's catalogue first, so that a mistyped name does not wait for an image to be built. */
export async function openGym<Choice>(
  flags: SandboxFlags & { readonly url?: string },
  choose: (catalogue: Catalogue<{ info: TaskInfo }>) => Choice,
): Promise<[OpenGym, Choice]> {
  if (flags.url !== undefined) {
    const { RemoteGym } = await import("../../client/remote-gym.ts");
    const { noticed } = noticeWatcher(console.error);
    const gym = await RemoteGym.open(flags.url, { onRetry: ({ message }) => noticed(`Retrying: ${message}`) });
    // Whether two tasks can share a machine is for the server to say.
    const listed: Catalogue<{ info: TaskInfo }> = new Catalogue(
      gym.tasks.map((info) => ({ info })),
      (one, other) => ({ info: { ...listed.get(one).info, id: [one, other].sort().join("+") } }),
    );
    return [gym, choose(listed)];
  }
  const [tasks, recorded] = [await loadTasks(flags), await loadRecorded(flags)];
  const choice = choose(tasks.with(recorded));
  const { Gym } = await import("../../episode/gym.ts");
  return [await Gym.open({ ...sandboxOptions(flags), tasks, recorded }), choice];
}

/** Prints a failure, which may quote a server or an endpoint, and makes the command exit with 1. */
export function complain(message: string): void {
  console.error(`rootgym: ${plain(message)}`);
  process.exitCode = 1;
}

/**
 * Runs a command whose report is printed under --json. A failure before there is a report prints `empty` with the
 * error in it, so that stdout holds exactly one object either way.
 */
export async function reporting(
  { json }: Pick<PlayFlags, "json">,
  empty: object,
  run: () => Promise<object>,
): Promise<void> {
  const report = await run().catch((error: unknown) => {
    complain(messageOf(error));
    return { ...empty, error: { ...failureOf(error, "setup"), fatal: true } };
  });
  if (json) console.log(plainJson(report));
}
