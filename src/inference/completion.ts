import { z } from "zod";

export interface ToolCall {
  readonly id?: string;
  readonly name: string;
  /** JSON text, or the object itself from servers that parse it first. */
  readonly arguments?: unknown;
}

/** A model's answer. The `reasoning` and `reasoning_content` fields are left behind, so nothing in them can be run. */
export interface Reply {
  readonly content: string;
  readonly toolCalls: readonly ToolCall[];
  /** It ran into the token limit. */
  readonly cutOff: boolean;
  readonly promptTokens: number;
  readonly completionTokens: number;
}

const Part = z.object({ type: z.string(), text: z.string().optional() });
const Content = z.union([
  z.string(),
  z.array(Part).transform((parts) => parts.map(({ type, text }) => (type === "text" && text) || "").join("")),
]);

const Call = z
  .object({
    id: z.string().nullish(),
    function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).optional(),
  })
  .transform(({ id, function: call }) => ({ id: id || undefined, name: call?.name ?? "", arguments: call?.arguments }));

const Choice = z.object({
  message: z.object({ content: Content.nullish(), tool_calls: z.array(Call).nullish() }),
  // OpenRouter ends a reply with "error" when its provider fails, which is no fault of the model's.
  finish_reason: z
    .string()
    .refine((reason) => reason !== "error")
    .nullish(),
});

const tokens = z.int().min(0).catch(0);

/** The body of a chat completion, read as loosely as compatible servers write it. */
export const Completion: z.ZodType<Reply> = z
  .object({
    choices: z.tuple([Choice], z.unknown()),
    usage: z.object({ prompt_tokens: tokens, completion_tokens: tokens }).nullish(),
  })
  .transform(({ choices: [{ message, finish_reason }], usage }) => ({
    content: message.content ?? "",
    toolCalls: message.tool_calls ?? [],
    cutOff: finish_reason === "length",
    promptTokens: usage?.prompt_tokens ?? 0,
    completionTokens: usage?.completion_tokens ?? 0,
  }));
