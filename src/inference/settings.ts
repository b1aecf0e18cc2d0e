import type { ReplyFormat } from "../protocol/prompt.ts";
import { chooseEndpoint, type Endpoint } from "./endpoint.ts";
import { ModelError } from "./model-error.ts";
import type { Range, Variables } from "./variables.ts";

export interface ModelSettings extends Endpoint {
  readonly model: string;
  /** This and `maxTokens` are left to the endpoint unless the user sets them. */
  readonly temperature?: number;
  readonly maxTokens?: number;
  /** `auto` offers tools, and goes on in text if the endpoint refuses them. */
  readonly replyFormat: ReplyFormat | "auto";
  /** The most characters of messages in one request. */
  readonly historyChars: number;
  /** Longest wait for one answer. */
  readonly timeoutS: number;
  readonly retries: number;
}

export const DEFAULT_SETTINGS = { replyFormat: "auto", historyChars: 100_000, timeoutS: 600, retries: 6 } as const;

export const RANGES = {
  temperature: { least: 0, most: 2, whole: false },
  maxTokens: { least: 1, most: 10_000_000, whole: true },
  historyChars: { least: 2_000, most: 10_000_000, whole: true },
  timeoutS: { least: 1, most: 24 * 60 * 60, whole: true },
  retries: { least: 0, most: 100, whole: true },
} as const satisfies Partial<Record<keyof ModelSettings, Range>>;

/** What is `given`, over the variables, over the defaults. */
export function modelSettings(given: Partial<ModelSettings>, variables: Variables): ModelSettings {
  const model = given.model || variables.text("MODEL_NAME");
  if (!model) {
    throw new ModelError(
      "NOT_CONFIGURED",
      "No model is configured. Name one with --model or MODEL_NAME, and its endpoint as .env.example shows. " +
        "To watch a reference solution instead, which needs no model, add --agent oracle.",
    );
  }
  return {
    model,
    ...chooseEndpoint(given, variables, model),
    temperature: given.temperature ?? variables.number("TEMPERATURE", RANGES.temperature),
    maxTokens: given.maxTokens ?? variables.number("MAX_TOKENS", RANGES.maxTokens),
    replyFormat: given.replyFormat ?? DEFAULT_SETTINGS.replyFormat,
    historyChars: given.historyChars ?? DEFAULT_SETTINGS.historyChars,
    timeoutS: given.timeoutS ?? DEFAULT_SETTINGS.timeoutS,
    retries: given.retries ?? DEFAULT_SETTINGS.retries,
  };
}

/** What a result records of the settings. Never a key. */
export function configOf({ model, baseUrl, temperature, maxTokens, historyChars }: ModelSettings) {
  return {
    model,
    endpoint: new URL(baseUrl).origin,
    temperature: temperature ?? null,
    max_tokens: maxTokens ?? null,
    history_chars: historyChars,
  };
}
