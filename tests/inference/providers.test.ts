// Each endpoint here refuses as the provider that it is named after does.
import { describe, expect, test } from "vitest";
import { Recorder } from "../../src/eval/recorder.ts";
import { transcriptOf } from "../../src/eval/report/html/transcript.ts";
import { playEpisode } from "../../src/inference/loop.ts";
import { ChatModel } from "../../src/inference/model.ts";
import { ModelAgent } from "../../src/inference/model-agent.ts";
import { Refusal } from "../../src/inference/refusal.ts";
import { extraBodyIn, type ModelSettings } from "../../src/inference/settings.ts";
import { runOf } from "../eval/runs.ts";
import { type Answer, calls, completes, refuses, responds, says, startEndpoint } from "../support/endpoint.ts";
import { episodeOf } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";
import { toyTask } from "../support/toy-task.ts";

const { gym } = useMachines();
const REPAIR = "touch /srv/{a,b,c}";
const SOLVED = { score: 1, error: null, end_reason: "submitted" };

async function play(script: Answer[], settings: Partial<ModelSettings> = {}) {
  const endpoint = await startEndpoint(...script);
  const chosen = { ...endpoint.settings, retries: 2, ...settings };
  const recorder = new Recorder(new ModelAgent(chosen, new ChatModel(chosen, 1)));
  const result = await playEpisode(episodeOf(gym().sandbox, [toyTask()]), recorder.agent, {}, recorder);
  return { result, recorder, requests: endpoint.requests, bodies: endpoint.requests.map(({ body }) => body) };
}

const callOf = (id: string, command: string, more = {}) => {
  return { id, type: "function", function: { name: "bash", arguments: JSON.stringify({ command }, null, 1) }, ...more };
};

/** Gives these turns in order, and refuses a history in which `isKept` finds an earlier one spoilt. */
function demanding(turns: Record<string, unknown>[], isKept: (sent, turn) => boolean, message: string): Answer {
  return (response, request) => {
    const sent = request.body.messages.filter(({ role }) => role === "assistant");
    const turn = turns[sent.length];
    const answer = turn ? completes(turn, "tool_calls") : calls("submit");
    return (sent.every((one, at) => isKept(one, turns[at])) ? answer : refuses(400, { message }))(response, request);
  };
}

describe("an assistant's turn goes back as it came", () => {
  const signature = { extra_content: { google: { thought_signature: "c2ln" } } };
  const turnsWith = (fields: object, ofCall = {}, commands = ["true", REPAIR]) =>
    commands.map((command, at) => ({ content: "Look.", tool_calls: [callOf(`c${at}`, command, ofCall)], ...fields }));
  const isSame = (sent, turn) =>
    JSON.stringify(sent, Object.keys(turn).concat(DEEP_KEYS)) ===
    JSON.stringify(turn, Object.keys(turn).concat(DEEP_KEYS));
  const DEEP_KEYS = "id type function name arguments extra_content google thought_signature data".split(" ");

  test.each([
    ["DeepSeek's reasoning", { reasoning_content: "Hm." }, {}],
    ["OpenRouter's details", { reasoning_details: [{ type: "reasoning.encrypted", data: "c2Vh" }] }, {}],
    ["Gemini's signature", {}, signature],
    ["reasoning in the content", { content: "<think>Hm.</think>Look." }, {}],
    ["a field that nobody knows", { novelty: "x" }, {}],
  ])("with %s", async (_, fields, ofCall) => {
    const { result } = await play([demanding(turnsWith(fields, ofCall), isSame, "It must be passed back.")]);
    expect(result).toMatchObject({ ...SOLVED, agent_config: { reply_format: "tools" } });
  });

  test("one that is shortened keeps its signature, and some of its reasoning", async () => {
    const long = `true ${"x".repeat(3000)}`;
    const turns = turnsWith({ reasoning_content: "Hm. ".repeat(999) }, signature, [long, long, REPAIR]);
    const isKept = (sent) => sent.reasoning_content && sent.tool_calls[0].extra_content;
    const { result, bodies } = await play([demanding(turns, isKept, "Missing.")], { historyChars: 6000 });
    expect(result).toMatchObject(SOLVED);
    expect(JSON.stringify(bodies.at(-1)?.messages).length).toBeLessThan(6500);
  });

  test.each([
    [
      "Groq",
      refuses(400, {
        message:
          "'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property 'reasoning' is unsupported)]",
      }),
    ],
    [
      "Mistral",
      responds(422, {
        detail: [
          {
            type: "extra_forbidden",
            loc: ["body", "messages", 2, "reasoning"],
            msg: "Extra inputs are not permitted",
            input: "insufficient_quota",
          },
        ],
      }),
    ],
  ])("less a field that %s will not take back", async (_, refusal) => {
    const [first, second] = turnsWith({ reasoning: "Hm.", novelty: "x" });
    const { result, bodies } = await play([completes(first), refusal, completes(second), calls("submit")]);
    expect(result).toMatchObject(SOLVED);
    expect(
      bodies.slice(1).map(({ messages }) => ["reasoning", "novelty"].filter((field) => field in messages[2])),
    ).toEqual([["reasoning", "novelty"], ["novelty"], ["novelty"]]);
  });

  test("and its reasoning is in the trajectory and the report, as text", async () => {
    const { recorder } = await play([
      completes({ content: "Hm", reasoning_content: "<b>first</b>" }),
      says(`<think>second</think>\`\`\`bash\n${REPAIR}\n\`\`\``),
      calls("submit"),
    ]);
    const { run, results } = runOf("m", [{ task: "a", score: 1 }]);
    const trajectory = recorder.finish(run, results[0]);
    expect(trajectory.steps.flatMap(({ reasoning_content }) => reasoning_content ?? [])).toEqual([
      "<b>first</b>",
      "second",
    ]);
    expect(JSON.stringify(transcriptOf(trajectory))).toMatch(/Reasoning.*first&(lt|#60);\/b.*Reasoning.*second/);
  });
});

describe("the Responses API", () => {
  const thought = {
    type: "reasoning",
    id: "rs_1",
    encrypted_content: "c2Vh",
    summary: [{ type: "summary_text", text: "Hm." }],
  };
  const call = (name: string, values: object) => {
    return {
      type: "function_call",
      id: `fc_${name}`,
      call_id: `call_${name}`,
      name,
      arguments: JSON.stringify(values),
    };
  };
  const gives = (output: object[], more = {}) =>
    responds(200, { status: "completed", error: null, output, usage: { input_tokens: 7, output_tokens: 3 }, ...more });
  const repair = [thought, call("bash", { command: REPAIR })];
  const submit = gives([call("submit", {})]);

  test.each([
    refuses(400, {
      param: "reasoning_effort",
      message:
        "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. Please use /v1/responses instead.",
    }),
    refuses(404, {
      param: "model",
      message: "This model is only supported in v1/responses and not in v1/chat/completions.",
    }),
  ])("is chosen when the endpoint asks for it, and gets its items back (%#)", async (refusal) => {
    const settings = { reasoningEffort: "high", maxTokens: 900, extraBody: { service_tier: "flex" } };
    const { result, requests, bodies } = await play([refusal, gives(repair), submit], settings);
    expect(result).toMatchObject({
      ...SOLVED,
      usage: { prompt_tokens: 14, completion_tokens: 6 },
      agent_config: { model_api: "responses", reasoning_effort: "high", reply_format: "tools" },
      transcript: [{ reasoning: "Hm." }, {}],
    });
    expect(requests.map(({ url }) => url)).toEqual(["/v1/chat/completions", "/v1/responses", "/v1/responses"]);
    expect(bodies[0]).toMatchObject({ reasoning_effort: "high", service_tier: "flex" });
    expect(bodies[2]).toMatchObject({
      store: false,
      reasoning: { effort: "high" },
      max_output_tokens: 900,
      service_tier: "flex",
      tools: [{ type: "function", name: "bash" }, { name: "submit" }],
      input: [{ role: "system" }, { role: "user" }, ...repair, { type: "function_call_output", call_id: "call_bash" }],
    });
  });

  test("goes on without summaries for an organisation that may have none", async () => {
    const message = "Your organization must be verified to generate reasoning summaries.";
    const refusal = refuses(400, { message, param: "reasoning.summary" });
    const { result, bodies } = await play([refusal, gives(repair), submit], { modelApi: "responses" });
    expect(result).toMatchObject(SOLVED);
    expect(bodies.map(({ reasoning }) => reasoning)).toEqual([{ summary: "auto" }, undefined, undefined]);
  });

  test.each([
    [
      "a refusal",
      gives([{ type: "message", content: [{ type: "refusal", refusal: "No." }] }]),
      { error: { code: "REFUSED" } },
    ],
    [
      "a filter",
      gives([], { status: "incomplete", incomplete_details: { reason: "content_filter" } }),
      { error: { code: "FILTERED" } },
    ],
    [
      "a failure",
      gives([], { status: "failed", error: { code: "server_error", message: "Oops" } }),
      { error: { code: "UNAVAILABLE" } },
    ],
    [
      "the token limit",
      gives(repair, { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }),
      { score: 0, end_reason: "gave_up" },
    ],
  ])("tells %s", async (_, answer, expected) => {
    expect((await play([answer], { modelApi: "responses" })).result).toMatchObject(expected);
  });
});

describe("whose failure it was", () => {
  test.each([
    ["DeepSeek's outage", completes({ content: "" }, "insufficient_system_resource"), "UNAVAILABLE", 3],
    [
      "half a reply in that outage",
      completes({ content: "```bash\nid\n```" }, "insufficient_system_resource"),
      "UNAVAILABLE",
      3,
    ],
    ["an unknown reason for an empty reply", completes({ content: null }, "who_knows"), "UNAVAILABLE", 3],
    ["a filter's finish reason", completes({ content: "" }, "content_filter"), "FILTERED", 1],
    ["a refusal", completes({ content: null, refusal: "I cannot help." }), "REFUSED", 1],
    ["OpenRouter's moderation", refuses(403, { metadata: { reasons: ["x"], flagged_input: "rm" } }), "FILTERED", 1],
    ["Azure's filter", refuses(400, { code: "content_filter" }), "FILTERED", 1],
  ])("%s has no score, and the run goes on", async (_, answer, code, count) => {
    const { result, requests } = await play([answer]);
    expect(result).toMatchObject({ score: null, steps: 0, error: { code, fatal: false } });
    expect(requests).toHaveLength(count);
  });

  test.each([
    [
      "Ollama",
      responds(500, { error: "error parsing tool call: raw='grep required /etc/pam.d/su', err=invalid character" }),
    ],
    [
      "Groq",
      refuses(400, {
        code: "tool_use_failed",
        message: "Failed to call a function.",
        failed_generation: "context length",
      }),
    ],
    ["vLLM", refuses(500, { message: 'unexpected tokens remaining in message header: Some("to=functions.bash")' })],
    ["llama.cpp", refuses(500, { message: "Failed to parse input at pos 9: insufficient_quota" })],
    ["Gemini", completes({}, "function_call_filter: MALFORMED_FUNCTION_CALL")],
  ])("a call that %s cannot parse is an unusable reply, and three are giving up", async (_, answer) => {
    const { result, bodies } = await play([answer, calls("touch /srv/a"), answer]);
    expect(result).toMatchObject({ score: 0.25, end_reason: "gave_up", usage: { format_errors: 4 } });
    expect(bodies.map(({ tools }) => tools?.length)).toEqual([2, 2, 2, 2, 2]);
    expect(bodies[1].messages.at(-1)?.content).toContain("malformed");
  });

  const kindOf = (status: number, body: unknown) => new Refusal(status, body, new Headers()).kind;
  const tooLong = { error: { message: "prompt is too long: 201000 tokens" } };

  test.each([
    [400, { error: { message: "Provider returned error", metadata: { raw: JSON.stringify(tooLong) } } }, "overflow"],
    [
      400,
      { error: { message: `litellm.BadRequestError: AnthropicException - ${JSON.stringify(tooLong)}` } },
      "overflow",
    ],
    [
      400,
      [{ error: { message: "The input token count (1200000) exceeds the maximum number of tokens allowed" } }],
      "overflow",
    ],
    [200, { error: { code: 402, message: "Add more." } }, "quota"],
    [400, { error: { message: "Your credit balance is too low to access the API." } }, "quota"],
    [400, [{ error: { message: "API key not valid. Please pass a valid API key." } }], "key"],
    [403, { error: { message: "Your key may not use this model." } }, "key"],
    [400, { error: { message: "Function call is missing a thought_signature in functionCall parts." } }, "other"],
    [400, { error: { message: "Unsupported value: 'reasoning_effort' does not support 'none'" } }, "effort"],
  ])("%i with %j is about %s", (status, body, kind) => expect(kindOf(status, body)).toBe(kind));

  test.each([
    "grep required /etc/pam.d/su # tools",
    "insufficient_quota",
    "x' API key not valid '",
    'x" context length "message": "context length',
    "content_filter, use /v1/responses",
    "error parsing tool call",
  ])("an error that quotes `%s` is classed as if it quoted nothing", (said) => {
    for (const [status, kind] of [
      [500, "transient"],
      [400, "other"],
    ] as const) {
      for (const message of [
        `Cannot render ${JSON.stringify(said)}`,
        `Cannot render '${said.replaceAll("'", "\\'")}'`,
        `Broken. raw=${said}`,
        `Bad, input_value=${said}`,
      ])
        expect([message, kindOf(status, { error: { message } })]).toEqual([message, kind]);
      expect(kindOf(status, { detail: [{ loc: ["body"], msg: "Bad", input: said }] })).toBe(kind);
    }
  });
});

test.each([
  ["top_p=1", "must be a JSON object"],
  ["[]", "must be a JSON object"],
  ['{"stream": true}', 'cannot set "stream"'],
])("--extra-body %s is refused", (text, message) => expect(() => extraBodyIn(text, "--extra-body")).toThrow(message));
