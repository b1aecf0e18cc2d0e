import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MOST_BODY_BYTES } from "../../src/client/http.ts";
import { ChatModel } from "../../src/inference/model.ts";
import { ModelError } from "../../src/inference/model-error.ts";
import type { Question } from "../../src/inference/question.ts";
import { Refusal } from "../../src/inference/refusal.ts";
import type { ModelSettings } from "../../src/inference/settings.ts";
import { type Answer, completes, deadUrl, refuses, responds, says, startEndpoint } from "../support/endpoint.ts";

const QUESTION: Question = { messages: [{ role: "user", content: "Hello" }] };

async function modelBehind(script: Answer[], settings: Partial<ModelSettings> = {}) {
  const endpoint = await startEndpoint(...script);
  const model = new ChatModel({ ...endpoint.settings, retries: 3, ...settings }, 1);
  return { ...endpoint, model, ask: () => model.ask(QUESTION) };
}

async function failure(asking: Promise<unknown>): Promise<ModelError> {
  const error = await asking.catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(ModelError);
  return error as ModelError;
}

describe("a passing failure is retried", () => {
  test.each<[string, Answer]>([
    ["rate_limit_exceeded", refuses(429, { code: "rate_limit_exceeded" })],
    ["slow_down", refuses(429, { code: "slow_down" })],
    ["408", responds(408, "")],
    ["a proxy's HTML", responds(502, "<html>Bad Gateway</html>")],
    ["a dropped connection", (response) => response.destroy()],
    ["half a body", (response) => response.writeHead(200).write('{"choices', () => response.destroy())],
    ["an error with status 200", refuses(200, { message: "Provider returned error" })],
    ["no choices", responds(200, { choices: [] })],
    ["a reply that its provider broke off", completes({ content: "" }, "error")],
    ["a body over the limit", says("x".repeat(MOST_BODY_BYTES))],
  ])("%s", async (_, failing) => {
    const { ask, requests } = await modelBehind([failing, says("fine")]);
    expect((await ask()).content).toBe("fine");
    expect(requests).toHaveLength(2);
  });

  test("three retries send four requests, since the SDK adds none", async () => {
    const { model, requests } = await modelBehind([refuses(503, { message: "Overloaded" })]);
    const notices: string[] = [];
    const error = await failure(model.ask(QUESTION, (text) => notices.push(text)));
    expect(error).toMatchObject({
      code: "UNAVAILABLE",
      fatal: false,
      message: expect.stringContaining("503: Overloaded"),
    });
    expect(requests).toHaveLength(4);
    expect(notices).toHaveLength(3);
  });

  test.each<[string, Answer]>([
    ["headers", () => {}],
    ["body", (response) => response.writeHead(200).write("{")],
  ])("the time limit covers an endpoint that never sends its %s", async (_, hanging) => {
    const { ask } = await modelBehind([hanging], { timeoutS: 0.2, retries: 0 });
    expect(await failure(ask())).toMatchObject({ code: "UNAVAILABLE", message: expect.stringContaining("timed out") });
  });
});

describe("Retry-After", () => {
  test("no retry comes before the time asked for", async () => {
    let opensAt = Number.POSITIVE_INFINITY;
    const limited = refuses(429, { code: "rate_limit_exceeded" }, { "retry-after": "1" });
    const { ask, requests } = await modelBehind([
      (...exchange) => {
        opensAt = Math.min(opensAt, performance.now() + 990);
        return (performance.now() < opensAt ? limited : says("fine"))(...exchange);
      },
    ]);
    await ask();
    expect(requests).toHaveLength(2);
  });

  test.each([
    [{ "retry-after": "2.5" }, 2500],
    [{ "retry-after": "9", "retry-after-ms": "40" }, 40],
    [{ "retry-after": "Thu, 01 Jan 2026 00:00:30 GMT" }, 30_000],
    [{ "retry-after": "Wed, 31 Dec 2025 00:00:00 GMT" }, 0],
    [{ "retry-after": "soon" }, 0],
    [{}, 0],
  ])("%j is %d ms", (headers, ms) => {
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.UTC(2026, 0, 1));
    onTestFinished(() => now.mockRestore());
    expect(new Refusal(429, {}, new Headers(headers)).retryAfterMs).toBe(ms);
  });

  test("a wait of a day stops the run instead", async () => {
    const { ask, requests } = await modelBehind([refuses(429, {}, { "retry-after": "86400" })]);
    expect(await failure(ask())).toMatchObject({ fatal: true, message: expect.stringContaining("86400 s") });
    expect(requests).toHaveLength(1);
  });
});

describe("a lasting failure is named and not retried", () => {
  const quotaCodes = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
  ];
  const vllmNoRoom = "'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is 8";

  test.each<[string, string, boolean, Answer]>([
    ...quotaCodes.map((code): [string, string, boolean, Answer] => [
      code,
      "OUT_OF_QUOTA",
      true,
      refuses(429, { code }),
    ]),
    ["quota by type alone", "OUT_OF_QUOTA", true, refuses(429, { type: "insufficient_quota", code: "new_word" })],
    ["Hugging Face's 402", "OUT_OF_QUOTA", true, responds(402, { error: "Your credits are used up" })],
    ["a wrong key", "UNAUTHORIZED", true, refuses(401, { code: "invalid_api_key" })],
    ["an unknown model", "BAD_SETTING", true, refuses(404, { code: "model_not_found" })],
    ["a wrong path", "BAD_SETTING", true, responds(404, { detail: "Not Found" })],
    ["a redirect", "BAD_SETTING", true, responds(307, "", { location: "/elsewhere" })],
    ["OpenAI's overflow", "CONTEXT_OVERFLOW", false, refuses(400, { code: "context_length_exceeded" })],
    ["vLLM's overflow", "CONTEXT_OVERFLOW", false, responds(400, { object: "error", message: vllmNoRoom, code: 400 })],
    ["vLLM's other overflow", "CONTEXT_OVERFLOW", false, refuses(400, { message: "over the maximum model length" })],
    ["llama.cpp's overflow", "CONTEXT_OVERFLOW", false, refuses(400, { type: "exceed_context_size_error", n_ctx: 8 })],
    ["Ollama without tools", "TOOLS_REFUSED", false, refuses(400, { message: "gemma does not support tools" })],
    ["vLLM without tools", "TOOLS_REFUSED", false, responds(400, { message: '"auto" tool choice requires a flag' })],
    ["llama.cpp without tools", "TOOLS_REFUSED", false, refuses(500, { message: "tools param requires --jinja flag" })],
    ["anything else", "REJECTED", false, responds(400, [{ error: { message: "Flagged by a filter" } }])],
  ])("%s is %s", async (_, code, fatal, answer) => {
    const { ask, requests } = await modelBehind([answer]);
    expect(await failure(ask())).toMatchObject({ code, fatal });
    expect(requests).toHaveLength(1);
  });

  test("an endpoint that was never there", async () => {
    const { ask } = await modelBehind([], { baseUrl: await deadUrl() });
    expect(await failure(ask())).toMatchObject({ code: "UNREACHABLE", message: expect.stringMatching(/ECONNREFUSED/) });
  });
});

describe("reasoning models", () => {
  test("max_tokens becomes max_completion_tokens, and stays so", async () => {
    const message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    const { ask, requests } = await modelBehind([refuses(400, { message }), says("fine")], { maxTokens: 700 });
    await ask();
    await ask();
    expect(requests.map(({ body }) => [body.max_tokens, body.max_completion_tokens])).toEqual([
      [700, undefined],
      [undefined, 700],
      [undefined, 700],
    ]);
  });

  test.each([
    [400, "Unknown field."],
    [500, "Failed to parse the grammar."],
  ])("a reply's schema is dropped for good if it is refused with %i", async (status, message) => {
    const { model, requests } = await modelBehind([refuses(status, { message }), says("fine")]);
    const question = { ...QUESTION, schema: { type: "object" } };
    await model.ask(question);
    await model.ask(question);
    const sent = { type: "json_schema", json_schema: { schema: question.schema } };
    expect(requests.map(({ body }) => body.response_format)).toMatchObject([sent, undefined, undefined]);
  });

  test("settings that the user left out are not sent", async () => {
    const { ask, requests } = await modelBehind([says("fine")]);
    await ask();
    expect(requests[0]?.body).toEqual({ model: "scripted", ...QUESTION });
  });

  test("a temperature that the user set is sent, and its refusal names the setting", async () => {
    const refusal = refuses(400, { param: "temperature", code: "unsupported_value" });
    const { ask, requests } = await modelBehind([refusal], { temperature: 0 });
    expect(await failure(ask())).toMatchObject({ fatal: true, message: expect.stringContaining("TEMPERATURE") });
    expect(requests.map(({ body }) => body.temperature)).toEqual([0]);
  });

  test("content in parts keeps only the text", async () => {
    const content = [
      { type: "thinking", text: "hidden" },
      { type: "text", text: "shown" },
    ];
    const { ask } = await modelBehind([completes({ content })]);
    expect((await ask()).content).toBe("shown");
  });
});

test("a model may take longer than fetch waits for headers", async () => {
  // Shortens fetch's 300 s through the dispatcher that Node creates with the first Response.
  await new Response("").text();
  const dispatchers = globalThis as unknown as Record<symbol, object>;
  const slot = Symbol.for("undici.globalDispatcher.1");
  const usual = dispatchers[slot] as object;
  dispatchers[slot] = Reflect.construct(usual.constructor, [{ headersTimeout: 100 }]);
  onTestFinished(() => {
    dispatchers[slot] = usual;
  });

  const silent = await startEndpoint(() => {});
  let fetchGaveUp: unknown;
  const outlastsFetch: Answer = async (...exchange) => {
    fetchGaveUp = await fetch(silent.url, { method: "POST", body: "{}" }).catch((error: unknown) => error);
    says("slow")(...exchange);
  };
  const { ask } = await modelBehind([outlastsFetch], { retries: 0 });
  expect((await ask()).content).toBe("slow");
  expect(fetchGaveUp).toMatchObject({ cause: { code: "UND_ERR_HEADERS_TIMEOUT" } });
});

describe("keys", () => {
  test("one that the endpoint quotes back is hidden, in notices too", async () => {
    const apiKey = "sk-very-secret";
    const quoting = (status: number) => refuses(status, { message: `Trouble with ${apiKey}` });
    const { model, requests } = await modelBehind([quoting(500), quoting(401)], { apiKey });
    const shown: string[] = [];
    shown.push((await failure(model.ask(QUESTION, (text) => shown.push(text)))).message);
    expect(requests[0]?.headers.authorization).toBe(`Bearer ${apiKey}`);
    expect(shown).toEqual([expect.stringContaining("with [key]"), expect.stringContaining("with [key]")]);
  });

  test("the SDK takes none from the environment", async () => {
    for (const name of ["OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"]) vi.stubEnv(name, "ambient");
    onTestFinished(() => {
      vi.unstubAllEnvs();
    });
    const { ask, requests } = await modelBehind([says("fine")]);
    await ask();
    expect(JSON.stringify(requests[0]?.headers)).not.toMatch(/ambient|authorization/);
  });
});

test("a base URL keeps its query", async () => {
  const { url, settings, requests } = await startEndpoint(says("fine"));
  await new ChatModel({ ...settings, baseUrl: `${url}?api-version=1` }).ask(QUESTION);
  expect(requests[0]?.url).toBe("/v1/chat/completions?api-version=1");
});
