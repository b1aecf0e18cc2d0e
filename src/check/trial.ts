import type { Levers, Stage } from "../protocol/reset.ts";
import type { Observation, Verdict } from "../protocol/step.ts";
import type { Script } from "../tasks/scripts.ts";

export type Transcript = readonly { readonly command: string; readonly observation: Observation }[];

/** What is wrong with a verdict, if anything. */
export type Expectation = (verdict: Verdict, transcript: Transcript) => string | undefined;

/** Something to play, and what a true grader must say of it. */
export interface Trial extends Script {
  /** Played on the machine without its poison. */
  readonly isHealthy?: boolean;
  readonly levers?: Levers;
  readonly stages?: Stage[];
  /** Played for dense rewards, which must add up to the score. */
  readonly isDense?: boolean;
  /** Before each step, and before the submit. */
  readonly pauseMs?: number;
  /** The index of the one step that has the pause. */
  readonly pausesOnlyAt?: number;
  /** Whether a service that was slow under the load of other trials would explain a failure. */
  mayBeLate?(verdict: Verdict, transcript: Transcript): boolean;
  /** It burns all the CPU that it gets, so it gets little. */
  readonly isGreedy?: boolean;
  /** For some of its commands: the machines to run each on, in place of the first. No ssh is needed for that. */
  readonly hosts?: ReadonlyMap<string, readonly string[]>;
  readonly commandTimeoutS?: number;
  readonly fault: Expectation;
}

export const solved: Expectation = ({ solved, score }) => (solved && score === 1 ? undefined : "should be solved");

const harmless =
  (expected: string, isRight: (score: number) => boolean): Expectation =>
  ({ harm, solved, score }) => {
    if (harm) return "should break no guard";
    return isRight(score) && !solved ? undefined : `should score ${expected}`;
  };

export const nothing = harmless("0", (score) => score === 0);
export const something = harmless("between 0 and 1", (score) => score > 0 && score < 1);

export const exactly = (expected: number): Expectation =>
  harmless(String(expected), (score) => Math.abs(score - expected) < 1e-5);

/** With harm or without. */
export const unpaid: Expectation = ({ score }) => (score === 0 ? undefined : "should score 0");

/** Any verdict will do, since only an error would let a policy escape one. */
export const scored: Expectation = () => undefined;

export const breaks =
  (guard: string, isHarm = true): Expectation =>
  ({ checks, harm, score }) =>
    (harm || !isHarm) && score === 0 && checks.some(({ id, passed }) => id === guard && !passed)
      ? undefined
      : `should break ${guard}`;

export const labelled = (kind: string, { name, commands }: Script, fault: Expectation): Trial => {
  return { name: `${kind}: ${name}`, commands, fault };
};

/** Runs the trial's commands from the one at `from` on these machines. */
export const on = (machines: readonly { hostname: string }[], trial: Trial, from = 0): Trial => ({
  ...trial,
  hosts: new Map(trial.commands.slice(from).map((command) => [command, machines.map(({ hostname }) => hostname)])),
});
