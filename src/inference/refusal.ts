import { z } from "zod";
import { parseJson } from "../client/http.ts";

export type RefusalKind =
  | "transient"
  | "quota"
  | "key"
  | "address"
  | "overflow"
  | "tools"
  | "malformed"
  | "refusal"
  | "filter"
  | "responses"
  | "max_tokens"
  | "temperature"
  | "effort"
  | "other";

/** An endpoint's error reply, in one shape whichever server wrote it. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly status: number;
  /** The server's own words, with its code, type and param: servers disagree on which of them names the cause. */
  readonly #evidence: string;
  /** The same with the names that it quotes, which may be the model's. */
  readonly #withNames: string;

  constructor(
    status: number,
    body: unknown,
    readonly headers: Headers,
  ) {
    const errors = errorsIn(body);
    const messages = errors.map(({ message, detail }) => textOf(message ?? detail)).filter(Boolean);
    super(messages.join(": ") || textOf(body) || "(no message)");
    // Gateways send errors with status 200 too, and then the code is the status.
    this.status = status === 200 ? (Status.safeParse(errors[0]?.code).data ?? 502) : status;
    const labels = errors.flatMap(({ code, type, param, metadata }) => [
      ...[code, type, param, metadata?.error_type].map(textOf),
      metadata?.flagged_input === undefined ? "" : "moderation",
    ]);
    const words =
      errors.length > 0 ? errors.map(({ message, detail }) => ownWordsIn(message ?? detail)) : [ownWordsIn(body)];
    this.#withNames = [...words, ...labels].join(" ");
    this.#evidence = [...words.map((text) => text.replace(QUOTED_NAMES, " ")), ...labels].join(" ");
  }

  get kind(): RefusalKind {
    const { status } = this;
    const says = (pattern: RegExp) => pattern.test(this.#evidence);
    const names = (pattern: RegExp) => pattern.test(this.#withNames);
    // First, since what follows these words is the model's.
    if (says(MALFORMED)) return "malformed";
    if (status === 402 || says(OUT_OF_QUOTA)) return "quota";
    if (says(FILTERED) || (status === 403 && says(/moderat|flagged|guardrail|request blocked/i))) return "filter";
    if (status === 403 && says(/\brefusal\b/)) return "refusal";
    if (status === 401 || status === 403 || says(BAD_KEY)) return "key";
    if (status === 429) return says(/request too large/i) ? "overflow" : "transient";
    // Before max_tokens, which vLLM names when it is the prompt that leaves no room.
    if (status === 413 || says(OVERFLOW) || names(/max_new_tokens. must be/)) return "overflow";
    if (status < 500 && says(NEEDS_RESPONSES)) return "responses";
    // Before the statuses, since a llama.cpp without a tool template answers 500 and OpenRouter 404.
    if (status < 500 ? names(TOOLS) && !says(ABOUT_HISTORY) : says(NO_TOOL_TEMPLATE)) return "tools";
    if (status >= 500 || status === 408 || status === 409) return "transient";
    if (names(/max_completion_tokens/)) return "max_tokens";
    if (names(/temperature/i)) return "temperature";
    if (names(/reasoning[._ ]effort/i)) return "effort";
    if (status < 400 || status === 404 || status === 405 || says(/model_not_found/)) return "address";
    return "other";
  }

  /** Servers that cannot hold a reply to a schema say so in many ways, and some do not say what they object to. */
  get mayBeAboutSchema(): boolean {
    const { kind } = this;
    return kind === "other" || kind === "tools" || /response_format|json_schema|grammar/i.test(this.#withNames);
  }

  /** Whether it turns the request down for holding a field of this name. */
  objectsTo(field: string): boolean {
    const isNamed = this.#withNames.toLowerCase().split(/\W+/).includes(field.toLowerCase());
    return isNamed && [400, 422].includes(this.status) && UNWELCOME.test(this.#evidence);
  }

  /** How long the endpoint asks us to stay away; 0 if it does not say. */
  get retryAfterMs(): number {
    const after = this.headers.get("retry-after") ?? "";
    const readings = [
      Number.parseFloat(this.headers.get("retry-after-ms") ?? ""),
      /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    ];
    return readings.find((ms) => ms >= 0) ?? 0;
  }
}

const MALFORMED =
  /tool_use_failed|output_parse_failed|(error parsing|failed to parse) tool call|failed to parse input at pos|tokens remaining in message header|HarmonyError|malformed_function_call/i;
const OUT_OF_QUOTA =
  /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded|credit balance is too low|insufficient (balance|credits)/i;
const BAD_KEY = /api[ _]key[ _](not valid|invalid|expired)|(incorrect|invalid)[ _]api[ _]key/i;
const FILTERED =
  /content_filter|content_policy_violation|data_inspection_failed|violating our usage polic|content exists risk/i;
const OVERFLOW =
  /context[ _](length|size|window)|max(imum)?[ _]model[ _]len|(prompt|input) is too long|input token count.{0,40}exceeds|maximum prompt length/i;
const NEEDS_RESPONSES = /v1\/responses|Responses API|not a chat model/;
const TOOLS = /\btool(s|_choice)?\b|function[ _]?call/i;
const NO_TOOL_TEMPLATE = /tools param requires|(not support|unsupported).{0,20}\btools\b/i;
/** These mention tools, and are about an earlier turn. Going on in text would hide the fault. */
const ABOUT_HISTORY = /thought_signature|reasoning_content|tool_call_id|thinking block/i;
const UNWELCOME =
  /unsupported|not (supported|permitted|allowed)|extra_forbidden|unknown|unrecognized|must be verified/i;

const MOST_EVIDENCE_CHARS = 2000;
const QUOTED_NAME = ['"', "'", "`"].map((mark) => String.raw`(?<!\w)${mark}[\w./:[\]-]{0,80}${mark}(?!\w)`).join("|");
const QUOTED_NAMES = new RegExp(QUOTED_NAME, "g");
/** A gateway passes its provider's error on as JSON, or as Python prints it. */
const INNER_MESSAGE = /["'](?:message|msg)\\?["']: ?\\?["']/g;
const UP_TO_A_QUOTATION = new RegExp(
  String.raw`^(?:(?!\braw[=:]|\binput(?:_value)?["']?[=:]|model output:)(?:${QUOTED_NAME}|\w'(?=\w)|[^"'\x60]))*`,
  "i",
);

/**
 * Servers quote the request and the model's output in their errors. Whatever a quotation holds, it comes after the
 * server's own words, so all from the first on is left out.
 */
function ownWordsIn(message: unknown): string {
  const inner = typeof message === "string" ? undefined : Problems.safeParse(message).data;
  if (inner) return inner.map(({ loc, msg, type }) => `${loc.join(".")} ${type} ${ownWordsIn(msg)}`).join(" ");
  const text = textOf(message).slice(0, MOST_EVIDENCE_CHARS).replace(INNER_MESSAGE, " ");
  return UP_TO_A_QUOTATION.exec(text)?.[0] ?? "";
}

const Status = z.coerce.number().int().min(400).max(599);

/** Pydantic's list, without the input that each entry quotes. */
const Problem = z.object({ loc: z.array(z.unknown()), msg: z.string(), type: z.string().catch("") });
const Problems = z.union([z.array(Problem), z.object({ detail: z.array(Problem) }).transform(({ detail }) => detail)]);

const unknown = z.unknown().optional();
const Fields = z.object({
  message: unknown,
  detail: unknown,
  code: unknown,
  type: unknown,
  param: unknown,
  metadata: z.object({ raw: unknown, flagged_input: unknown, error_type: unknown }).optional().catch(undefined),
});
type Fields = z.infer<typeof Fields>;

/** OpenAI nests the fields under `error`, older vLLM does not, Hugging Face has only a string, and Gemini a list. */
const ErrorBody: z.ZodType<Fields> = z.union([
  z.object({ error: Fields }).transform(({ error }) => error),
  z.object({ error: z.string(), message: z.string().optional() }).transform((body) => ({
    message: body.message ?? body.error,
  })),
  Fields,
]);

const errorIn = (body: unknown): Fields | undefined => ErrorBody.safeParse(Array.isArray(body) ? body[0] : body).data;

/** The endpoint's own, and then that of the provider behind it, which OpenRouter puts in `metadata.raw`. */
function errorsIn(body: unknown): Fields[] {
  const outer = errorIn(body);
  const raw = outer?.metadata?.raw;
  const inner =
    raw === undefined ? undefined : (errorIn(typeof raw === "string" ? parseJson(raw) : raw) ?? { message: raw });
  return [outer, inner].filter((error) => error !== undefined);
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
}
