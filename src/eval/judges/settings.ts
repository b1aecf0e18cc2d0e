import { chooseEndpoint, type Endpoint, ownEndpoint } from "../../inference/endpoint.ts";
import { ModelError } from "../../inference/model-error.ts";
import { DEFAULT_SETTINGS, type ModelSettings } from "../../inference/settings.ts";
import { numberIn, type Variables } from "../../inference/variables.ts";
import type { Panel } from "./judgement.ts";
import { DEFAULT_WEIGHTS, mapValues, SEATS, type Weights } from "./method.ts";

export const DEFAULT_PASSES = 2;
export const MOST_PASSES = 9;

/** What the user may say of the judges. */
export interface JudgeChoices {
  /** Has the agent's own model judge. */
  readonly judge?: boolean;
  readonly judgeModel?: string;
  readonly judgeBaseUrl?: string;
  readonly judgeApiKey?: string;
  readonly judgeCouncil?: string;
  readonly judgeSecondCouncil?: string;
  readonly judgeFallback?: string;
  readonly judgePasses?: number;
  readonly judgeWeights?: string;
  readonly judgeTemperature?: number;
  readonly judgeChars?: number;
}

export interface JudgeSettings {
  readonly panel: Panel;
  readonly connection: ModelSettings;
}

/** The judges borrow the `agent`'s model, endpoint and patience unless they have their own, and never its sampling. */
export function judgeSettings(given: JudgeChoices, agent: Partial<ModelSettings>, variables: Variables): JudgeSettings {
  const model = given.judgeModel || agent.model || variables.text("MODEL_NAME");
  if (!model) throw new ModelError("NOT_CONFIGURED", "No judge is configured. Name one with --judge-model.");
  const connection: ModelSettings = {
    ...DEFAULT_SETTINGS,
    ...judgeEndpoint(given, agent, variables, model),
    model,
    temperature: given.judgeTemperature,
    timeoutS: agent.timeoutS ?? DEFAULT_SETTINGS.timeoutS,
    retries: agent.retries ?? DEFAULT_SETTINGS.retries,
  };
  const panel: Panel = {
    endpoint: new URL(connection.baseUrl).origin,
    model,
    council: parseCouncil(given.judgeCouncil ?? model, "--judge-council"),
    second_council: parseCouncil(given.judgeSecondCouncil ?? model, "--judge-second-council"),
    fallback: given.judgeFallback || null,
    passes: given.judgePasses ?? DEFAULT_PASSES,
    weights: given.judgeWeights === undefined ? DEFAULT_WEIGHTS : parseWeights(given.judgeWeights),
    temperature: given.judgeTemperature ?? null,
    most_chars: given.judgeChars ?? DEFAULT_SETTINGS.historyChars,
  };
  return { panel, connection };
}

/** The judges' key goes only to the judges' URL, and the agent's key never does. */
function judgeEndpoint(given: JudgeChoices, agent: Partial<Endpoint>, variables: Variables, model: string): Endpoint {
  const flag = (name: string, value?: string) => (value ? { name, value } : undefined);
  const url = flag("--judge-base-url", given.judgeBaseUrl) ?? variables.first("JUDGE_BASE_URL");
  const key = flag("--judge-api-key", given.judgeApiKey) ?? variables.first("JUDGE_API_KEY");
  if (url) return ownEndpoint(url, key);
  if (key) throw new ModelError("BAD_SETTING", `${key.name} needs --judge-base-url or JUDGE_BASE_URL beside it.`);
  return chooseEndpoint(agent, variables, model);
}

function parseCouncil(text: string, flag: string): string[] {
  const names = text.split(",").map((name) => name.trim());
  if (!names.includes("") && names.length === SEATS) return names;
  if (names[0] && names.length === 1) return Array<string>(SEATS).fill(names[0]);
  throw new ModelError("BAD_SETTING", `${flag} takes ${SEATS} models with commas between, or one for every seat.`);
}

/** Reads `name=percent,…`. A dimension that is left out keeps its default. */
function parseWeights(text: string): Weights {
  const problem = (what: string) => new ModelError("BAD_SETTING", `--judge-weights ${what}.`);
  const given = new Map<string, number>();
  for (const pair of text.split(",")) {
    const [, name = "", percent = ""] = /^\s*(\w+)\s*=\s*(\S+?)\s*%?\s*$/.exec(pair.toLowerCase()) ?? [];
    const weight = numberIn({ least: 0, most: 100, whole: false }, percent);
    if (!Object.hasOwn(DEFAULT_WEIGHTS, name) || weight === undefined) {
      const names = Object.keys(DEFAULT_WEIGHTS).join(", ");
      throw problem(`has ${JSON.stringify(pair)}. Expected name=percent, with a name among ${names}`);
    }
    if (given.has(name)) throw problem(`names ${name} twice`);
    given.set(name, weight);
  }
  const weights = mapValues(DEFAULT_WEIGHTS, (usual, name) => given.get(name) ?? usual);
  const total = Object.values(weights).reduce((sum, weight) => sum + weight);
  if (Math.abs(total - 100) > 1e-6)
    throw problem(`must sum to 100, and with the defaults for the rest they sum to ${total}`);
  return weights;
}
