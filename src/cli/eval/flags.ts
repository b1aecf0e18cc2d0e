import { type Command, Option } from "commander";
import { MOST_EPISODES } from "../../eval/format.ts";
import { integer } from "../shared/options.ts";
import { type PlayFlags, withPlayFlags } from "../shared/play-flags.ts";
import { type RowFlags, withRowFlags } from "../shared/rows.ts";

const LOG_FORMATS = ["text", "hackathon"] as const;
const MOST_JOBS = 1024;
export const DEFAULT_JOBS = 4;

export interface EvalFlags extends Omit<PlayFlags, "deception">, RowFlags {
  readonly deception?: PlayFlags["deception"] | "both";
  readonly task?: string[];
  readonly suite?: string;
  readonly seeds?: number;
  readonly split?: string;
  readonly index?: number;
  readonly rows?: number;
  readonly attempts: number;
  readonly onlySupported?: boolean;
  readonly out?: string;
  readonly jobs?: number;
  readonly logFormat: (typeof LOG_FORMATS)[number];
  readonly judgeAgain?: boolean;
  readonly verbose?: boolean;
}

export function withEvalFlags(command: Command): Command {
  const count = integer(1, MOST_EPISODES);
  command
    .option("--suite <suite>", "play this suite's tasks (default: TASK_NAME, or else gauntlet)")
    .option("--task <task>", "play this task; may be repeated", (name, all: string[] = []) => [...all, name])
    .option("--seeds <n>", "seeds of each task, counting from --seed (default: 1)", count)
    .addOption(
      new Option("--split <split>", "play this split's rows instead").conflicts(["suite", "task", "seed", "seeds"]),
    )
    .option("--index <n>", "the split's first row to play (default: 0)", integer(0, 2 ** 40))
    .option("--rows <n>", "how many of its rows (default: the rest)", count);
  withRowFlags(command)
    .option("--attempts <n>", "times that each incident is played", count, 1)
    .option("--only-supported", "leave out tasks that lack a lever or a stage that is asked for")
    .option(
      "--out <dir>",
      "the run's folder; one that holds a run is resumed or extended (default: a new one in runs/)",
    )
    .option("--jobs <n>", `episodes at once (default: ${DEFAULT_JOBS}, or 1 if steps are shown)`, integer(1, MOST_JOBS))
    .addOption(
      new Option("--log-format <format>", "hackathon prints [START], [STEP] and [END] lines, on the centered scale")
        .choices(LOG_FORMATS)
        .default("text"),
    )
    .option("--verbose", "show every step, on stderr");
  for (const option of withPlayFlags(command).options) {
    if (option.long === "--seed") option.description = "the first seed (default: 0)";
    if (option.long === "--deception") option.choices([...(option.argChoices ?? []), "both"]);
  }
  return command.option("--judge-again", "replace the marks of other judges in a run that is resumed");
}
