import type { Outcome } from "../../inference/result.ts";
import type { FileChanges } from "../../protocol/console.ts";
import type { Action, Observation, Verdict } from "../../protocol/step.ts";
import type { Choice } from "../play/choice.ts";

export type Printed = Pick<Observation, "stdout" | "stderr" | "exit_code" | "timed_out">;

export interface ReviewedStep {
  /** Absent if the agent only spoke. */
  readonly action?: Action;
  readonly message?: string;
  readonly reasoning?: string;
  readonly recorded?: Printed;
  /** The replay made it, to get a verdict. */
  readonly isAdded?: boolean;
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
  /** Why there is no verdict. */
  readonly failure?: string;
  ticket?: string;
  steps: ReviewedStep[];
  replayed?: Verdict;
  caveats?: string[];
}

export function solutionOf(title: string, reset: Choice): Subject {
  return { kind: "solution", title, player: "reference solution", reset, steps: [] };
}
