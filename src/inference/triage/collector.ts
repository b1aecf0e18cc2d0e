import type { Limits } from "../../protocol/limits.ts";
import type { Move, Output } from "../agent.ts";
import { outputsOf, type Probe, stepOf } from "./script.ts";

/** Work that takes steps on the machine, and ends in a value. */
export type Steps<Value> = AsyncGenerator<Move, Value, Output>;

export interface Look extends Probe {
  readonly title: string;
  /** The lines of its output that are out of the ordinary. */
  readonly odd?: RegExp;
  /** The file that it shows. */
  readonly path?: string;
}

/** A numbered piece of evidence. */
export interface Item extends Look {
  readonly id: string;
  readonly text: string;
}

/** Keeps a step's command short enough to read. */
const MOST_PROBES_A_STEP = 40;

const keyOf = ({ call }: Probe) => JSON.stringify(call);

/** Takes probes through ordinary steps, each at most once, and numbers what they show. */
export class Collector {
  readonly #texts = new Map<string, string>();
  readonly #items = new Map<string, Item>();
  /** Tools that were found altered. Later probes go round them. */
  distrusted: readonly string[] = [];

  constructor(
    private readonly limits: Limits,
    private steps: number,
  ) {}

  get stepsLeft(): number {
    return this.steps;
  }

  /** Evidence from those looks that show anything. The last are left out if the steps run out. */
  async *collect(purpose: string, looks: readonly Look[]): Steps<Item[]> {
    yield* this.take(purpose, looks);
    return this.itemsOf(looks);
  }

  async *take(purpose: string, probes: readonly Probe[]): Steps<void> {
    const waiting = () =>
      [...new Map(probes.map((probe) => [keyOf(probe), probe]))].filter(([key]) => !this.#texts.has(key));
    while (this.steps > 0 && waiting().length > 0) {
      const batch = waiting().slice(0, MOST_PROBES_A_STEP);
      const command = stepOf(
        batch.map(([, probe]) => probe),
        this.limits,
        this.distrusted,
      );
      this.steps -= 1;
      const { stdout, stderr } = yield { action: { command }, message: purpose };
      const outputs = outputsOf(stdout);
      // A machine that cannot run one probe would eat a step for each.
      const texts = outputs.length > 0 ? outputs : batch.map((_, at) => (at === 0 ? `[could not run] ${stderr}` : ""));
      for (const [at, [key]] of batch.slice(0, texts.length).entries()) this.#texts.set(key, texts[at] ?? "");
    }
  }

  /** What a probe printed. None if it was not reached. */
  linesOf(probe: Probe): string[] {
    return (this.#texts.get(keyOf(probe)) ?? "").split("\n").filter(Boolean);
  }

  /** Numbers evidence that was worked out from other probes. */
  add(look: Look, text: string): Item[] {
    this.#texts.set(keyOf(look), text);
    return this.itemsOf([look]);
  }

  itemsOf(looks: readonly Look[]): Item[] {
    return [...new Set(looks.flatMap((look) => this.#itemOf(look) ?? []))];
  }

  #itemOf(look: Look): Item | undefined {
    const text = this.#texts.get(keyOf(look));
    if (!text) return undefined;
    const item = this.#items.get(keyOf(look)) ?? { ...look, id: `E${this.#items.size + 1}`, text };
    this.#items.set(keyOf(look), item);
    return item;
  }
}

export function oddLines({ text, odd }: Item): string[] {
  return odd ? text.split("\n").filter((line) => odd.test(line)) : [];
}
