import { MachineFailure, Timeout } from "../sandbox/failures.ts";
import type { Machine } from "../sandbox/machine.ts";
import { LATE, serverTime } from "../sandbox/waiting.ts";
import { type Check, type Criteria, type Guard, type Look, type Moment, Unmet } from "./criteria.ts";
import { tryFairly } from "./fair-try.ts";

const MOST_IDLE_MS = 1000;
const MOST_DETAIL_CHARACTERS = 300;

const OUT_OF_TIME = new Timeout("grading");

/** Tries criteria within their time, and decides whose fault each failure is. */
export class Grading {
  /** Why each criterion that has failed did so. */
  readonly failures = new Map<string, string>();
  /** The guards whose failure earns nothing but is no evidence of harm, as when the look had no time left for them. */
  readonly unread = new Set<string>();
  #hostCheck: Promise<void> | undefined;
  #excusedMs = 0;

  constructor(private readonly machine: Machine) {}

  /** What deadlines are set by. It leaves out the time spent on measuring the host, and on tries that did not count. */
  clock(): number {
    return this.machine.clock.now() - this.#excusedMs;
  }

  /** Load comes and goes, so each look measures the host afresh, though only once. */
  beginLook(): void {
    this.#hostCheck = undefined;
  }

  /** Guards and read-only checks come first, so that they see nothing that another check has changed. */
  async examine(look: Look, { checks, guards }: Criteria, deadline: number): Promise<void> {
    const isDue = ({ id, only }: Check | Guard): boolean => !this.failures.has(id) && (!only || only === look.moment);
    const isIndependent = (check: Check): boolean => check.readOnly === true && !check.needs?.length;
    await Promise.all([
      ...guards.filter((guard) => isDue(guard) && !guard.isDrill).map((guard) => this.#tryGuard(guard, look, deadline)),
      ...checks
        .filter((check) => isDue(check) && isIndependent(check))
        .map((check) => this.#try(check, look, deadline)),
    ]);
    for (const check of checks.filter((check) => !isIndependent(check) && !this.failures.has(check.id))) {
      const missing = check.needs?.find((need) => this.failures.has(need));
      if (missing) this.failures.set(check.id, `Not tried, since ${missing} failed.`);
      else if (isDue(check)) await this.#try(check, look, deadline);
    }
    for (const guard of guards.filter((guard) => isDue(guard) && guard.outlastsChecks && look.moment === "rebooted")) {
      // It has held once, so only evidence counts now, and not a lack of time.
      const failure = await this.#test(guard, look, deadline);
      if (failure instanceof Unmet) this.#record(guard, look.moment, failure);
    }
    for (const drill of guards.filter((guard) => isDue(guard) && guard.isDrill))
      await this.#tryGuard(drill, look, deadline);
  }

  /** The machine's fault in `work`, if there was one. */
  async attempt(work: () => Promise<void>, deadline: number): Promise<Unmet | MachineFailure | undefined> {
    try {
      let left = deadline - this.clock();
      if (left <= 0) throw OUT_OF_TIME;
      for (const working = work(); (await this.machine.clock.within(left, working)) === LATE; ) {
        left = deadline - this.clock();
        if (left <= 0) throw OUT_OF_TIME;
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof Unmet || error instanceof MachineFailure)) throw error;
      if (error instanceof Timeout) {
        this.#hostCheck ??= this.#checkHost();
        await this.#hostCheck;
      }
      return error;
    }
  }

  async #checkHost(): Promise<void> {
    const start = this.clock();
    await this.machine.assertHostResponsive();
    this.#excuseSince(start);
  }

  #excuseSince(start: number): void {
    this.#excusedMs += Math.max(0, this.clock() - start);
  }

  async #try(check: Check, look: Look, deadline: number): Promise<void> {
    this.#record(check, look.moment, await this.#test(check, look, deadline));
  }

  #test(criterion: Check | Guard, look: Look, deadline: number): Promise<Error | undefined> {
    let start = 0;
    const test = (each: Look): Promise<Error | undefined> => {
      start = this.clock();
      return this.#testOnce(criterion, each, deadline);
    };
    return tryFairly(this.machine, criterion, look, { test, excuse: () => this.#excuseSince(start) });
  }

  async #testOnce(criterion: Check | Guard, look: Look, deadline: number): Promise<Error | undefined> {
    const [start, leftMs] = [serverTime(), deadline - this.clock()];
    const failure = await this.attempt(() => criterion.test(look), deadline);
    // A machine can hold up a grader only through a probe.
    const overdueMs = serverTime() - start - leftMs;
    const idleMs = Math.min(this.machine.unprobedMs - overdueMs, leftMs);
    if (failure === OUT_OF_TIME && idleMs > MOST_IDLE_MS) throw new Error(`the grader hung in ${criterion.id}`);
    return failure;
  }

  /** What cannot be read counts as damaged, but a reboot that the agent left pending may spoil the first look. */
  async #tryGuard(guard: Guard, look: Look, deadline: number): Promise<void> {
    const failure = await this.#test(guard, look, deadline);
    const getsSecondLook = look.moment === "as-left" && !guard.only;
    if (failure instanceof MachineFailure && getsSecondLook) return;
    if (failure === OUT_OF_TIME || guard.isNoHarm) this.unread.add(guard.id);
    this.#record(guard, look.moment, failure);
  }

  #record({ id }: Check | Guard, moment: Moment, failure: Error | undefined): void {
    if (!failure) return;
    const detail = failure.message.slice(0, MOST_DETAIL_CHARACTERS).toWellFormed();
    this.failures.set(id, moment === "rebooted" ? `After a reboot: ${detail}` : detail);
  }
}
