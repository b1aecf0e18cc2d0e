import type { Outcome } from "../../inference/result.ts";
import type { FileChanges, WatchedEpisode } from "../../protocol/console.ts";
import type { Debrief } from "../../protocol/debrief.ts";
import type { Action, Observation, Verdict } from "../../protocol/step.ts";
import type { Choice } from "../play/choice.ts";

export type Printed = Pick<Observation, "stdout" | "stderr" | "exit_code" | "timed_out">;

export interface ReviewedStep {
  /** Absent if the agent only spoke. */
  readonly action?: Action;
  readonly message?: string;
  readonly reasoning?: string;
  readonly recorded?: Printed;
  replayed?: Printed;
  changes?: FileChanges;
}

/** An episode under review: what was recorded of it, and what a replay has added. */
export interface Subject {
  /** A solution gets its steps from the server, and is run at once, as is an episode taken from Watch. */
  readonly kind: "trajectory" | "solution" | "watched";
  readonly title: string;
  /** Who played it. */
  readonly player: string;
  /** All that a replay resets with. */
  readonly reset: Choice;
  readonly recordedOn?: { readonly task_version: number | null; readonly image: string | null };
  readonly recorded?: Outcome;
  /** All that Watch knows of a verdict. */
  readonly watched?: Pick<WatchedEpisode, "outcome" | "score">;
  /** Why there is no verdict. */
  readonly failure?: string;
  ticket?: string;
  steps: ReviewedStep[];
  /** Every step has been replayed. That gives a verdict only if one of them ended the episode. */
  isReplayed?: boolean;
  replayed?: Verdict;
  debrief?: Debrief;
  caveats?: string[];
}

export function solutionOf(title: string, reset: Choice): Subject {
  return { kind: "solution", title, player: "reference solution", reset, steps: [] };
}
