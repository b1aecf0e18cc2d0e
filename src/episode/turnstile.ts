import { Starvation } from "../sandbox/failures.ts";
import { LATE, within } from "../sandbox/waiting.ts";

/**
 * Spreads out a burst of work. A whole batch starts or ends at once, and all together its machines would share the CPU
 * so thinly that none of them was done in time.
 */
export class Turnstile {
  readonly #waiting = new Set<() => void>();
  #inside = 0;

  /** Work that outlasts `leaseMs` is waiting and not computing, so it stops counting and can hold nobody up. */
  constructor(
    private readonly places: number,
    private readonly leaseMs: number,
  ) {}

  /** Runs `work` when there is a place, or rejects if there is none within `patienceMs`. `clock` times its lease. */
  async pass<T>(patienceMs: number, work: () => Promise<T>, clock = { within }): Promise<T> {
    await this.#enter(patienceMs);
    const working = work();
    // The caller hears of any failure from the work itself.
    await clock.within(this.leaseMs, working).catch(() => {});
    this.#leave();
    return working;
  }

  async #enter(patienceMs: number): Promise<void> {
    if (this.#inside < this.places) {
      this.#inside += 1;
      return;
    }
    let admit!: () => void;
    const turn = new Promise<void>((resolve) => {
      admit = resolve;
    });
    this.#waiting.add(admit);
    if ((await within(patienceMs, turn)) === LATE && this.#waiting.delete(admit))
      throw new Starvation("too many episodes began or ended at once");
  }

  /** The place goes straight to the next in line. */
  #leave(): void {
    const [next] = this.#waiting;
    if (next && this.#waiting.delete(next)) next();
    else this.#inside -= 1;
  }
}
