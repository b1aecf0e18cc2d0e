import { setTimeout as sleep } from "node:timers/promises";
import { GymError, invalid } from "../../protocol/errors.ts";
import { slotsOf, type TaskInfo } from "../../protocol/task-info.ts";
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

/** The server's slots for machines. A holder has those of one episode, so taking or releasing twice does no harm. */
export class Capacity {
  readonly #holders = new Map<Holder, number>();
  readonly #releases = new Map<Holder, Promise<void>>();

  /** No episode may start, so that those under way can end before the server does. */
  isDraining = false;

  constructor(readonly slots: number) {}

  get taken(): number {
    let sum = 0;
    for (const slots of this.#holders.values()) sum += slots;
    return sum;
  }

  /** Refuses a task that could not be played even alone. */
  slotsFor(task: TaskInfo): number {
    if (slotsOf(task) <= this.slots) return slotsOf(task);
    const remedy = `Serve with --max-episodes ${slotsOf(task)} or more`;
    throw invalid(
      "task",
      `${task.id} takes ${slotsOf(task)} machines, and this server has room for ${this.slots}. ${remedy}.`,
    );
  }

  isHeldBy(holder: Holder): boolean {
    return this.#holders.has(holder);
  }

  /** Waits only for slots on their way out, so that a client that closes one episode can always open the next. */
  async take(holder: Holder, slots = this.#holders.get(holder) ?? 1): Promise<void> {
    const deadline = performance.now() + SLOT_WAIT_MS;
    for (let obstacle = this.#obstacleTo(holder, slots); obstacle; obstacle = this.#obstacleTo(holder, slots)) {
      const releases = obstacle.holders.flatMap((other) => this.#releases.get(other) ?? []);
      const patienceMs = deadline - performance.now();
      if (releases.length === 0 || patienceMs <= 0) throw obstacle.refusal;
      await Promise.race([...releases, sleep(patienceMs, undefined, { ref: false })]);
    }
    this.#holders.set(holder, slots);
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

  #obstacleTo(holder: Holder, slots: number): Obstacle | undefined {
    if (this.isDraining) return { refusal: DRAINING, holders: [] };
    const held = this.#holders.get(holder) ?? 0;
    if (slots <= held) return undefined;
    const { name, quota } = holder.owner;
    if (quota && held === 0) {
      const own = [...this.#holders.keys()].filter(({ owner }) => owner.name === name);
      if (own.length >= quota.episodes) return { refusal: overQuota(quota.episodes), holders: own };
    }
    const others = this.taken - held;
    if (others + slots <= this.slots) return undefined;
    return { refusal: full(others, this.slots, slots), holders: [...this.#holders.keys()] };
  }
}

function full(taken: number, slots: number, wanted: number): GymError {
  const use = wanted > 1 ? `machines are in use, and this task takes ${wanted}` : "episodes are under way";
  return new GymError(
    "CAPACITY_REACHED",
    `The server is at capacity: ${taken} of ${slots} ${use}. ` +
      "Try again when one has ended, or serve with a higher --max-episodes.",
    { active_sessions: taken, max_sessions: slots },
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
