import { type Command, InvalidArgumentError } from "commander";
import { MOST_EPISODES } from "../../eval/format.ts";
import { Column, type RowChoice } from "../../protocol/splits.ts";
import { integer } from "./options.ts";

export interface RowFlags {
  readonly where?: NonNullable<RowChoice["where"]>;
  readonly sample?: number;
  readonly sampleSeed?: number;
}

export const withRowFlags = (command: Command): Command =>
  command
    .option("--where <column=values>", "only such rows of the split, as in level=1,2; may be repeated", condition)
    .option("--sample <n>", "this many of the split's rows, drawn at random", integer(1, MOST_EPISODES))
    .option("--sample-seed <n>", "for another such draw (default: 0)", integer(0));

export function rowChoiceOf({ where, sample, sampleSeed, split }: RowFlags & { split?: string }): RowChoice {
  if (split === undefined && (where ?? sample) !== undefined) throw new Error("--where and --sample need --split.");
  if (sample === undefined && sampleSeed !== undefined) throw new Error("--sample-seed needs --sample.");
  return { where, sample, sample_seed: sampleSeed };
}

function condition(text: string, earlier: RowFlags["where"] = {}): RowFlags["where"] {
  const [name = "", list = ""] = text.split("=");
  const column = Column.safeParse(name.trim().replace("-", "_")).data;
  const values = list.split(",").flatMap((value) => value.trim() || []);
  if (!column || values.length === 0)
    throw new InvalidArgumentError(`Expected a column and its values. The columns: ${Column.options.join(", ")}.`);
  const typed = values.map((value) => (/^(true|false|[1-9]\d*)$/.test(value) ? JSON.parse(value) : value));
  return { ...earlier, [column]: [...(earlier[column] ?? []), ...typed] };
}
