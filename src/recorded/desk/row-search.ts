// The console's search: for any text that a row shows. An agent's `contains` looks into fewer columns.
import { invalid } from "../../protocol/errors.ts";
import { allOf, holds, type Sql, sql } from "./sql.ts";

const MOST_WORDS = 12;

/** As `name=value`. */
const PAIRS = sql`replace(replace(attributes, '":"', '='), '":', '=')`;
const CHANGED_LINES = sql`(SELECT changed_lines(diff) FROM commits WHERE substr(hash, 1, 8) = found."commit")`;

const ROW_TEXTS = new Map([
  ["search_logs", sql`concat_ws(' ', service, severity, body, trace_id)`],
  ["search_spans", sql`concat_ws(' ', service, operation, error, trace_id, ${PAIRS}, attributes)`],
  ["list_alerts", sql`concat_ws(' ', service, name, summary)`],
  ["list_releases", sql`concat_ws(' ', service, author, message, version)`],
  ["list_commits", sql`concat_ws(' ', changes, author, message, "commit", ${CHANGED_LINES})`],
  ["list_files", sql`concat_ws(' ', path, last_commit)`],
]);

export type Narrowing = (query: Sql) => Sql;

/** Keeps the rows of a tool that hold every word. */
export function showing(tool: string, text: string): Narrowing {
  const row = ROW_TEXTS.get(tool);
  if (!row) throw invalid("tool", "its rows cannot be searched");
  const words = text.split(/\s+/).filter(Boolean);
  if (words.length > MOST_WORDS) throw invalid("shows", `a search may have at most ${MOST_WORDS} words`);
  return (query) => sql`SELECT * FROM (${query}) AS found WHERE ${allOf(...words.map((word) => holds(row, word)))}`;
}
