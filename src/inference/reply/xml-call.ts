// Calls whose values stand unescaped between tags.
import { parseJson } from "../../client/http.ts";
import type { ToolCall } from "../reply.ts";
import { type Cursor, SPACE, token } from "./cursor.ts";
import { END_IN_DOUBT, FormatError, MALFORMED } from "./format-error.ts";
import { NAME, PREFIX } from "./markup.ts";

const named = (tag: string) => `<${PREFIX}(?:${tag})(?:=| name=)["']?(${NAME})["']?(?: string="(?:true|false)")?>`;

/** Qwen3-Coder's <function=bash>, and <invoke name="bash">. */
const ELEMENTS = {
  head: token(named("function|invoke")),
  key: token(named("parameter")),
  valueEnd: new RegExp(`</${PREFIX}parameter>`, "g"),
  end: token(`</${PREFIX}(?:function|invoke)>`),
};

/** GLM's name and pairs, which only a <tool_call> sets apart from prose. */
const PAIRS = {
  head: token(`(${NAME})(?=${SPACE}(?:<arg_key>|</tool_call>))`),
  key: token(`<arg_key>(${NAME})</arg_key>${SPACE}<arg_value>`),
  valueEnd: /<\/arg_value>/g,
  end: token("</tool_call>"),
};

const ANOTHER_VALUE = new RegExp(`${named("parameter")}|<arg_value>`);

export function readXmlCall(cursor: Cursor, wrapped: boolean): ToolCall | undefined {
  const { head, key, valueEnd, end } = wrapped && cursor.peek(PAIRS.head) ? PAIRS : ELEMENTS;
  const name = cursor.take(head)?.[1];
  if (name === undefined) return undefined;
  const values = new Map<string, unknown>();
  while (!cursor.take(end)) {
    const parameter = cursor.take(key)?.[1];
    if (parameter === undefined)
      throw new FormatError(values.size > 0 && cursor.peek(valueEnd) ? END_IN_DOUBT : MALFORMED);
    const value = cursor.until(valueEnd).replace(/^\r?\n|\r?\n$/g, "");
    if (values.has(parameter) || ANOTHER_VALUE.test(value)) throw new FormatError(END_IN_DOUBT);
    // The tools' own parameters are text. Any others may be the parts of a diagnosis.
    values.set(parameter, parameter === "command" || parameter === "answer" ? value : (parseJson(value) ?? value));
  }
  return { name, arguments: Object.fromEntries(values) };
}
