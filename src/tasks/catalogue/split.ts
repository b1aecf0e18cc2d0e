import { invalid } from "../../protocol/errors.ts";
import type { Levers } from "../../protocol/reset.ts";
import { MOST_ROWS, type Row, type RowChoice, type SplitInfo } from "../../protocol/splits.ts";
import { nth, Random } from "../random.ts";
import { refuseIfRecorded } from "./catalogue.ts";

/** Rows that go round these tasks, with the next seed on each round. */
export interface Block {
  readonly tasks: readonly string[];
  readonly firstSeed: number;
  readonly seeds: number;
  readonly levers?: Levers;
  /** What else a row says of its task. */
  labelsOf?(task: string): Labels;
}

type Labels = Pick<Row, "difficulty" | "level" | "held_out">;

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

  /** Both ends work as in a Python slice. The filter applies within them, and the sample is of what it keeps. */
  rows(start?: number | null, stop?: number | null, { where, sample, sample_seed }: RowChoice = {}): Row[] {
    const within = (at: number): number => Math.min(this.size, at < 0 ? Math.max(0, this.size + at) : at);
    const kept = this.#indexes(within(start ?? 0), within(stop ?? this.size), where ?? {});
    if (sample != null && sample > kept.length) throw invalid("sample", `there are only ${kept.length} such rows`);
    if ((sample ?? kept.length) > MOST_ROWS)
      throw invalid("split", `at most ${MOST_ROWS} rows are given at once. Ask for a range or a sample`);
    const chosen = sample == null ? kept : draw(kept, sample, new Random(`${this.name} ${sample_seed ?? 0}`));
    return chosen.map((index) => this.row(index));
  }

  /** The same rows, which say more of their tasks. */
  labelled(more: (task: string) => Labels): Split {
    const blocks = this.blocks.map((block) => {
      const labels = new Map(block.tasks.map((task) => [task, { ...more(task), ...block.labelsOf?.(task) }]));
      return { ...block, labelsOf: (task: string) => labels.get(task) ?? {} };
    });
    return new Split(this.type, blocks, this.name);
  }

  #indexes(from: number, to: number, where: NonNullable<RowChoice["where"]>): number[] {
    const matches = (row: Record<string, unknown>): boolean =>
      Object.entries(where).every(([column, values]) => values.some((value) => value === row[column]));
    const indexes: number[] = [];
    let first = 0;
    for (const block of this.blocks) {
      // In a block, the rows of one task differ only in their seeds.
      const isKept = block.tasks.map((task) => matches({ task, ...block.levers, ...block.labelsOf?.(task) }));
      for (let index = Math.max(from, first); index < Math.min(to, first + sizeOf(block)); index++)
        if (isKept[(index - first) % isKept.length]) indexes.push(index);
      first += sizeOf(block);
    }
    return indexes;
  }
}

/** The start of a Fisher-Yates shuffle. */
function draw(pool: number[], count: number, random: Random): number[] {
  for (let at = 0; at < count; at++) {
    const other = random.int(at, pool.length - 1);
    [pool[at], pool[other]] = [nth(pool, other), nth(pool, at)];
  }
  return pool.slice(0, count);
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
