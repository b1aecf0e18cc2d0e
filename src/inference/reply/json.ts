import { parseJson } from "../../client/http.ts";
import { type Cursor, token } from "./cursor.ts";

/** Python's parser gives up on deep values, and both must agree. */
const MOST_DEPTH = 200;

const START = token('(?=[{\\["])');
const SYNTAX = /\\[^\n]|["{}[\]\n\r\t]/g;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The object, list or string at the cursor, if it is whole. Models leave line breaks in strings unescaped. */
export function readJson(cursor: Cursor): unknown {
  if (!cursor.take(START)) return undefined;
  let json = "";
  let from = cursor.at;
  let depth = 0;
  let inString = false;
  do {
    const found = cursor.take(SYNTAX)?.[0];
    if (found === undefined || depth > MOST_DEPTH) return undefined;
    if (found === '"') inString = !inString;
    else if (!inString) depth += Number("{[".includes(found)) - Number("}]".includes(found));
    else if ("\n\r\t".includes(found)) {
      json += cursor.text.slice(from, cursor.at - 1) + JSON.stringify(found).slice(1, -1);
      from = cursor.at;
    }
  } while (inString || depth > 0);
  return parseJson(json + cursor.text.slice(from, cursor.at));
}
