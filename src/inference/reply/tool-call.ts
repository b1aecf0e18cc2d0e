import { parseJson } from "../../client/http.ts";
import { submitWith } from "../../protocol/step.ts";
import type { ToolCall } from "../reply.ts";
import { Cursor, token } from "./cursor.ts";
import { FormatError } from "./format-error.ts";
import { isObject, readJson } from "./json.ts";
import { CLOSER } from "./markup.ts";

/** Servers leave Harmony's namespace and header, or Kimi's counter, on a name. */
const TOOL = /^(?:functions[./])?(bash|submit)(?::\d+)?(?: ?<\|(?:channel|constrain)\|>[\w <|>]{0,60})?$/i;
const LEFT_OVER = token(CLOSER);
const END = token("$");
const MOST_WRAPPINGS = 3;

/** A call's command, or several if a server ran the arguments of several calls together. */
export function commandsOf({ name, arguments: given }: ToolCall): string[] {
  const tool = TOOL.exec(name.trim())?.[1]?.toLowerCase();
  if (!tool) throw new FormatError(`There is no tool named ${JSON.stringify(name.slice(0, 80))}.`);
  const objects = objectsIn(given, tool, MOST_WRAPPINGS);
  const commands = (objects.length > 0 ? objects : [{}]).map(tool === "bash" ? bashCommand : submitCommand);
  // Streaming servers send the same arguments twice.
  const distinct = commands.filter((command, index) => command !== commands[index - 1]);
  if (tool === "submit" && distinct.length > 1) throw new FormatError(BAD_SUBMIT);
  return distinct;
}

const BAD_SUBMIT = "The arguments of submit must be one JSON object.";

function bashCommand(values: unknown): string {
  if (isObject(values) && typeof values.command === "string") return values.command;
  throw new FormatError('The arguments of bash must be a JSON object with a string "command".');
}

function submitCommand(values: unknown): string {
  if (!isObject(values)) throw new FormatError(BAD_SUBMIT);
  // A model may also give a diagnosis as the arguments themselves.
  return submitWith("causes" in values ? values : values.answer);
}

/** The arguments out of their wrappings, without empty ones. What cannot be read is left as it is. */
function objectsIn(given: unknown, tool: string, wrappings: number): unknown[] {
  if (given === undefined || given === null) return [];
  if (wrappings === 0) return [given];
  if (typeof given === "string")
    return valuesIn(given)?.flatMap((value) => objectsIn(value, tool, wrappings - 1)) ?? [given];
  if (!isObject(given)) return [given];
  const keys = Object.keys(given).filter((key) => key !== "name" || given.name !== tool);
  const [key, other] = keys;
  if (key === undefined) return [];
  const isWrapped = other === undefined && ["arguments", "parameters", "input"].includes(key);
  return isWrapped ? objectsIn(given[key], tool, wrappings - 1) : [given];
}

function valuesIn(text: string): unknown[] | undefined {
  if (text.trim() === "null") return [];
  const whole = parseJson(text);
  if (whole !== undefined) return [whole];
  const cursor = new Cursor(text);
  const values: unknown[] = [];
  while (!cursor.peek(END)) {
    if (cursor.take(LEFT_OVER)) continue;
    const value = readJson(cursor);
    if (value === undefined) return undefined;
    values.push(value);
  }
  return values;
}
