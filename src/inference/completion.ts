// The Chat Completions API, read as loosely as compatible servers write it.
import type { ChatCompletionCreateParamsNonStreaming as Request } from "openai/resources/chat/completions";
import { z } from "zod";
import type { Question } from "./question.ts";
import { MALFORMED, type Reading, type Reply, Tokens } from "./reply.ts";
import type { ModelSettings } from "./settings.ts";

export function completionRequest({ messages, tools, schema }: Question, settings: ModelSettings): Request {
  // What the user left out stays undefined and is not sent: reasoning models refuse even a null.
  return {
    model: settings.model,
    messages,
    tools: tools?.map((tool) => ({ type: "function", function: tool })),
    response_format: schema && { type: "json_schema", json_schema: { name: "reply", schema, strict: true } },
    temperature: settings.temperature,
    reasoning_effort: settings.reasoningEffort as Request["reasoning_effort"],
  };
}

const text = z.string().catch("");
const Piece = z.object({ type: text, text });
const Part = Piece.extend({ thinking: z.union([z.array(Piece), text]) });

const Call = z
  .object({
    id: z.string().nullish(),
    function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).optional(),
  })
  .transform(({ id, function: call }) => ({ id: id || undefined, name: call?.name ?? "", arguments: call?.arguments }));

const Message = z.object({
  content: z.union([z.string().transform((text) => [{ type: "text", text, thinking: "" }]), z.array(Part)]).nullish(),
  tool_calls: z.array(Call).nullish(),
  refusal: text,
  reasoning: text,
  reasoning_content: text,
  reasoning_details: z.array(z.object({ text, summary: text })).catch([]),
});

const Body = z.object({
  choices: z.tuple(
    [
      z.object({
        message: z.looseObject({}).nullish(),
        finish_reason: text,
        native_finish_reason: text,
        error: z.unknown().optional(),
      }),
    ],
    z.unknown(),
  ),
  usage: z.object({ prompt_tokens: Tokens, completion_tokens: Tokens }).nullish(),
});

/** Finish reasons, as providers spell them. */
const ENDINGS = {
  whole: /^(stop|tool_calls|function_call|eos|eos_token|end_turn|stop_sequence|tool_use)$/i,
  cutOff: /^(length|max_tokens|model_length)$/i,
  malformed: /malformed_function_call|unexpected_tool_call/i,
  filtered: /^(content_filter|safety|recitation|prohibited_content|blocklist|spii|sensitive)\b/i,
  brokenOff: /^(error|abort|insufficient_system_resource|network_error)$/i,
};

/** Undefined if it is no chat completion. */
export function readCompletion(body: unknown): Reading | undefined {
  const { choices: [choice] = [], usage } = Body.safeParse(body).data ?? {};
  const message = Message.safeParse(choice?.message ?? {}).data;
  if (!choice || !message) return undefined;
  const { finish_reason: reason, native_finish_reason: nativeReason } = choice;
  const used = { promptTokens: usage?.prompt_tokens ?? 0, completionTokens: usage?.completion_tokens ?? 0 };
  if (ENDINGS.malformed.test(`${reason} ${nativeReason}`)) return { reply: { ...MALFORMED, ...used } };
  if (choice.error) return { failure: { error: choice.error } };
  if (message.refusal || [reason, nativeReason].includes("refusal"))
    return { declined: "refusal", words: message.refusal };
  if (ENDINGS.filtered.test(reason)) return { declined: "filter", words: reason };

  const parts = message.content ?? [];
  const reply: Reply = {
    content: parts.map(({ type, text }) => (type === "text" ? text : "")).join(""),
    toolCalls: message.tool_calls ?? [],
    reasoning: reasoningIn(message),
    turn: choice.message ?? undefined,
    cutOff: ENDINGS.cutOff.test(reason),
    ...used,
  };
  // Only a reason that we know can lay an empty reply at the model's door.
  const isEmpty = reply.content.trim() === "" && reply.toolCalls.length === 0;
  const isUnexplained = isEmpty && !reply.cutOff && !ENDINGS.whole.test(reason);
  return isUnexplained || ENDINGS.brokenOff.test(reason)
    ? { failure: `its reply broke off, with the finish reason ${reason || "missing"}` }
    : { reply };
}

/** Servers that fill several of these fields put the same text in each. */
function reasoningIn({ content, reasoning, reasoning_content, reasoning_details }: z.infer<typeof Message>): string {
  const thoughts = (content ?? [])
    .filter(({ type }) => type === "thinking")
    .map(
      ({ text, thinking }) =>
        text || (typeof thinking === "string" ? thinking : thinking.map(({ text }) => text).join("")),
    );
  const details = reasoning_details.map(({ text, summary }) => text || summary);
  return reasoning_content || reasoning || [...details, ...thoughts].filter(Boolean).join("\n\n");
}
