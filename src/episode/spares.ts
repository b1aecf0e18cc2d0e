/** What can be started before it is asked for. */
export interface Spare {
  readonly isUp: boolean;
  close(): Promise<void>;
}

/** Requests for one thing, each soon after the last. */
interface Group<T> {
  asked: number;
  readonly spares: Promise<T | undefined>[];
  readonly expiry: NodeJS.Timeout;
}

const GROUP_GAP_MS = 1000;

/**
 * A trainer resets one seed many times in a row, and often waits for each. This starts the rest of such a group
 * meanwhile, taking it to be as large as the groups just before it. A wrong guess wastes at most `most` starts a gap.
 */
export class Spares<T extends Spare> {
  /** How many may be waiting or starting, over all groups. */
  most = 0;
  readonly #groups = new Map<string, Group<T>>();
  #lastSize = 1;
  #count = 0;

  constructor(private readonly gapMs = GROUP_GAP_MS) {}

  /** For one key, `start` must always give the like. Nothing is handed out twice. */
  async take(key: string, start: () => Promise<T>): Promise<T> {
    if (this.most === 0) return start();
    const group = this.#join(key);
    const spare = group.spares.shift();
    if (spare) this.#count -= 1;
    const taken = spare ? orAfresh(spare, start) : start();
    for (const expected = this.#stillExpected(group); group.spares.length < expected && this.#count < this.most; ) {
      group.spares.push(start().catch(() => undefined));
      this.#count += 1;
    }
    return taken.finally(() => group.expiry.refresh());
  }

  #join(key: string): Group<T> {
    const group = this.#groups.get(key) ?? {
      asked: 0,
      spares: [],
      expiry: setTimeout(() => this.#end(key, group), this.gapMs).unref(),
    };
    this.#groups.set(key, group);
    group.asked += 1;
    group.expiry.refresh();
    return group;
  }

  /** A group that has outgrown the others is taken to go on for as long again. */
  #stillExpected(group: Group<T>): number {
    let size = this.#lastSize;
    for (const other of this.#groups.values()) if (other !== group) size = Math.max(size, other.asked);
    return Math.abs(size - group.asked);
  }

  #end(key: string, group: Group<T>): void {
    // A start that outlasted the gap sets the timer going again.
    if (this.#groups.get(key) !== group) return;
    this.#groups.delete(key);
    this.#lastSize = group.asked;
    for (const spare of group.spares) {
      void spare
        .then((unused) => unused?.close())
        .finally(() => {
          this.#count -= 1;
        });
    }
  }
}

async function orAfresh<T extends Spare>(starting: Promise<T | undefined>, start: () => Promise<T>): Promise<T> {
  const spare = await starting;
  if (spare?.isUp) return spare;
  void spare?.close();
  return start();
}
