// Calls as code: Python's bash(command="ls") or its printed dict, and Gemma's call:bash{command:<|"|>ls<|"|>}.
import type { ToolCall } from "../reply.ts";
import { type Cursor, SPACE, token } from "./cursor.ts";
import { FormatError, MALFORMED } from "./format-error.ts";
import { readJson } from "./json.ts";
import { NAME } from "./markup.ts";

/** Some chat templates show a model its earlier calls so, and it copies them. */
const dictHead = (name: string): string => ["\\{", "'name':", `'${name}',`, "'arguments':", "\\{"].join(SPACE);

/** How a call begins that no tag announces. */
export const PYTHON_CALL = `(?:\\[${SPACE})?(?:functions\\.)?(?:bash|submit)\\(${SPACE}(?:\\w{1,80} ?=|r?["')])|${dictHead(NAME)}`;

const START = token(`(?=${PYTHON_CALL})`);
const WRAPPED_START = token(`(?=(?:\\[${SPACE})?${NAME}\\()`);
const LIST = token("\\[");
const LIST_END = token("\\]");
const COMMA = token(",");
const PYTHON = { head: token(`(${NAME})\\(`), key: token("(\\w{1,80}) ?="), end: token("\\)") };
const DICT = { head: token(dictHead(`(${NAME})`)), key: token("'(\\w{1,80})':"), end: token(`\\}${SPACE}\\}`) };
const GEMMA = { head: token(`call:(${NAME})\\{`), key: token("(\\w{1,80}):"), end: token("\\}") };
const GEMMA_QUOTE = token('<\\|"\\|>');
const GEMMA_UNQUOTE = /<\|"\|>/g;
const QUOTE = token(`(r?)("""|'''|"|')`);
const IN_STRING = /\\.|["']/gs;
const SCALAR = token("[Tt]rue|[Ff]alse|None|null|-?[\\d.]{1,30}");
const ESCAPES = new Map(Object.entries({ n: "\n", t: "\t", r: "\r", "\n": "", "\\": "\\", "'": "'", '"': '"' }));

export function readLiteralCalls(cursor: Cursor, wrapped: boolean): ToolCall[] | undefined {
  if (wrapped && cursor.peek(GEMMA.head)) return [readCall(cursor, GEMMA)];
  if (cursor.peek(DICT.head)) return [readCall(cursor, DICT)];
  if (!cursor.peek(wrapped ? WRAPPED_START : START)) return undefined;
  if (!cursor.take(LIST)) return [readCall(cursor, PYTHON)];
  const calls: ToolCall[] = [];
  while (!cursor.take(LIST_END)) {
    calls.push(readCall(cursor, PYTHON));
    if (!cursor.peek(LIST_END)) cursor.need(COMMA);
  }
  return calls;
}

function readCall(cursor: Cursor, { head, key, end }: typeof PYTHON): ToolCall {
  const name = cursor.need(head)[1] ?? "";
  const values = new Map<string, unknown>();
  while (!cursor.take(end)) {
    // Each tool has one parameter, so a value needs no key.
    const parameter = cursor.take(key)?.[1] ?? (name.endsWith("submit") ? "answer" : "command");
    if (values.has(parameter)) throw new FormatError(MALFORMED);
    values.set(parameter, readValue(cursor));
    if (!cursor.peek(end)) cursor.need(COMMA);
  }
  return { name, arguments: Object.fromEntries(values) };
}

function readValue(cursor: Cursor): unknown {
  if (cursor.take(GEMMA_QUOTE)) return cursor.until(GEMMA_UNQUOTE);
  const [, raw, quote] = cursor.take(QUOTE) ?? [];
  if (quote) return readString(cursor, quote, raw === "r");
  // No parameter takes one, so its value does not matter.
  if (cursor.take(SCALAR)) return null;
  const value = readJson(cursor);
  if (value === undefined) throw new FormatError(MALFORMED);
  return value;
}

function readString(cursor: Cursor, quote: string, raw: boolean): string {
  const from = cursor.at;
  let to: number;
  do to = cursor.need(IN_STRING).index;
  while (!cursor.text.startsWith(quote, to));
  cursor.at = to + quote.length;
  const text = cursor.text.slice(from, to);
  return raw ? text : text.replace(/\\(.)/gs, unescaped);
}

function unescaped(written: string, letter: string): string {
  // Python reads a control character where sed or grep was meant to read \1 or \b.
  if ("01234567abfvxuUN".includes(letter))
    throw new FormatError(`Its tool call held ${written}, which has two meanings. Double the backslash.`);
  return ESCAPES.get(letter) ?? written;
}
