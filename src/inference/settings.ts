import { z } from "zod";
import { parseJson } from "../client/http.ts";
import type { ReplyFormat } from "../protocol/prompt.ts";
import { chooseEndpoint, type Endpoint } from "./endpoint.ts";
import { ModelError } from "./model-error.ts";
import type { Range, Variables } from "./variables.ts";

export interface ModelSettings extends Endpoint {
  readonly model: string;
  /** This and `maxTokens` are left to the endpoint unless the user sets them. */
  readonly temperature?: number;
  readonly maxTokens?: number;
  /** Such as low or high. Providers have words of their own, so any is passed on. */
  readonly reasoningEffort?: string;
  /** Fields for every request, over our own. */
  readonly extraBody?: Readonly<Record<string, unknown>>;
  /** `auto`, the default, uses Chat Completions unless the endpoint says that the model needs Responses. */
  readonly modelApi?: (typeof MODEL_APIS)[number];
  /** `auto` offers tools, and goes on in text if the endpoint refuses them. */
  readonly replyFormat: ReplyFormat | "auto";
  /** The most characters of messages in one request. */
  readonly historyChars: number;
  /** Longest wait for one answer. */
  readonly timeoutS: number;
  readonly retries: number;
}

export const MODEL_APIS = ["auto", "chat", "responses"] as const;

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
    reasoningEffort: given.reasoningEffort ?? variables.text("REASONING_EFFORT"),
    extraBody: given.extraBody ?? extraBodyIn(variables.text("EXTRA_BODY"), "EXTRA_BODY"),
    modelApi: given.modelApi,
    replyFormat: given.replyFormat ?? DEFAULT_SETTINGS.replyFormat,
    historyChars: given.historyChars ?? DEFAULT_SETTINGS.historyChars,
    timeoutS: given.timeoutS ?? DEFAULT_SETTINGS.timeoutS,
    retries: given.retries ?? DEFAULT_SETTINGS.retries,
  };
}

/** The conversation is ours to write, and its reply must come whole. */
const OWN_FIELDS = ["model", "messages", "input", "tools", "stream"];

/** `source` names the flag or the variable that held the text. */
export function extraBodyIn(text: string | undefined, source: string): ModelSettings["extraBody"] {
  if (text === undefined) return undefined;
  const body = z.record(z.string(), z.unknown()).safeParse(parseJson(text)).data;
  if (!body) throw new ModelError("BAD_SETTING", `${source} must be a JSON object, such as {"top_p": 0.9}.`);
  const taken = OWN_FIELDS.find((field) => field in body);
  if (taken) throw new ModelError("BAD_SETTING", `${source} cannot set "${taken}", which rootgym writes itself.`);
  return body;
}

/** What a result records of the settings. Never a key. */
export function configOf(settings: ModelSettings) {
  const { model, baseUrl, temperature, maxTokens, historyChars, reasoningEffort, extraBody } = settings;
  return {
    model,
    endpoint: new URL(baseUrl).origin,
    temperature: temperature ?? null,
    max_tokens: maxTokens ?? null,
    history_chars: historyChars,
    ...(reasoningEffort && { reasoning_effort: reasoningEffort }),
    ...(extraBody && { extra_body: JSON.stringify(extraBody) }),
  };
}
