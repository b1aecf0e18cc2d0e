import { z } from "zod";

/** An endpoint's error reply, in one shape whichever server wrote it. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  /** The message with the reply's code, type and param: servers disagree on which of them names the cause. */
  readonly #evidence: string;

  constructor(
    readonly status: number,
    body: unknown,
    readonly headers: Headers,
  ) {
    const { message, detail, code, type, param } = errorIn(body);
    super(textOf(message ?? detail ?? body) || "(no message)");
    this.#evidence = [this.message, code, type, param].map(textOf).join(" ");
  }

  get kind(): RefusalKind {
    const says = (pattern: RegExp) => pattern.test(this.#evidence);
    if (this.status === 402 || says(OUT_OF_QUOTA)) return "quota";
    if (this.status === 401 || this.status === 403) return "key";
    if (this.status === 429) return says(/request too large/i) ? "overflow" : "transient";
    // Before max_tokens, which vLLM names when it is the prompt that leaves no room.
    if (this.status === 413 || says(OVERFLOW)) return "overflow";
    // Before the statuses, since a llama.cpp without a tool template answers 500 and OpenRouter 404.
    if (says(TOOLS) && (this.status < 500 || says(/support|require/i))) return "tools";
    if (this.status >= 500 || this.status === 408 || this.status === 409) return "transient";
    if (says(/max_completion_tokens/)) return "max_tokens";
    if (says(/temperature/i)) return "temperature";
    if (this.status < 400 || this.status === 404 || this.status === 405 || says(/model_not_found/)) return "address";
    return "other";
  }

  /** Servers that cannot hold a reply to a schema say so in many ways, and some do not say what they object to. */
  get mayBeAboutSchema(): boolean {
    return (
      this.kind === "other" || this.kind === "tools" || /response_format|json_schema|grammar/i.test(this.#evidence)
    );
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

export type RefusalKind =
  "transient" | "quota" | "key" | "address" | "overflow" | "tools" | "max_tokens" | "temperature" | "other";

const OUT_OF_QUOTA = /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded/;
const OVERFLOW =
  /context[ _](length|size|window)|max(imum)?[ _]model[ _]len|(prompt|input) is too long|max_new_tokens. must be/i;
const TOOLS = /\btool(s|_choice|_use_failed)?\b|function[ _]?call/i;

const Fields = z
  .object({ message: z.unknown(), detail: z.unknown(), code: z.unknown(), type: z.unknown(), param: z.unknown() })
  .partial();

/** OpenAI nests the fields under `error`, older vLLM does not, Hugging Face has only a string, and Gemini a list. */
const ErrorBody = z.union([
  z.object({ error: Fields }).transform(({ error }) => error),
  z.object({ error: z.string(), message: z.string().optional() }).transform((body) => ({
    message: body.message ?? body.error,
  })),
  Fields,
]);

function errorIn(body: unknown): z.infer<typeof Fields> {
  return ErrorBody.safeParse(Array.isArray(body) ? body[0] : body).data ?? {};
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
}
