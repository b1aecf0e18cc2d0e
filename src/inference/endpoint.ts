import { ModelError } from "./model-error.ts";
import type { Variable, VariableName, Variables } from "./variables.ts";

export interface Endpoint {
  readonly baseUrl: string;
  /** Absent for a server that needs none. */
  readonly apiKey?: string;
}

interface Provider {
  readonly url: string;
  readonly keyName: VariableName;
  readonly keyPrefix: string;
}

const OPENAI: Provider = { url: "https://api.openai.com/v1", keyName: "OPENAI_API_KEY", keyPrefix: "sk-" };
const HUGGING_FACE: Provider = { url: "https://router.huggingface.co/v1", keyName: "HF_TOKEN", keyPrefix: "hf_" };
const PROVIDERS = [OPENAI, HUGGING_FACE];

/** Pairs a URL with a key. Keys lie about in shells for other reasons, so none is sent to a provider it is not from. */
export function chooseEndpoint(flags: Partial<Endpoint>, variables: Variables, model: string): Endpoint {
  const given = flags.baseUrl ? { name: "--base-url", value: flags.baseUrl } : variables.first(...URL_NAMES);
  if (!given) return defaultEndpoint(flags, variables, model);

  const url = parseBaseUrl(given.value, given.name);
  if (flags.apiKey) return { baseUrl: url.href, apiKey: checked({ name: "--api-key", value: flags.apiKey }) };
  const provider = PROVIDERS.find((each) => new URL(each.url).hostname === url.hostname);
  const names = [...(provider ? [provider.keyName] : []), ...keyNamesFor(given.name)];
  const key = variables
    .beside(given.name, names)
    .find((each) => !provider || (issuerOf(each) ?? provider) === provider);
  if (provider && !key) throw new ModelError("NOT_CONFIGURED", `${url.origin} needs a key. Set ${provider.keyName}.`);
  return { baseUrl: url.href, apiKey: key && checked(key) };
}

type Setting = { readonly name: string; readonly value: string };

/** An endpoint that is given its key outright, so that none is looked for. */
export function ownEndpoint(url: Setting, key?: Setting): Endpoint {
  return { baseUrl: parseBaseUrl(url.value, url.name).href, apiKey: key && checked(key) };
}

const URL_NAMES: VariableName[] = ["API_BASE_URL", "OPENAI_BASE_URL"];

/** HF_TOKEN leaves Hugging Face only beside API_BASE_URL, the pairing that OpenEnv's inference scripts use. */
function keyNamesFor(urlName: string): VariableName[] {
  if (urlName === "API_BASE_URL") return ["API_KEY", "HF_TOKEN", "OPENAI_API_KEY"];
  return urlName === "OPENAI_BASE_URL" ? ["OPENAI_API_KEY", "API_KEY"] : ["API_KEY", "OPENAI_API_KEY"];
}

/** With no URL, a key's own name says where it goes. API_KEY and --api-key say nothing, so they go nowhere. */
function defaultEndpoint(flags: Partial<Endpoint>, variables: Variables, model: string): Endpoint {
  // Hugging Face's models are named owner/model, and OpenAI's are not.
  const byLikelihood = model.includes("/") ? [HUGGING_FACE, OPENAI] : [OPENAI, HUGGING_FACE];
  for (const provider of flags.apiKey ? [] : byLikelihood) {
    const key = variables.first(provider.keyName);
    if (key && issuerOf(key) === provider) return { baseUrl: provider.url, apiKey: checked(key) };
  }
  throw new ModelError(
    "NOT_CONFIGURED",
    `No endpoint is configured for the model ${model}. Give its URL (--base-url, API_BASE_URL or OPENAI_BASE_URL), ` +
      "or set OPENAI_API_KEY to use OpenAI or HF_TOKEN to use Hugging Face. To play with no model, add --agent oracle.",
  );
}

/** People keep one provider's key under another's name, so its prefix counts for more. */
function issuerOf({ name, value }: Variable): Provider | undefined {
  return (
    PROVIDERS.find(({ keyPrefix }) => value.startsWith(keyPrefix)) ?? PROVIDERS.find(({ keyName }) => name === keyName)
  );
}

/** The value is never quoted, since a key may have been put in it. */
function parseBaseUrl(text: string, name: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new ModelError("BAD_SETTING", `${name} must be an http or https URL, such as http://127.0.0.1:8080/v1.`);
  }
  if (url.username || url.password) {
    throw new ModelError("BAD_SETTING", `${name} must not hold a user or a password. Put the key in API_KEY.`);
  }
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, "");
  return url;
}

/** Left to the HTTP library, this mistake would be reported with the key in the message. */
function checked({ name, value }: Setting): string {
  if (/^[\x21-\x7e]+$/.test(value)) return value;
  throw new ModelError("BAD_SETTING", `${name} holds a space or a character that no key has. Copy it again.`);
}
