/**
 * Spreads out a burst of work. A whole batch starts or ends at once, and all together its machines would starve each
 * other of the CPU that their deadlines assume.
 */
export class Turnstile {
  readonly #waiting = new Set<() => void>();
  #inside = 0;

  /** Work that outlasts `leaseMs` is waiting and not computing, so it stops counting and can hold nobody up. */
  constructor(
    private readonly places: number,
    private readonly leaseMs: number,
  ) {}

  /** Runs `work` when there is a place, or after `patienceMs` in any case. */
  async pass<T>(patienceMs: number, work: () => Promise<T>): Promise<T> {
    await this.#enter(patienceMs);
    let isCounted = true;
    const leave = (): void => {
      if (!isCounted) return;
      isCounted = false;
      this.#inside -= 1;
      if (this.#inside < this.places) this.#waiting.values().next().value?.();
    };
    const lease = setTimeout(leave, this.leaseMs);
    try {
      return await work();
    } finally {
      clearTimeout(lease);
      leave();
    }
  }

  #enter(patienceMs: number): Promise<void> {
    return new Promise((resolve) => {
      const admit = (): void => {
        clearTimeout(impatience);
        this.#waiting.delete(admit);
        this.#inside += 1;
        resolve();
      };
      const impatience = setTimeout(admit, Math.max(0, patienceMs));
      if (this.#inside < this.places) admit();
      else this.#waiting.add(admit);
    });
  }
}
