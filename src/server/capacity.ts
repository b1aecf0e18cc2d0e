import { setTimeout as sleep } from "node:timers/promises";
import { GymError } from "../protocol/errors.ts";
import { SLOT_WAIT_MS } from "./limits.ts";

/** The server's slots for machines. A holder has at most one, so taking or releasing twice does no harm. */
export class Capacity {
  readonly #holders = new Set<object>();
  readonly #releases = new Set<Promise<void>>();

  constructor(readonly slots: number) {}

  isHeldBy(holder: object): boolean {
    return this.#holders.has(holder);
  }

  /** Waits only for slots on their way out, so that a client that closes one episode can always open the next. */
  async take(holder: object): Promise<void> {
    const deadline = performance.now() + SLOT_WAIT_MS;
    while (!this.#holders.has(holder) && this.#holders.size >= this.slots) {
      const patienceMs = deadline - performance.now();
      if (this.#releases.size === 0 || patienceMs <= 0) throw this.#full();
      await Promise.race([...this.#releases, sleep(patienceMs, undefined, { ref: false })]);
    }
    this.#holders.add(holder);
  }

  release(holder: object): void {
    this.#holders.delete(holder);
  }

  /** A machine counts until it is gone, or clients that reset and hang up could start any number. */
  releaseAfter(holder: object, teardown: Promise<void>): Promise<void> {
    if (!this.#holders.has(holder)) return teardown;
    const release = teardown.finally(() => {
      this.#releases.delete(release);
      this.release(holder);
    });
    this.#releases.add(release);
    return release;
  }

  #full(): GymError {
    return new GymError(
      "CAPACITY_REACHED",
      `The server is at capacity: ${this.slots} of ${this.slots} episodes are under way. ` +
        "Try again when one has ended, or serve with a higher --max-episodes.",
      { active_sessions: this.#holders.size, max_sessions: this.slots },
    );
  }
}
