// An assistant's turn goes back as it came, as far as the endpoint can take it.
import { parseJson } from "../client/http.ts";
import { TOOLS } from "../protocol/prompt.ts";
import type { Message } from "./question.ts";
import { clip } from "./render.ts";
import type { Reply, ToolCall, Turn } from "./reply.ts";
import { ITEMS } from "./responses.ts";

export type Echo = Pick<Reply, "turn" | "toolCalls">;

type Assistant = Extract<Message, { role: "assistant" }>;

/** Plain text, which can be shortened. The rest of what endpoints add is signed or sealed. */
const READABLE = ["reasoning", "reasoning_content"];
/** These cost characters and few tokens, or repeat what another field says. */
export const OPAQUE_FIELDS = [
  "reasoning_details",
  "extra_content",
  "thinking_blocks",
  "provider_specific_fields",
  ITEMS,
];
const USUAL_FIELDS = ["role", "content", "tool_calls"];

/** The fields that endpoints have added to these messages. */
export const addedFields = (messages: readonly Message[]): string[] =>
  [...new Set(messages.flatMap((message) => (message.role === "assistant" ? Object.keys(message) : [])))].filter(
    (field) => !USUAL_FIELDS.includes(field),
  );

export const without = <T extends object>(value: T, fields: Iterable<string>): T =>
  Object.fromEntries(Object.entries(value).filter(([field]) => ![...fields].includes(field))) as T;

/** Servers refuse a history that holds a call which they could not have made. */
function isWellFormed({ id, name, arguments: given }: ToolCall): boolean {
  const values = typeof given === "string" ? parseJson(given) : undefined;
  return id !== undefined && TOOLS.some((tool) => tool.name === name) && values?.constructor === Object;
}

/**
 * `ours` is the turn as we would write it. It stands in for whatever of the endpoint's own cannot go back: what is too
 * long, a malformed call, or calls that it has in another number.
 */
export function echoed(ours: Assistant, { turn, toolCalls }: Echo, mostChars: number): Message {
  if (!turn) return ours;
  const ourCalls = ours.tool_calls ?? [];
  const hasSameCalls = ourCalls.length === toolCalls.length;
  const isShort = (value: unknown): boolean => (JSON.stringify(value)?.length ?? 0) <= mostChars;
  const isIntact =
    hasSameCalls &&
    toolCalls.every((call, at) => isWellFormed(call) && call.id === ourCalls[at]?.id && isShort(call.arguments)) &&
    isShort(turn.content) &&
    (toolCalls.length > 0 || Boolean(turn.content));
  // Some endpoints refuse the nulls and empty lists that others write.
  const isSet = ([, value]: [string, unknown]): boolean =>
    value !== null && !(Array.isArray(value) && value.length === 0);
  const added = Object.entries(without(turn, isIntact ? ["role", "content"] : [...USUAL_FIELDS, ITEMS]))
    .filter(isSet)
    .map(([field, value]) => [
      field,
      READABLE.includes(field) && typeof value === "string" ? clip(value, mostChars) : value,
    ]);
  const message = { ...ours, ...Object.fromEntries(added) };
  if (isIntact) return { ...message, content: turn.content ?? ours.content };
  return hasSameCalls && ourCalls.length > 0 ? { ...message, tool_calls: signed(ourCalls, turn) } : message;
}

/** Each of our calls with what the endpoint attached to its own, such as a signature. */
function signed(calls: readonly object[], { tool_calls: theirs }: Turn): object[] {
  return calls.map((call, at) => ({ ...(Array.isArray(theirs) ? theirs[at] : {}), ...call }));
}
