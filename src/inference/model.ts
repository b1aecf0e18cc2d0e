import { setTimeout as sleep } from "node:timers/promises";
import OpenAI, { APIConnectionError, APIConnectionTimeoutError, type APIError } from "openai";
import pRetry from "p-retry";
import { networkProblem, parseJson, patientFetch } from "../client/http.ts";
import { completionRequest, readCompletion } from "./completion.ts";
import { addedFields, without } from "./echo.ts";
import { ModelError, type ModelErrorCode } from "./model-error.ts";
import type { Question } from "./question.ts";
import { Refusal, type RefusalKind } from "./refusal.ts";
import { MALFORMED, type Reading, type Reply } from "./reply.ts";
import { readResponse, responseRequest, type Wish } from "./responses.ts";
import { Secrets, secretsInUrl } from "./secrets.ts";
import type { ModelSettings } from "./settings.ts";

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 120_000;
/** No retry starts later than this after the first try, so a hanging endpoint costs two timeouts and not seven. */
const RETRY_WINDOW_MS = 15 * 60_000;
const MOST_QUOTED_CHARS = 500;

/** Failures to connect that, from an endpoint which has never answered, mean a wrong URL and not a hiccup. */
const WRONG_ADDRESS = /ECONNREFUSED|ENOTFOUND|EPROTO|certificate/i;

const WISHES: readonly Wish[] = ["summary", "encrypted"];

const OUTCOMES: Record<RefusalKind, [ModelErrorCode, advice: string]> = {
  transient: ["UNAVAILABLE", ""],
  quota: ["OUT_OF_QUOTA", "The account is out of credit."],
  key: ["UNAUTHORIZED", "Check the API key."],
  address: ["BAD_SETTING", "Check the model's name and the base URL, which usually ends in /v1."],
  overflow: ["CONTEXT_OVERFLOW", ""],
  tools: ["TOOLS_REFUSED", ""],
  malformed: ["REJECTED", ""],
  refusal: ["REFUSED", ""],
  filter: ["FILTERED", ""],
  responses: ["BAD_SETTING", "Leave --model-api at auto, and check that the endpoint has the Responses API."],
  effort: ["BAD_SETTING", "Check REASONING_EFFORT or --reasoning-effort."],
  max_tokens: ["BAD_SETTING", "Check MAX_TOKENS or --max-tokens."],
  temperature: ["BAD_SETTING", "Leave out TEMPERATURE and --temperature for this model."],
  other: ["REJECTED", ""],
};

type Api = "chat" | "responses";

/** A reply in which the model or a filter declined. */
class Declined extends Error {
  constructor(
    readonly by: "refusal" | "filter",
    words: string,
  ) {
    super(words);
  }
}

/** A model behind an OpenAI-compatible endpoint. It knows nothing of episodes, and fails only with a ModelError. */
export class ChatModel {
  readonly #client: Client;
  readonly #settings: ModelSettings;
  #maxTokensField: "max_tokens" | "max_completion_tokens" = "max_tokens";
  #takesSchemas = true;
  #api: Api;
  /** Fields of its own replies that the endpoint will not take back, and wishes that it does not grant. */
  #refused: ReadonlySet<string> = new Set();
  #hasAnswered = false;

  constructor(
    settings: ModelSettings,
    private readonly firstBackoffMs = FIRST_BACKOFF_MS,
  ) {
    this.#settings = settings;
    this.#client = new Client(settings);
    this.#api = settings.modelApi === "responses" ? "responses" : "chat";
  }

  get api(): Api {
    return this.#api;
  }

  async ask(question: Question, notice: (text: string) => void = () => {}): Promise<Reply> {
    const { retries } = this.#settings;
    try {
      return await pRetry(() => this.#askOnce(question), {
        retries,
        minTimeout: this.firstBackoffMs,
        maxTimeout: LONGEST_BACKOFF_MS,
        maxRetryTime: RETRY_WINDOW_MS,
        randomize: true,
        shouldRetry: async ({ error, attemptNumber }) => {
          const failure = this.#explain(error);
          if (failure.code !== "UNAVAILABLE") return false;
          notice(`${failure.message} Retry ${attemptNumber} of ${retries}.`);
          // p-retry knows nothing of Retry-After. Its own backoff follows, and spreads out clients told the same time.
          if (error instanceof Refusal) await sleep(error.retryAfterMs);
          return true;
        },
      });
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** Mends the refusals that another request can. Each changes what is sent for good, so none can come round again. */
  async #askOnce(question: Question): Promise<Reply> {
    // Other episodes may change these meanwhile, and this refusal is of what was sent.
    const [api, field, refused] = [this.#api, this.#maxTokensField, this.#refused];
    const schema = this.#takesSchemas ? question.schema : undefined;
    try {
      return await this.#send({ ...question, schema });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#hasAnswered = true;
      if (error.kind === "malformed") return MALFORMED;
      const optional = api === "chat" ? addedFields(question.messages) : WISHES;
      const unwelcome = optional.filter((name) => !refused.has(name) && error.objectsTo(name));
      if (error.kind === "responses" && api === "chat" && this.#settings.modelApi !== "chat") this.#api = "responses";
      else if (error.kind === "max_tokens" && field === "max_tokens") this.#maxTokensField = "max_completion_tokens";
      else if (unwelcome.length > 0) this.#refused = new Set([...this.#refused, ...unwelcome]);
      else if (schema && error.mayBeAboutSchema) this.#takesSchemas = false;
      else throw error;
      return this.#askOnce(question);
    }
  }

  async #send(question: Question): Promise<Reply> {
    const isChat = this.#api === "chat";
    const response = await (isChat ? this.#complete(question) : this.#respond(question));
    const text = await response.text();
    this.#hasAnswered = true;
    const body = parseJson(text);
    const reading: Reading = (isChat ? readCompletion(body) : readResponse(body)) ?? {
      failure: body ?? `not a model's reply: ${text}`,
    };
    if ("reply" in reading) return reading.reply;
    if ("declined" in reading) throw new Declined(reading.declined, reading.words);
    throw new Refusal(response.status, reading.failure, response.headers);
  }

  #complete(question: Question): Promise<Response> {
    const { maxTokens, extraBody } = this.#settings;
    const messages = question.messages.map((one) => (one.role === "assistant" ? without(one, this.#refused) : one));
    const request = completionRequest({ ...question, messages }, this.#settings);
    return this.#client.chat.completions
      .create({ ...request, [this.#maxTokensField]: maxTokens, ...extraBody })
      .asResponse();
  }

  #respond(question: Question): Promise<Response> {
    const request = responseRequest(question, this.#settings, this.#refused);
    return this.#client.responses.create({ ...request, ...this.#settings.extraBody }).asResponse();
  }

  #explain(error: unknown): ModelError {
    const [code, what, advice = ""] = this.#diagnose(error);
    const { baseUrl, apiKey } = this.#settings;
    // Endpoints quote the key that they refuse, and the URL. Cut short first, a key could no longer be found.
    const hidden = new Secrets([apiKey, ...secretsInUrl(baseUrl)]).hide(
      apiKey ? what.replaceAll(apiKey, "[key]") : what,
    );
    const quoted = hidden
      .slice(0, MOST_QUOTED_CHARS)
      .replace(/\s+/g, " ")
      .replace(/[. ]*$/, ".");
    return new ModelError(code, `${new URL(baseUrl).origin} ${quoted} ${advice}`.trim());
  }

  #diagnose(error: unknown): [ModelErrorCode, what: string, advice?: string] {
    if (error instanceof Refusal) {
      const what = `answered ${error.status}: ${error.message}`;
      const [code, advice] = OUTCOMES[error.kind];
      if (code !== "UNAVAILABLE" || error.retryAfterMs <= LONGEST_RETRY_AFTER_MS) return [code, what, advice];
      const [asked, limit] = [Math.round(error.retryAfterMs / 1000), LONGEST_RETRY_AFTER_MS / 1000];
      return ["OUT_OF_QUOTA", what, `It asks for a wait of ${asked} s, and the limit is ${limit} s.`];
    }
    if (error instanceof Declined) {
      const who = error.by === "refusal" ? "the model refused" : "a filter stopped the reply";
      return [OUTCOMES[error.by][0], `says that ${who}${error.message && `: ${error.message}`}`];
    }
    if (error instanceof APIConnectionTimeoutError) {
      return ["UNAVAILABLE", `timed out (--model-timeout is ${this.#settings.timeoutS} s)`];
    }
    if (!(error instanceof APIConnectionError)) return ["REJECTED", `could not be asked: ${networkProblem(error)}`];
    const problem = networkProblem(error.cause ?? error);
    if (this.#hasAnswered || !WRONG_ADDRESS.test(problem)) return ["UNAVAILABLE", `gave no answer: ${problem}`];
    return ["UNREACHABLE", `cannot be reached: ${problem}`, "Check the base URL, and that the server is running."];
  }
}

/** The SDK with its retries off, and with no credential of its own finding in the environment. */
class Client extends OpenAI {
  constructor({ baseUrl, apiKey, timeoutS }: ModelSettings) {
    const url = new URL(baseUrl);
    super({
      baseURL: url.origin + url.pathname,
      defaultQuery: Object.fromEntries(url.searchParams),
      // The SDK insists on a key, though a local server needs none. The header is what counts.
      apiKey: "unused",
      defaultHeaders: { Authorization: apiKey ? `Bearer ${apiKey}` : null },
      adminAPIKey: null,
      organization: null,
      project: null,
      maxRetries: 0,
      timeout: timeoutS * 1000,
      fetch: patientFetch,
      logLevel: "off",
    });
  }

  /** The SDK's own errors drop any body that is not in OpenAI's shape. */
  protected override makeStatusError(
    status: number,
    body: unknown,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    throw new Refusal(status, body ?? text, headers);
  }
}
