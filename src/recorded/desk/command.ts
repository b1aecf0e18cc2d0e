// The `desk` command: from its words to what it prints.
import { GymError, invalid, messageOf } from "../../protocol/errors.ts";
import { type Desk, deskTools, toolNamed } from "./desk.ts";
import type { Row } from "./readers.ts";
import type { DeskResult, DeskTool } from "./tool.ts";

export interface Printed {
  readonly stdout: string;
  readonly stderr: string;
  readonly status: number;
}

const HELP_WORDS = ["help", "--help", "-h"];

export async function runCommand(desk: Desk, argv: readonly string[]): Promise<Printed> {
  const [name = "help", ...words] = argv.filter((word) => word !== "--json");
  try {
    const topic = HELP_WORDS.includes(name) ? (words[0] ?? "") : words.includes("--help") ? name : undefined;
    if (topic !== undefined)
      return { stdout: topic ? helpOn(toolNamed(topic, desk.tools)) : usage(desk), stderr: "", status: 0 };
    const result = await desk.ask(name, argumentsIn(words, toolNamed(name, desk.tools)));
    return { stdout: `${argv.includes("--json") ? JSON.stringify(result) : textOf(result)}\n`, stderr: "", status: 0 };
  } catch (error) {
    if (!(error instanceof GymError)) throw error;
    const hint = desk.tools.some((tool) => tool.name === name) ? `See: desk help ${name}\n` : "";
    return { stdout: "", stderr: `desk: ${harmless(error.message)}\n${hint}`, status: 2 };
  }
}

/** One JSON object, or flags. A word without a flag is the tool's first argument. */
function argumentsIn(words: readonly string[], { parameters }: DeskTool): unknown {
  if (words.length === 1 && words[0]?.startsWith("{")) {
    try {
      return JSON.parse(words[0]);
    } catch (error) {
      throw invalid("arguments", `they are not JSON. ${messageOf(error)}`);
    }
  }
  const given = new Map<string, string>();
  for (const left = [...words]; left.length > 0; ) {
    const word = left.shift() ?? "";
    const [, flag, attached] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const name = flag?.replaceAll("-", "_").slice(0, 80) ?? Object.keys(parameters.shape)[0] ?? "";
    const value = flag ? (attached ?? left.shift()) : word;
    if (value === undefined) throw invalid(name, "needs a value");
    if (given.has(name)) throw invalid(name, "is given twice. Put quotes around a value with a space in it");
    given.set(name, value);
  }
  return Object.fromEntries(given);
}

/** What a terminal would act on is spelled out. */
const harmless = (text: string, controls = /[\p{Cc}\p{Cf}]/gu): string =>
  text.replace(controls, (control) => `\\u{${control.codePointAt(0)?.toString(16)}}`);

/** A JSON object as name=value, with quotes only where they are needed. */
const pairsIn = (json: string): string =>
  Object.entries(JSON.parse(json))
    .map(([name, value]) => `${name}=${/^[^\s"]+$/.test(String(value)) ? value : JSON.stringify(value)}`)
    .join(" ");

function table(rows: readonly Row[]): string {
  const columns = Object.keys(rows[0] ?? {});
  const cell = (row: Row, column: string): string =>
    harmless(column === "attributes" ? pairsIn(String(row[column])) : String(row[column] ?? "-"));
  return [columns, ...rows.map((row) => columns.map((column) => cell(row, column)))]
    .map((cells) => cells.join("\t"))
    .join("\n");
}

function textOf({ rows, text, note, next_page }: DeskResult): string {
  const body = text && `\n${harmless(text.trimEnd(), /[^\P{Cc}\n\t]|\p{Cf}/gu)}`;
  const more = next_page && `There is more: --page ${next_page}`;
  return [note, rows.length > 0 ? table(rows) : "No rows.", body, more].filter(Boolean).join("\n");
}

const usage = ({ tools }: Desk): string => `Usage: desk <tool> [--flag value]... [--json]
       desk <tool> '{"flag": "value"}'
       desk help <tool>

${tools.map(({ name, description }) => `${name.padEnd(17)}${description}`).join("\n")}

Most take --service, --since, --until, --limit and --page. Times are UTC, such as 2025-03-04T14:05Z.
`;

function helpOn({ name, description }: DeskTool): string {
  type Flag = { description?: string; enum?: string[]; default?: unknown; maximum?: number };
  const schema = deskTools().find((tool) => tool.name === name)?.parameters;
  const { properties, required = [] } = schema as { properties: Record<string, Flag>; required?: string[] };
  const lines = Object.entries(properties).map(([flag, { description, enum: choices, default: usual, maximum }]) => {
    const facts = [required.includes(flag) && "required", choices?.join(" or "), maximum && `up to ${maximum}`];
    const aside = [...facts, usual !== undefined && `default ${usual}`].filter(Boolean).join("; ");
    return `  --${flag.replaceAll("_", "-").padEnd(14)}${description}${aside && ` (${aside})`}`;
  });
  return `desk ${name}: ${description}\n${lines.join("\n")}\n`;
}
