// Calls whose arguments are JSON.
import type { ToolCall } from "../reply.ts";
import { type Cursor, SPACE, token } from "./cursor.ts";
import { FormatError, MALFORMED } from "./format-error.ts";
import { isObject, readJson } from "./json.ts";
import { NAME } from "./markup.ts";

const member = (keys: string) => `"(?:${keys})"${SPACE}:${SPACE}`;
const OUR_TOOL = `${member("name")}"(?:functions\\.)?(?:bash|submit)"`;
const OBJECT = `(?:\\[${SPACE})?\\{${SPACE}`;

/** How a call begins that no tag announces. Other JSON is a quotation. */
export const JSON_CALL = `${OBJECT}(?:${[
  OUR_TOOL,
  `${member("name")}"${NAME}"${SPACE},${SPACE}${member("arguments")}`,
  `${member("arguments|parameters")}\\{${SPACE}${member("command|answer")}`,
  `${member("type|id|function|tool_calls")}(?![ \\t\\r\\n])[\\s\\S]{0,160}?${OUR_TOOL}`,
].join("|")})`;

/** Heads that name the tool: Llama's, Kimi's, DeepSeek's and Harmony's. */
const HEADS = [
  `<function=(${NAME})>?`,
  `<\\|tool_call_begin\\|>${SPACE}(${NAME})${SPACE}<\\|tool_call_argument_begin\\|>`,
  `<｜tool▁call▁begin｜>(${NAME})<｜tool▁sep｜>`,
  `to=(${NAME})(?:[ <][\\w <|>]{0,60})?<\\|message\\|>`,
];
const headOf = (...heads: string[]) => token(`(?:${heads.join("|")})(?=${SPACE}\\{)`);
const HEAD = headOf(...HEADS);
/** Mistral's is the bare name, so it needs its [TOOL_CALLS]. */
const WRAPPED_HEAD = headOf(...HEADS, `(${NAME})(?:\\[CALL_ID\\]\\w{1,40})?(?:\\[ARGS\\])?`);
const FENCED_HEAD = token(`<｜tool▁call▁begin｜>function<｜tool▁sep｜>(${NAME})${SPACE}\`\`\`(?:json)?`);
const FENCE = token("```");
const START = token(`(?=${JSON_CALL})`);
const WRAPPED_START = token(`(?=${OBJECT})`);

export function readJsonCalls(cursor: Cursor, wrapped: boolean): ToolCall[] | undefined {
  const fenced = cursor.take(FENCED_HEAD);
  const head = fenced ?? cursor.take(wrapped ? WRAPPED_HEAD : HEAD);
  if (!head && !cursor.peek(wrapped ? WRAPPED_START : START)) return undefined;
  const value = readJson(cursor);
  if (value === undefined) throw new FormatError(MALFORMED);
  if (fenced) cursor.need(FENCE);
  if (head) return [{ name: head.slice(1).join(""), arguments: value }];
  const listed = isObject(value) ? (value.tool_calls ?? value) : value;
  return (Array.isArray(listed) && listed.length > 0 ? listed : [listed]).map(callIn);
}

function callIn(value: unknown): ToolCall {
  const call = isObject(value) && isObject(value.function) ? value.function : value;
  if (!isObject(call) || typeof call.name !== "string") throw new FormatError(MALFORMED);
  // With no key for the arguments, they stand beside the name.
  const { name, ...beside } = call;
  return { name, arguments: call.arguments ?? call.parameters ?? call.args ?? beside };
}
