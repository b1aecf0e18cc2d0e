// The Responses API, with nothing stored at the provider: each request carries the whole history.
import type {
  ResponseCreateParamsNonStreaming as Request,
  ResponseInputItem,
} from "openai/resources/responses/responses";
import { z } from "zod";
import type { Message, Question } from "./question.ts";
import { type Reading, Tokens } from "./reply.ts";
import type { ModelSettings } from "./settings.ts";

/** The field of an assistant's message that holds the items it came as. */
export const ITEMS = "response_items";

/** What is asked for if the endpoint allows it: a summary of the reasoning, and the reasoning itself, sealed. */
export type Wish = "summary" | "encrypted";

export function responseRequest(
  { messages, tools, schema }: Question,
  { model, temperature, maxTokens, reasoningEffort }: ModelSettings,
  refused: ReadonlySet<string>,
): Request {
  const wants = (wish: Wish): boolean => !refused.has(wish);
  const reasoning = { effort: reasoningEffort, summary: wants("summary") ? "auto" : undefined };
  return {
    model,
    input: messages.flatMap(itemsOf),
    // A strict tool can have no optional argument.
    tools: tools?.map(({ parameters = null, ...tool }) => ({ ...tool, type: "function", parameters, strict: false })),
    text: schema && { format: { type: "json_schema", name: "reply", schema, strict: true } },
    temperature,
    max_output_tokens: maxTokens,
    reasoning: reasoning.effort || reasoning.summary ? (reasoning as Request["reasoning"]) : undefined,
    include: wants("encrypted") ? ["reasoning.encrypted_content"] : undefined,
    store: false,
  };
}

function itemsOf(message: Message): ResponseInputItem[] {
  if (ITEMS in message) return message[ITEMS] as ResponseInputItem[];
  const content = typeof message.content === "string" ? message.content : "";
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.tool_call_id, output: content }];
  if (message.role !== "assistant") return [{ role: message.role === "system" ? "system" : "user", content }];
  const calls = (message.tool_calls ?? []).flatMap((call): ResponseInputItem[] =>
    call.type === "function"
      ? [{ type: "function_call", call_id: call.id, name: call.function.name, arguments: call.function.arguments }]
      : [],
  );
  return content ? [{ role: "assistant", content }, ...calls] : calls;
}

const text = z.string().catch("");
const Parts = z.array(z.object({ text, refusal: text })).catch([]);
const Item = z.object({ type: text, content: Parts, summary: Parts, call_id: text, name: text, arguments: text });

const Body = z.object({
  output: z.array(z.looseObject({})),
  status: text,
  error: z.unknown().optional(),
  incomplete_details: z.object({ reason: text }).nullish(),
  usage: z.object({ input_tokens: Tokens, output_tokens: Tokens }).nullish(),
});

/** Undefined if it is no response. */
export function readResponse(body: unknown): Reading | undefined {
  const response = Body.safeParse(body).data;
  if (!response) return undefined;
  const { output, status, error, usage } = response;
  const reason = response.incomplete_details?.reason;
  const items = output.map((item) => Item.parse(item));
  const ofType = (wanted: string) => items.filter(({ type }) => type === wanted);
  const parts = ofType("message").flatMap(({ content }) => content);
  const refusal = parts.map(({ refusal }) => refusal).join("");
  if (error) return { failure: { error } };
  if (refusal) return { declined: "refusal", words: refusal };
  if (reason === "content_filter") return { declined: "filter", words: reason };
  const cutOff = reason === "max_output_tokens";
  if (status !== "completed" && !cutOff)
    return { failure: `its reply broke off, with the status ${status || "missing"}` };

  const content = parts.map(({ text }) => text).join("\n");
  const toolCalls = ofType("function_call").map(({ call_id, name, arguments: given }) => {
    return { id: call_id || undefined, name, arguments: given };
  });
  const thoughts = ofType("reasoning").flatMap(({ content, summary }) => (content.length > 0 ? content : summary));
  return {
    reply: {
      content,
      toolCalls,
      reasoning: thoughts.map(({ text }) => text).join("\n\n"),
      turn: { content, [ITEMS]: output },
      cutOff,
      promptTokens: usage?.input_tokens ?? 0,
      completionTokens: usage?.output_tokens ?? 0,
    },
  };
}
