// A report for the terminal, and in Markdown.
import { plainLine } from "../plain-text.ts";
import type { Report } from "./report.ts";
import { isNumeric, type Table, tablesOf, taskTable, textOf } from "./tables.ts";

/** The last column, which holds lists and messages, is wrapped to this. */
const LAST_COLUMN_CHARS = 70;

const allTables = (report: Report): Table[] =>
  [...tablesOf(report), taskTable(report)].filter(({ rows }) => rows.length > 0);

/** The scores come last, where a terminal leaves them in sight. */
export function asText(report: Report): string {
  const warnings = report.warnings.map((warning) => `Warning: ${plainLine(warning)}`).join("\n");
  return `${[...allTables(report).reverse().map(textTable), warnings].join("\n\n").trimEnd()}\n`;
}

function textTable(table: Table): string {
  const last = table.columns.length - 1;
  const lines = [table.columns, ...table.rows].flatMap((row) => {
    const cells = row.map((cell) => plainLine(textOf(cell)));
    return wrap(cells[last] ?? "").map((part, at) =>
      cells.map((cell, column) => (column === last ? part : at === 0 ? cell : "")),
    );
  });
  const columns = table.columns.map((_, column) => ({
    width: lines.reduce((most, cells) => Math.max(most, cells[column]?.length ?? 0), 0),
    isRight: isNumeric(table, column),
  }));
  const drawn = lines.map((cells) =>
    columns.map(({ width, isRight }, at) => (cells[at] ?? "")[isRight ? "padStart" : "padEnd"](width)).join("  "),
  );
  return [[table.title, table.note].filter(Boolean).join(". "), ...drawn.map((line) => `  ${line}`.trimEnd())].join(
    "\n",
  );
}

function wrap(text: string): string[] {
  const line = new RegExp(`\\S.{0,${LAST_COLUMN_CHARS - 1}}(?= |$)|\\S+`, "gu");
  return text.match(line) ?? [""];
}

export function asMarkdown(report: Report): string {
  const warnings = report.warnings.map((warning) => `- **Warning:** ${inMarkdown(warning)}`).join("\n");
  return `${["# rootgym report", warnings, ...allTables(report).map(markdownTable)].filter(Boolean).join("\n\n")}\n`;
}

function markdownTable(table: Table): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  const lines = [
    line(table.columns.map(inMarkdown)),
    line(table.columns.map((_, column) => (isNumeric(table, column) ? "---:" : "---"))),
    ...table.rows.map((row) => line(row.map((cell) => (typeof cell === "string" ? inMarkdown(cell) : textOf(cell))))),
  ];
  return [`## ${table.title}`, table.note, lines.join("\n")].filter(Boolean).join("\n\n");
}

/** Also keeps bare addresses from becoming links, and names from becoming mentions. */
function inMarkdown(text: string): string {
  return plainLine(text).replace(/[\\`*_[\]<>|&~$@#!]|:(?=\/\/)|(?<=www)\./gi, "\\$&");
}
