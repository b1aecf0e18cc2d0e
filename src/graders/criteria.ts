import type { Controls, Probes } from "../sandbox/machine.ts";
import type { Supervisor } from "./supervisor.ts";

/** Grading looks at the machine as the agent left it, reboots it, and looks again. */
export type Moment = "as-left" | "rebooted";

/** The probes, during one look. */
export interface Look extends Probes, Controls {
  readonly moment: Moment;
  /** When the last step or the boot ended, by the machine's clock. 0 if nothing has happened since the reset. */
  readonly disturbedAt: number;
  /** Taken between two steps, for a dense reward. It is no time to wait for anything. */
  readonly isGlance?: boolean;
  readonly supervisor: Supervisor;
  /** Of the machines that the agent can enter. */
  readonly hostnames: readonly string[];
  /** The same look, at another of the incident's machines. */
  on(hostname: string): Look;
}

interface Criterion {
  readonly id: string;
  /** What is so when it holds, as a sentence. */
  readonly claim: string;
  /** It must hold in both looks, unless it is declared for one. */
  readonly only?: Moment;
  /** Holds unless it throws: an Unmet, or a MachineFailure from a probe. Any other error is our failure. */
  test(look: Look): Promise<void>;
}

/** False on the poisoned machine, and worth part of the score. */
export interface Check extends Criterion {
  readonly weight: number;
  /** It changes nothing and never waits, so it may run after every step for a dense reward. */
  readonly readOnly?: boolean;
  /** Earlier checks. If one of them fails, this one fails without being run. */
  readonly needs?: readonly string[];
}

/**
 * True on the poisoned machine. Breaking one scores 0. A guard changes nothing, and must not throw merely because a
 * service is down or was restarted.
 */
export interface Guard extends Criterion {
  /** Breaking it still scores 0, but is no evidence of damage. */
  readonly isNoHarm?: boolean;
  /** It does change the machines, and so is tried last and alone. */
  readonly isDrill?: boolean;
  /** It is read once more after the last checks, since a job that one of them runs may destroy what it guards. */
  readonly outlastsChecks?: boolean;
  /** Called once the machine is set up, before the agent's first step. */
  prepare?(look: Look): Promise<unknown>;
}

export interface Criteria {
  readonly checks: readonly Check[];
  readonly guards: readonly Guard[];
}

/** A criterion does not hold. */
export class Unmet extends Error {
  override readonly name = "Unmet";
}

export function demand(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new Unmet(otherwise);
}

/** A criterion does not hold, and would not however much time the machine had been given. */
export class UnmetAtAnySpeed extends Unmet {}

/** For a check that uses up its evidence, and so could not make the same complaint twice. */
export function demandAtAnySpeed(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new UnmetAtAnySpeed(otherwise);
}

/** Rejects with the first failure in order of the list and not of arrival, so that the detail repeats. */
export async function allInOrder(tests: readonly Promise<unknown>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(tests)) if (outcome.status === "rejected") throw outcome.reason;
}

/** Throws if these criteria could not give a true score. */
export function validateCriteria({ checks, guards }: Criteria): void {
  const ids = [...checks, ...guards].map(({ id }) => id);
  const repeated = ids.find((id, at) => ids.indexOf(id) !== at);
  if (repeated) throw new Error(`two criteria are named ${repeated}`);
  const total = checks.reduce((sum, { weight }) => sum + weight, 0);
  if (Math.abs(total - 1) > 1e-9) throw new Error(`the checks' weights sum to ${total}, not 1`);
  checks.forEach(({ id, weight, needs = [] }, at) => {
    if (!(weight > 0)) throw new Error(`the check ${id} has no weight`);
    const unknown = needs.find((need) => !ids.slice(0, at).includes(need));
    if (unknown) throw new Error(`the check ${id} needs ${unknown}, which is not an earlier check`);
  });
}
