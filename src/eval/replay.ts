import type { Agent, Move } from "../inference/agent.ts";
import type { EpisodeResult, PlayedStep } from "../inference/result.ts";
import { parseReset, type ResetRequest } from "../protocol/reset.ts";
import type { Trajectory } from "./atif.ts";

/** With no output if the episode was lost at that step. */
export type RecordedStep = Move & Partial<PlayedStep>;

/** The steps that reached the gym. */
export function stepsOf({ steps }: Trajectory): RecordedStep[] {
  return steps.flatMap(({ tool_calls, message, observation, extra }) => {
    if (!tool_calls) return [];
    const output = observation?.results[0].extra;
    return { action: tool_calls[0].arguments, message: message || undefined, output, reward: extra?.reward };
  });
}

export function resetOf({ extra: { result } }: Trajectory): ResetRequest & { task: string } {
  return { ...parseReset({ ...result.levers, ...result.options }), task: result.task, seed: result.seed };
}

/** Makes the recorded moves, whatever comes of them. */
export function replayAgent(steps: readonly RecordedStep[]): Agent {
  return {
    name: "replay",
    config: {},
    async *play() {
      for (const { action, message } of steps) yield { action, message };
    },
  };
}

export interface Comparison {
  readonly recorded_score: number | null;
  /** Null unless both were graded. */
  readonly same_verdict: boolean | null;
  readonly changed_checks: string[];
  /** Output holds times and process ids, so only exit codes are compared. */
  readonly changed_exit_codes: { step: number; was: number; now: number }[];
  readonly caveats: string[];
}

export function compareReplay(trajectory: Trajectory, now: EpisodeResult): Comparison {
  const was = trajectory.extra.result;
  const recorded = stepsOf(trajectory);
  const changed_exit_codes = now.transcript.flatMap(({ output: { step, exit_code } }, at) => {
    const before = recorded[at]?.output?.exit_code ?? exit_code;
    return before === exit_code ? [] : { step, was: before, now: exit_code };
  });
  const caveats = (["task_version", "image", "seed"] as const)
    .filter((name) => was[name] !== null && now[name] !== null && was[name] !== now[name])
    .map((name) => `It was recorded with ${name} ${was[name]}, and replayed with ${now[name]}.`);
  const known = { recorded_score: was.score, changed_exit_codes, caveats };
  if (was.error || now.error) return { ...known, same_verdict: null, changed_checks: [] };

  const passedBefore = new Map(was.checks.map(({ id, passed }) => [id, passed]));
  const changed_checks = now.checks.filter(({ id, passed }) => passedBefore.get(id) !== passed).map(({ id }) => id);
  const same_verdict = was.score === now.score && was.harm === now.harm && changed_checks.length === 0;
  return { ...known, same_verdict, changed_checks };
}
