import pLimit, { type LimitFunction } from "p-limit";
import { Starvation } from "../sandbox/failures.ts";
import { LATE, within } from "../sandbox/waiting.ts";

/**
 * Spreads out a burst of work. A whole batch starts or ends at once, and all together its machines would share the CPU
 * so thinly that none of them was done in time.
 */
export class WorkQueue {
  readonly #limit: LimitFunction;

  /** Work that outlasts `leaseMs` is waiting and not computing, so it stops counting and can hold nobody up. */
  constructor(
    places: number,
    private readonly leaseMs: number,
  ) {
    this.#limit = pLimit(places);
  }

  /** Runs `work` when there is a place, or rejects if there is none within `patienceMs`. `clock` times its lease. */
  async pass<T>(patienceMs: number, work: () => Promise<T>, clock = { within }): Promise<T> {
    // The place is held until the function that it is granted with is called.
    const place = new Promise<() => void>((grant) => void this.#limit(() => new Promise<void>(grant)));
    const leave = await within(patienceMs, place);
    if (leave === LATE) {
      void place.then((leaveAtOnce) => leaveAtOnce());
      throw new Starvation("too many episodes began or ended at once");
    }
    const working = work();
    // The caller hears of any failure from the work itself.
    await clock.within(this.leaseMs, working).catch(() => {});
    leave();
    return working;
  }
}
