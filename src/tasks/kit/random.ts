import { createHash } from "node:crypto";

/** Choices that follow from a label alone, the same on every host. */
export class Random {
  #pool = Buffer.alloc(0);
  #refills = 0;

  constructor(private readonly label: string) {}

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
    return least + (this.bytes(6).readUIntLE(0, 6) % (most - least + 1));
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.int(0, choices.length - 1)] as T;
  }

  shuffle<const T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => left.splice(this.int(0, left.length - 1), 1)[0] as T);
  }

  /** `count` different items. */
  sample<const T>(items: readonly T[], count: number): T[] {
    return this.shuffle(items).slice(0, count);
  }

  hex(digits: number): string {
    return this.bytes(digits).toString("hex").slice(0, digits);
  }
}
