import { invalid } from "../../protocol/errors.ts";
import type { Levers } from "../../protocol/reset.ts";
import type { Row, SplitInfo } from "../../protocol/splits.ts";
import { nth } from "../random.ts";
import { refuseIfRecorded } from "./catalogue.ts";

/** Rows that go round these tasks, with the next seed on each round. */
export interface Block {
  readonly tasks: readonly string[];
  readonly firstSeed: number;
  readonly seeds: number;
  readonly levers?: Levers;
  /** What else a row says of its task. */
  labelsOf?(task: string): Pick<Row, "level" | "held_out">;
}

/** A finite list of incidents. It grows only by new blocks at its end, so an index keeps its meaning. */
export class Split {
  readonly size: number;
  readonly tasks: ReadonlySet<string>;

  constructor(
    readonly type: SplitInfo["type"],
    private readonly blocks: readonly Block[],
    readonly name: string = type,
  ) {
    this.tasks = new Set(blocks.flatMap(({ tasks }) => tasks));
    this.size = blocks.reduce((sum, block) => sum + sizeOf(block), 0);
  }

  row(index: number): Row {
    let at = index;
    for (const block of index < 0 ? [] : this.blocks) {
      const { tasks, firstSeed, levers, labelsOf } = block;
      if (at < sizeOf(block)) {
        const [task, seed] = [nth(tasks, at % tasks.length), firstSeed + Math.floor(at / tasks.length)];
        return { split: this.name, index, task, seed, ...levers, ...labelsOf?.(task) };
      }
      at -= sizeOf(block);
    }
    throw invalid("index", `the split ${this.name} has rows 0 to ${this.size - 1}`);
  }

  /** Both ends work as in a Python slice. */
  rows(start?: number | null, stop?: number | null): Row[] {
    const within = (at: number): number => Math.min(this.size, at < 0 ? Math.max(0, this.size + at) : at);
    const [from, to] = [within(start ?? 0), within(stop ?? this.size)];
    return Array.from({ length: Math.max(0, to - from) }, (_, at) => this.row(from + at));
  }
}

const sizeOf = ({ tasks, seeds }: Block): number => tasks.length * seeds;

export function splitNamed(splits: readonly Split[], name: string): Split {
  const split = splits.find((split) => split.name === name);
  if (split) return split;
  refuseIfRecorded("split", name);
  const names = splits.map((split) => split.name).join(", ");
  throw invalid(
    "split",
    names ? `there is no split ${JSON.stringify(name)}. There are: ${names}` : "this gym has no splits",
  );
}
