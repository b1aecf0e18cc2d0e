import { type Command, Option } from "commander";
import type { JudgeChoices } from "../../eval/judges/settings.ts";
import { DEFAULT_SETTINGS, extraBodyIn, MODEL_APIS, type ModelSettings, RANGES } from "../../inference/settings.ts";
import { MOST_OUTPUT_BYTES, MOST_STEPS } from "../../protocol/limits.ts";
import { RewardMode, ScoreScale, type Stage } from "../../protocol/reset.ts";
import { withJudgeFlags } from "./judge-flags.ts";
import { type LeverFlags, stagesOption, withLeverFlags } from "./levers.ts";
import { integer, type SandboxFlags, within, withSandboxFlags } from "./options.ts";

const AGENTS = ["model", "triage", "triage+model", "oracle", "noop"] as const;

export interface EpisodeFlags extends SandboxFlags, LeverFlags {
  readonly url?: string;
  readonly seed?: number;
  readonly maxSteps?: number;
  readonly maxOutputBytes?: number;
  readonly rewardMode?: RewardMode;
  readonly scoreScale?: ScoreScale;
  readonly stages?: Stage[];
}

export interface PlayFlags extends EpisodeFlags, JudgeChoices, Partial<Omit<ModelSettings, "timeoutS">> {
  readonly agent: (typeof AGENTS)[number];
  readonly json?: boolean;
  readonly dotenv?: string;
  readonly modelTimeout?: number;
}

/** Adds the flags of every command that has an agent play episodes. */
export function withPlayFlags(command: Command): Command {
  command
    .addOption(new Option("--agent <agent>", "who plays").choices(AGENTS).default("model"))
    .option("--url <url>", "play on this rootgym server, and start no machine here")
    .option("--json", "print one JSON object, and nothing else, on stdout")
    // Node would claim --env-file for itself.
    .option("--dotenv <file>", "read settings from this file (default: .env)");
  return withJudgeFlags(withModelFlags(withLeverFlags(withResetFlags(withSandboxFlags(command)))));
}

/** None has a default here, so that a server's own defaults hold. */
export function withResetFlags(command: Command): Command {
  return command
    .optionsGroup("Episode:")
    .option("--seed <n>", "picks the incident (default: random)", integer(0))
    .option("--max-steps <n>", "steps before grading (or MAX_STEPS)", integer(1, MOST_STEPS))
    .option("--max-output-bytes <n>", "bytes kept of each of stdout and stderr", integer(16, MOST_OUTPUT_BYTES))
    .addOption(new Option("--reward-mode <mode>", "when rewards are paid").choices(RewardMode.options))
    .addOption(new Option("--score-scale <scale>", "how the score is scaled").choices(ScoreScale.options))
    .addOption(stagesOption());
}

function withModelFlags(command: Command): Command {
  const { replyFormat, historyChars, timeoutS, retries } = DEFAULT_SETTINGS;
  return command
    .optionsGroup("Model:")
    .option("--model <name>", "the model's name at the endpoint (or MODEL_NAME)")
    .option("--base-url <url>", "an OpenAI-compatible endpoint (or API_BASE_URL, OPENAI_BASE_URL)")
    .option("--api-key <key>", "visible in ps; prefer API_KEY, HF_TOKEN or OPENAI_API_KEY")
    .option("--temperature <t>", "sent only if set (or TEMPERATURE)", within(RANGES.temperature))
    .option("--max-tokens <n>", "per reply; sent only if set (or MAX_TOKENS)", within(RANGES.maxTokens))
    .option("--reasoning-effort <effort>", "such as low or high; sent only if set (or REASONING_EFFORT)")
    .option("--extra-body <json>", "more fields for every request (or EXTRA_BODY)", (text) =>
      extraBodyIn(text, "--extra-body"),
    )
    .addOption(
      new Option("--model-api <api>", "auto uses Responses if the model needs it (default: auto)").choices(MODEL_APIS),
    )
    .addOption(
      new Option("--reply-format <format>", "tool calls or code blocks; auto tries tools first")
        .choices(["auto", "tools", "text"])
        .default(replyFormat),
    )
    .option("--history-chars <n>", "the history is trimmed to this size", within(RANGES.historyChars), historyChars)
    .option("--model-timeout <s>", "longest wait for one reply", within(RANGES.timeoutS), timeoutS)
    .option("--retries <n>", "of a request that fails for a passing reason", within(RANGES.retries), retries);
}
