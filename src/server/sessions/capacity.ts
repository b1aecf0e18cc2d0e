import { setTimeout as sleep } from "node:timers/promises";
import { GymError } from "../../protocol/errors.ts";
import type { Client } from "../client.ts";
import { SLOT_WAIT_MS } from "../limits.ts";

interface Holder {
  readonly owner: Client;
}

/** Why a holder cannot have a slot yet, and whose leaving would change that. */
interface Obstacle {
  readonly refusal: GymError;
  readonly holders: readonly Holder[];
}

export const DRAINING = new GymError("CAPACITY_REACHED", "The server is about to stop, and starts no more episodes.");

/** The server's slots for machines. A holder has at most one, so taking or releasing twice does no harm. */
export class Capacity {
  readonly #holders = new Set<Holder>();
  readonly #releases = new Map<Holder, Promise<void>>();

  /** No episode may start, so that those under way can end before the server does. */
  isDraining = false;

  constructor(readonly slots: number) {}

  get taken(): number {
    return this.#holders.size;
  }

  isHeldBy(holder: Holder): boolean {
    return this.#holders.has(holder);
  }

  /** Waits only for slots on their way out, so that a client that closes one episode can always open the next. */
  async take(holder: Holder): Promise<void> {
    const deadline = performance.now() + SLOT_WAIT_MS;
    for (let obstacle = this.#obstacleTo(holder); obstacle; obstacle = this.#obstacleTo(holder)) {
      const releases = obstacle.holders.flatMap((other) => this.#releases.get(other) ?? []);
      const patienceMs = deadline - performance.now();
      if (releases.length === 0 || patienceMs <= 0) throw obstacle.refusal;
      await Promise.race([...releases, sleep(patienceMs, undefined, { ref: false })]);
    }
    this.#holders.add(holder);
  }

  release(holder: Holder): void {
    this.#holders.delete(holder);
  }

  /** A machine counts until it is gone, or clients that reset and hang up could start any number. */
  releaseAfter(holder: Holder, teardown: Promise<void>): Promise<void> {
    if (!this.#holders.has(holder)) return teardown;
    const release = teardown.finally(() => {
      this.#releases.delete(holder);
      this.release(holder);
    });
    this.#releases.set(holder, release);
    return release;
  }

  #obstacleTo(holder: Holder): Obstacle | undefined {
    if (this.isDraining) return { refusal: DRAINING, holders: [] };
    if (this.#holders.has(holder)) return undefined;
    const { name, quota } = holder.owner;
    if (quota) {
      const own = [...this.#holders].filter(({ owner }) => owner.name === name);
      if (own.length >= quota.episodes) return { refusal: overQuota(quota.episodes), holders: own };
    }
    return this.#holders.size < this.slots ? undefined : { refusal: full(this.slots), holders: [...this.#holders] };
  }
}

function full(slots: number): GymError {
  return new GymError(
    "CAPACITY_REACHED",
    `The server is at capacity: ${slots} of ${slots} episodes are under way. ` +
      "Try again when one has ended, or serve with a higher --max-episodes.",
    { active_sessions: slots, max_sessions: slots },
  );
}

function overQuota(episodes: number): GymError {
  return new GymError(
    "CAPACITY_REACHED",
    `Your address is at its limit: ${episodes} of ${episodes} episodes are under way. ` +
      "Submit or close one, or serve with a higher --max-episodes-per-client.",
    { active_sessions: episodes, max_sessions: episodes },
  );
}
