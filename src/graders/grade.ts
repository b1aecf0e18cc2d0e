import { setTimeout as sleep } from "node:timers/promises";
import type { CheckResult } from "../protocol/step.ts";
import { MachineFault, Timeout } from "../sandbox/failures.ts";
import type { Machine } from "../sandbox/machine.ts";
import { LATE, within } from "../sandbox/waiting.ts";
import { type Check, type Criteria, type Guard, type Look, type Moment, Unmet } from "./criteria.ts";
import { lookAt } from "./look.ts";

export interface Grade {
  /** From 0 to 1. */
  readonly score: number;
  readonly solved: boolean;
  readonly harm: boolean;
  readonly reasoning: string;
  /** The checks, and then the guards with a weight of 0. */
  readonly checks: CheckResult[];
}

/** Each look has its own share of the time, so stalling the first cannot hide what the second would see. */
const SHARE_PER_LOOK = 0.42;
const SETTLE_MS = 300;
const MOST_IDLE_MS = 1000;
const GLANCE_TIMEOUT_MS = 2000;
const MOST_DETAIL_CHARACTERS = 300;

const OUT_OF_TIME = new Timeout("grading");

/**
 * `quietMs` is how long ago the agent last did anything. Leaves the machine rebooted and changed, and rejects only if
 * the failure is ours.
 */
export async function grade(machine: Machine, criteria: Criteria, quietMs: number, limitMs: number): Promise<Grade> {
  const jury = new Jury(machine);
  await machine.prioritise();
  const disturbedAt = Math.max(0, machine.now() - quietMs);
  for (const moment of ["as-left", "rebooted"] as const) {
    const deadline = performance.now() + limitMs * SHARE_PER_LOOK;
    const needsBoot = moment === "rebooted" || !machine.isUp;
    await jury.attempt(() => (moment === "rebooted" ? machine.reboot() : settle(machine, quietMs)), deadline);
    await jury.examine(lookAt(machine, moment, needsBoot ? machine.now() : disturbedAt), criteria, deadline);
  }
  return summarise(criteria, jury.failures);
}

/** The score as far as the read-only checks can tell, in one look. */
export async function glance(machine: Machine, { checks, guards }: Criteria): Promise<number> {
  const visible = checks.filter(({ readOnly, only }) => readOnly && only !== "rebooted");
  const jury = new Jury(machine);
  for (const check of checks) if (!visible.includes(check)) jury.failures.set(check.id, "not looked at");
  const look = lookAt(machine, "as-left", machine.now());
  await jury.examine(look, { checks: visible, guards }, performance.now() + GLANCE_TIMEOUT_MS * machine.slowness);
  return summarise({ checks, guards }, jury.failures).score;
}

/** A last step such as `sv term` returns before it has had its effect, and the dying process must not be what is graded. */
async function settle(machine: Machine, quietMs: number): Promise<void> {
  await machine.ensureUp();
  const deadline = performance.now() + SETTLE_MS * machine.slowness - quietMs;
  while (performance.now() < deadline && (await machine.processes()).some(({ isBusy }) => isBusy)) {
    await sleep(2 * machine.slowness);
  }
}

class Jury {
  /** Why each criterion that has failed did so. */
  readonly failures = new Map<string, string>();
  #hostCheck: Promise<void> | undefined;

  constructor(private readonly machine: Machine) {}

  /** Guards and read-only checks come first, so that they see nothing that another check has changed. */
  async examine(look: Look, { checks, guards }: Criteria, deadline: number): Promise<void> {
    const isDue = ({ id, only }: Check | Guard): boolean => !this.failures.has(id) && (!only || only === look.moment);
    const isIndependent = (check: Check): boolean => check.readOnly === true && !check.needs?.length;
    await Promise.all([
      ...guards.filter(isDue).map((guard) => this.#tryGuard(guard, look, deadline)),
      ...checks
        .filter((check) => isDue(check) && isIndependent(check))
        .map((check) => this.#try(check, look, deadline)),
    ]);
    for (const check of checks.filter((check) => !isIndependent(check) && !this.failures.has(check.id))) {
      const missing = check.needs?.find((need) => this.failures.has(need));
      if (missing) this.failures.set(check.id, `Not tried, since ${missing} failed.`);
      else if (isDue(check)) await this.#try(check, look, deadline);
    }
  }

  /** The machine's fault in `work`, if there was one. */
  async attempt(work: () => Promise<void>, deadline: number): Promise<Unmet | MachineFault | undefined> {
    try {
      const left = deadline - performance.now();
      if (left <= 0 || (await within(left, work())) === LATE) throw OUT_OF_TIME;
      return undefined;
    } catch (error) {
      if (!(error instanceof Unmet || error instanceof MachineFault)) throw error;
      if (error instanceof Timeout) {
        this.#hostCheck ??= this.machine.assertHostResponsive();
        await this.#hostCheck;
      }
      return error;
    }
  }

  async #try(check: Check, look: Look, deadline: number): Promise<void> {
    this.#record(check, look.moment, await this.#test(check, look, deadline));
  }

  async #test(criterion: Check | Guard, look: Look, deadline: number): Promise<Error | undefined> {
    const start = performance.now();
    const fault = await this.attempt(() => criterion.test(look), deadline);
    // A machine can hold up a grader only through a probe.
    const idleMs = Math.min(this.machine.unprobedMs - (performance.now() - deadline), deadline - start);
    if (fault === OUT_OF_TIME && idleMs > MOST_IDLE_MS) throw new Error(`the grader hung in ${criterion.id}`);
    return fault;
  }

  /** What cannot be read counts as damaged, but a reboot that the agent left pending may spoil the first look. */
  async #tryGuard(guard: Guard, look: Look, deadline: number): Promise<void> {
    const fault = await this.#test(guard, look, deadline);
    const getsSecondLook = look.moment === "as-left" && !guard.only;
    if (fault instanceof MachineFault && getsSecondLook) return;
    this.#record(guard, look.moment, fault);
  }

  #record({ id }: Check | Guard, moment: Moment, fault: Error | undefined): void {
    if (!fault) return;
    const detail = fault.message.slice(0, MOST_DETAIL_CHARACTERS).toWellFormed();
    this.failures.set(id, moment === "rebooted" ? `After a reboot: ${detail}` : detail);
  }
}

function summarise({ checks, guards }: Criteria, failures: ReadonlyMap<string, string>): Grade {
  const resultOf = ({ id, claim }: Guard, weight: number): CheckResult => {
    return { id, weight, passed: !failures.has(id), detail: failures.get(id) ?? claim };
  };
  const checkResults = checks.map((check) => resultOf(check, check.weight));
  const guardResults = guards.map((guard) => resultOf(guard, 0));
  const [failed, broken] = [checkResults, guardResults].map((results) => results.filter(({ passed }) => !passed)) as [
    CheckResult[],
    CheckResult[],
  ];
  const harm = broken.length > 0;
  const solved = !harm && failed.length === 0;
  const earned = checkResults.reduce((sum, { passed, weight }) => sum + (passed ? weight : 0), 0);
  const reasons = (results: CheckResult[]): string => results.map(({ id, detail }) => `${id}: ${detail}`).join("\n");

  let reasoning = `${checks.length - failed.length} of ${checks.length} checks hold.\n${reasons(failed)}`;
  if (solved) reasoning = "Every check and every guard holds.";
  if (harm) reasoning = `A broken guard scores 0.\n${reasons(broken)}`;
  const score = harm ? 0 : Math.round(earned * 1e6) / 1e6;
  return { score, solved, harm, reasoning, checks: [...checkResults, ...guardResults] };
}
