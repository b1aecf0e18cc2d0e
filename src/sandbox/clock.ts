import { Starvation } from "./failures.ts";
import { LATE, serverTime, within } from "./waiting.ts";

/** The time that a machine has really been given. Every wait on which a verdict may turn is measured by it. */
export interface Clock {
  /** In milliseconds. It stands still while the server is held up, or others keep the machine from a core. */
  now(): number;
  /** The outcome of `work`, or LATE. Rejects with a Starvation if the clock stands still for too long. */
  within<T>(ms: number, work: Promise<T>): Promise<T | typeof LATE>;
}

/** The kernel's account of machines and their probes, since they were made. */
export interface Usage {
  readonly cpuMs: number;
  /** How long they wanted a core and had none. Undefined where the kernel keeps no pressure figures for cgroups. */
  readonly waitedMs: number | undefined;
}

/** Readings are further apart while the machine wants for nothing. */
const READING_INTERVAL_MS = { least: 100, most: 1600 };
const MOST_HEAD_MS = 2500;
/** The kernel averages over cores, so it reports half of a wait that moved to another between two readings. */
const WAIT_WEIGHT = 2;
/** A step that is stretched by this much still gets its reply before OpenEnv's client gives up. */
const MOST_STRETCH_MS = 15_000;
/** A machine that has used this much of a wait on the CPU has had its chance, however long it also queued. */
const FAIR_SHARE_OF_WAIT = 0.15;

interface Allowance {
  readonly cpuMs: number;
  readonly onSpent: () => void;
  readonly poll: NodeJS.Timeout;
  usedAtStartMs?: number;
}

export class MachineClock implements Clock {
  #withheldMs = 0;
  #last: (Usage & { readonly at: number }) | undefined;
  #reading: Promise<void> | undefined;
  #allowance: Allowance | undefined;
  #isBurning = false;
  #wasWanting = false;

  /** `cpus` is the machine's own limit. Time lost to that is not withheld. */
  constructor(
    private readonly readUsage: () => Promise<Usage>,
    private readonly cpus: number,
  ) {}

  /** It has spent its allowance, and is excused no more waiting. */
  get isBurning(): boolean {
    return this.#isBurning;
  }

  /** Whether the kernel says how long the machine waited. If not, this clock allows only for the server's stalls. */
  get seesWaits(): boolean {
    return this.#last?.waitedMs !== undefined;
  }

  now(): number {
    return serverTime() - this.#withheldMs;
  }

  async within<T>(ms: number, work: Promise<T>): Promise<T | typeof LATE> {
    // Most waits are over before the accounts are worth opening, even those of a batch that queues for the cores.
    const headMs = this.#allowance ? 0 : Math.min(MOST_HEAD_MS, ms / 8);
    const withheldBeforeMs = this.#withheldMs;
    if (headMs > 0) {
      const early = await within(headMs, work);
      if (early !== LATE) return early;
      await Promise.race([work, this.update()]);
    }
    // That reading cannot say how much of the waiting was in the head, so the machine has the benefit of the doubt.
    const givenMs = Math.max(0, headMs - (this.#withheldMs - withheldBeforeMs));
    const [deadline, latest] = [this.now() + ms - givenMs, serverTime() + ms - headMs + MOST_STRETCH_MS];
    const usedAtStartMs = this.#last?.cpuMs ?? 0;
    let intervalMs = 0;
    do {
      const { least, most } = READING_INTERVAL_MS;
      intervalMs = this.#wasWanting ? least : Math.min(most, Math.max(least, 2 * intervalMs));
      const outcome = await within(Math.min(intervalMs, Math.max(deadline - this.now(), least / 4)), work);
      if (outcome !== LATE) return outcome;
      const meanwhile = await Promise.race([work, this.update().then((): typeof LATE => LATE)]);
      if (meanwhile !== LATE) return meanwhile;
      if (this.now() >= deadline) return LATE;
    } while (serverTime() < latest);
    const usedMs = (this.#last?.cpuMs ?? 0) - usedAtStartMs;
    if (usedMs >= ms * FAIR_SHARE_OF_WAIT * this.#share) return LATE;
    throw new Starvation(`a machine got ${usedMs.toFixed(0)} ms of CPU in ${(ms + MOST_STRETCH_MS).toFixed(0)} ms`);
  }

  /** Brings the clock up to date with the kernel's accounts. */
  update(): Promise<void> {
    this.#reading ??= this.readUsage()
      .then((usage) => this.#enter(usage))
      .finally(() => {
        this.#reading = undefined;
      });
    return this.#reading;
  }

  /** From now on the clock keeps itself up to date, and the machine is burning once it has used `cpuMs` more. */
  allow(cpuMs: number, onSpent: () => void): Promise<void> {
    this.withdraw();
    // Whatever made a reading fail makes the machine's other requests fail too.
    const poll = setInterval(() => this.update().catch(() => {}), READING_INTERVAL_MS.least).unref();
    this.#allowance = { cpuMs, onSpent, poll };
    return this.update();
  }

  withdraw(): void {
    clearInterval(this.#allowance?.poll);
    this.#allowance = undefined;
    this.#isBurning = false;
  }

  get #share(): number {
    return Math.min(1, this.cpus);
  }

  #enter(usage: Usage): void {
    const [last, at, allowance] = [this.#last, serverTime(), this.#allowance];
    this.#last = { ...usage, at };
    if (this.#isBurning) return;
    if (last) {
      const shortfallMs = at - last.at - (usage.cpuMs - last.cpuMs) / this.#share;
      const waitedMs = WAIT_WEIGHT * ((usage.waitedMs ?? 0) - (last.waitedMs ?? 0));
      const withheldMs = Math.max(0, Math.min(shortfallMs, waitedMs));
      this.#withheldMs += withheldMs;
      this.#wasWanting = withheldMs > (at - last.at) / 8;
    }
    if (!allowance) return;
    allowance.usedAtStartMs ??= usage.cpuMs;
    this.#isBurning = usage.cpuMs - allowance.usedAtStartMs > allowance.cpuMs;
    if (this.#isBurning) allowance.onSpent();
  }
}
