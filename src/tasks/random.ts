import { createHash } from "node:crypto";

/** Smaller numbers are counts and indexes, which would match anything. */
const LEAST_TELLING_NUMBER = 100;

/** Exactly `N` items where `N` is a small literal, so that they can be destructured. */
type Several<T, N extends number> = N extends 1
  ? [T]
  : N extends 2
    ? [T, T]
    : N extends 3
      ? [T, T, T]
      : N extends 4
        ? [T, T, T, T]
        : T[];

/** The item at an index that must exist. */
export function nth<T>(items: readonly T[], at: number): T {
  if (!(at in items)) throw new Error(`a list of ${items.length} has no item ${at}`);
  return items[at] as T;
}

/** Choices that follow from a label alone, the same on every host. */
export class Random {
  #pool = Buffer.alloc(0);
  #refills = 0;

  /** `neighbour` is the name of a host that another incident is on already, and that this one is to share. */
  constructor(
    private readonly label: string,
    readonly neighbour?: string,
    /** The words and numbers handed out so far, which an honest solution cannot know without looking. */
    readonly drawn = new Set<string>(),
  ) {}

  /** Choices that do not depend on how many this one has made. */
  stream(name: string): Random {
    return new Random(`${this.label} ${name}`, this.neighbour, this.drawn);
  }

  /** The same, for filler that no solution has to find out. */
  filler(name: string): Random {
    return new Random(`${this.label} ${name}`);
  }

  oneIn(times: number): boolean {
    return this.#below(times) === 0;
  }

  bytes(count: number): Buffer {
    if (this.#pool.length < count) {
      const outputLength = Math.max(count, 1024);
      this.#pool = createHash("shake256", { outputLength })
        .update(`${this.label}\0${this.#refills++}`)
        .digest();
    }
    const taken = this.#pool.subarray(0, count);
    this.#pool = this.#pool.subarray(count);
    return taken;
  }

  /** Both ends included. */
  int(least: number, most: number): number {
    return this.#note(least + this.#below(most - least + 1));
  }

  pick<const T>(choices: readonly T[]): T {
    return this.#note(nth(choices, this.#below(choices.length)));
  }

  shuffle<const T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => nth(left.splice(this.#below(left.length), 1), 0));
  }

  /** `count` different items. */
  sample<const T, const N extends number>(items: readonly T[], count: N): Several<T, N> {
    if (count > items.length) throw new Error(`${count} cannot be drawn from ${items.length}`);
    return this.#note(this.shuffle(items).slice(0, count)) as Several<T, N>;
  }

  hex(digits: number): string {
    return this.#note(this.bytes(digits).toString("hex").slice(0, digits));
  }

  #below(bound: number): number {
    return this.bytes(6).readUIntLE(0, 6) % bound;
  }

  #note<T>(value: T): T {
    if (typeof value === "string" && /^\S{3,}$/.test(value)) this.drawn.add(value);
    else if (typeof value === "number" && value >= LEAST_TELLING_NUMBER) this.drawn.add(String(value));
    else if (Array.isArray(value) || isRecordOfFacts(value)) for (const part of Object.values(value)) this.#note(part);
    return value;
  }
}

/** A file is picked for its mechanism, and its path may be plain to anyone. What a step of a trail shows is not drawn. */
const isRecordOfFacts = (value: unknown): value is object =>
  value?.constructor === Object && !["path", "shows"].some((key) => key in (value as object));
