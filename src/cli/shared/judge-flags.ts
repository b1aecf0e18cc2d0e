import type { Command } from "commander";
import type { Judges } from "../../eval/judges/judges.ts";
import { DEFAULT_PASSES, type JudgeChoices, judgeSettings, MOST_PASSES } from "../../eval/judges/settings.ts";
import { DEFAULT_SETTINGS, type ModelSettings, RANGES } from "../../inference/settings.ts";
import type { Variables } from "../../inference/variables.ts";
import type { ResetRequest } from "../../protocol/reset.ts";
import { integer, within } from "./options.ts";

export function withJudgeFlags(command: Command): Command {
  return command
    .optionsGroup("Judges, who never change a score:")
    .option("--judge-model <name>", "have this model judge each diagnosis")
    .option("--judge", "have the agent's own model judge")
    .option("--judge-base-url <url>", "the judges' own endpoint (or JUDGE_BASE_URL; default: the agent's)")
    .option("--judge-api-key <key>", "for that endpoint alone; visible in ps, so prefer JUDGE_API_KEY")
    .option("--judge-council <a,b,c>", "the first council's three models (default: the judge model)")
    .option("--judge-second-council <a,b,c>", "sits if the first disagrees (default: the judge model)")
    .option("--judge-fallback <name>", "stands in for a model that is rate-limited or gone")
    .option("--judge-passes <n>", `times that each seat marks (default: ${DEFAULT_PASSES})`, integer(1, MOST_PASSES))
    .option("--judge-weights <list>", "of the scorecard's dimensions, as in safety=15,tools=0")
    .option("--judge-temperature <t>", "sent only if set", within(RANGES.temperature))
    .option(
      "--judge-chars <n>",
      `the most in one request (default: ${DEFAULT_SETTINGS.historyChars})`,
      within(RANGES.historyChars),
    );
}

type Flags = JudgeChoices & Partial<ModelSettings> & { readonly modelTimeout?: number };

/** None unless they are asked for. A mistake in their settings is reported before anything is played. */
export async function chooseJudges(
  flags: Flags,
  variables: Variables,
  { stages }: ResetRequest,
): Promise<Judges | undefined> {
  if (!Object.keys(flags).some((name) => name.startsWith("judge"))) return undefined;
  if (!flags.judge && !flags.judgeModel)
    throw new Error("The judges' settings need --judge-model, or --judge to use the agent's model.");
  if (!stages?.includes("diagnosis"))
    throw new Error("Judges review a diagnosis. Add --stages diagnosis, or --stages diagnosis,mitigation.");
  const settings = judgeSettings(flags, { ...flags, timeoutS: flags.modelTimeout }, variables);
  const { Judges } = await import("../../eval/judges/judges.ts");
  return new Judges(settings);
}
