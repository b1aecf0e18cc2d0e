// A server with no parser for a model's tool calls passes them on as text.
import type { ToolCall } from "../reply.ts";
import { type Cursor, token } from "./cursor.ts";
import { FormatError, MALFORMED } from "./format-error.ts";
import { JSON_CALL, readJsonCalls } from "./json-call.ts";
import { PYTHON_CALL, readLiteralCalls } from "./literal-call.ts";
import { CLOSER, NAME, OPENER, PREFIX } from "./markup.ts";
import { commandsOf } from "./tool-call.ts";
import { readXmlCall } from "./xml-call.ts";

/** Where a call begins with a tag or a special token. */
export const TAGGED_CALL = [
  OPENER,
  `<${PREFIX}(?:function|invoke)(?:=| name=)`,
  "<\\|tool_call_begin\\|>|<｜tool▁call▁begin｜>",
  `to=${NAME}(?:[ <][\\w <|>]{0,60})?<\\|message\\|>`,
].join("|");

export const BARE_CALL = `${JSON_CALL}|${PYTHON_CALL}`;

const OPENS = token(OPENER);
const CLOSES = token(CLOSER);
const FENCE = token("```");
const SEPARATOR = /[ \t]*[;,]/y;
const CLEAN_END = /(?<=>)|[ \t\r]*(?:\n|$|```)/y;
const MORE_JSON = token("[{}]");

/** The commands of the calls that follow one another at the cursor. There are none if the tags wrap a code block. */
export function readWrittenCalls(cursor: Cursor): string[] {
  const calls: ToolCall[] = [];
  for (;;) {
    let wrapped = false;
    while (cursor.take(OPENS)) wrapped = true;
    const read = readLiteralCalls(cursor, wrapped) ?? readJsonCalls(cursor, wrapped) ?? readXmlCall(cursor, wrapped);
    if (!read) {
      if (wrapped && cursor.peek(FENCE)) break;
      // Whatever clings to a call may be the rest of a value that ended early.
      if (wrapped || calls.length === 0 || !cursor.peek(CLEAN_END) || cursor.peek(MORE_JSON))
        throw new FormatError(MALFORMED);
      break;
    }
    for (const call of [read].flat()) calls.push(call);
    cursor.take(SEPARATOR);
    while (cursor.take(CLOSES));
  }
  return calls.flatMap(commandsOf);
}
