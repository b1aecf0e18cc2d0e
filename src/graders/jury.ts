import { MachineFault, Starvation, Timeout } from "../sandbox/failures.ts";
import type { Machine } from "../sandbox/machine.ts";
import { LATE, serverTime } from "../sandbox/waiting.ts";
import { type Check, type Criteria, type Guard, type Look, type Moment, Unmet } from "./criteria.ts";
import { markFindings } from "./look.ts";

const MOST_IDLE_MS = 1000;
const MOST_DETAIL_CHARACTERS = 300;

/** A machine's programs keep time by the wall, so a failure after it has lost this much is tried again. */
const DOUBTFUL_LOSS_MS = 250;
const MOST_TRIES = 3;
/** The timers of tasks leave room for any loss short of both of these: so long, and so many times what it was given. */
const GRAVE_LOSS = { ms: 2000, times: 8 };

interface Try {
  readonly fault: Error | undefined;
  readonly loss: "slight" | "doubtful" | "grave";
}

const OUT_OF_TIME = new Timeout("grading");

/** Tries criteria within their time, and decides whose fault each failure is. */
export class Jury {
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
      let left = deadline - this.clock();
      if (left <= 0) throw OUT_OF_TIME;
      for (const working = work(); (await this.machine.clock.within(left, working)) === LATE; ) {
        left = deadline - this.clock();
        if (left <= 0) throw OUT_OF_TIME;
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof Unmet || error instanceof MachineFault)) throw error;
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

  async #test(criterion: Check | Guard, look: Look, deadline: number): Promise<Error | undefined> {
    const isCheck = "weight" in criterion;
    let [start, forgetFailures] = [this.clock(), markFindings(look)];
    let counted = await this.#weigh(criterion, look, deadline);
    // Our own waits are timed by the machine's clock already, and a read-only check has none.
    if (counted.fault instanceof Timeout || (isCheck && criterion.readOnly)) return counted.fault;
    for (let tries = 1; counted.loss !== "slight" && tries < MOST_TRIES; tries++) {
      this.#excuseSince(start);
      const buildsOnLast = forgetFailures();
      [start, forgetFailures] = [this.clock(), markFindings(look)];
      const next = await this.#weigh(criterion, look, deadline);
      if (!next.fault) return undefined;
      // A check changes the machine, so this failure may be the last try's doing, and then says nothing.
      if (isCheck && (buildsOnLast || next.fault.message !== counted.fault?.message)) break;
      counted = next;
    }
    if (counted.loss !== "grave") return counted.fault;
    // A copy of the look shares no finding with the original, so the same complaint from it is a second witness.
    const afresh = await this.#weigh(criterion, { ...look }, deadline);
    if (afresh.loss !== "grave" && afresh.fault?.message === counted.fault?.message) return counted.fault;
    throw new Starvation(`${criterion.id} never got a fair try`);
  }

  /** One try and, if it fails, how much time the machine lost during it. */
  async #weigh(criterion: Check | Guard, look: Look, deadline: number): Promise<Try> {
    const { clock, slowness } = this.machine;
    const [wallStart, ownStart] = [performance.now(), clock.now()];
    const fault = await this.#testOnce(criterion, look, deadline);
    if (!fault || performance.now() - wallStart <= DOUBTFUL_LOSS_MS * slowness) return { fault, loss: "slight" };
    await this.machine.updateClock();
    const ownMs = clock.now() - ownStart;
    const lostMs = performance.now() - wallStart - ownMs;
    if (lostMs > GRAVE_LOSS.ms * slowness && lostMs > GRAVE_LOSS.times * ownMs) return { fault, loss: "grave" };
    return { fault, loss: lostMs > DOUBTFUL_LOSS_MS * slowness ? "doubtful" : "slight" };
  }

  async #testOnce(criterion: Check | Guard, look: Look, deadline: number): Promise<Error | undefined> {
    const [start, leftMs] = [serverTime(), deadline - this.clock()];
    const fault = await this.attempt(() => criterion.test(look), deadline);
    // A machine can hold up a grader only through a probe.
    const overdueMs = serverTime() - start - leftMs;
    const idleMs = Math.min(this.machine.unprobedMs - overdueMs, leftMs);
    if (fault === OUT_OF_TIME && idleMs > MOST_IDLE_MS) throw new Error(`the grader hung in ${criterion.id}`);
    return fault;
  }

  /** What cannot be read counts as damaged, but a reboot that the agent left pending may spoil the first look. */
  async #tryGuard(guard: Guard, look: Look, deadline: number): Promise<void> {
    const fault = await this.#test(guard, look, deadline);
    const getsSecondLook = look.moment === "as-left" && !guard.only;
    if (fault instanceof MachineFault && getsSecondLook) return;
    if (fault === OUT_OF_TIME || guard.isNoHarm) this.unread.add(guard.id);
    this.#record(guard, look.moment, fault);
  }

  #record({ id }: Check | Guard, moment: Moment, fault: Error | undefined): void {
    if (!fault) return;
    const detail = fault.message.slice(0, MOST_DETAIL_CHARACTERS).toWellFormed();
    this.failures.set(id, moment === "rebooted" ? `After a reboot: ${detail}` : detail);
  }
}
