// How a look past the cut is sought: a world with its future erased, and questions that would tell it from a whole one.
import { isoOf, MINUTE } from "../recorded/time.ts";
import { type Cut, type Database, rowsOf } from "../recorded/world.ts";

/** Erases the keys too. A minute's metrics are over only at its end, as a span is. */
export function eraseAfter(db: Database, cutUs: number): void {
  db.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; BEGIN");
  for (const table of ["faults", "harms", "tasks", "about"]) db.exec(`DELETE FROM ${table}`);
  const times = { spans: "end_us", metrics: "end_us", series: "first_us", alerts: "fired_us" };
  const more = { logs: "at_us", commits: "at_us", files: "at_us", releases: "at_us" };
  for (const [table, column] of Object.entries({ ...times, ...more }))
    db.prepare(`DELETE FROM ${table} WHERE ${column} > ?`).run(cutUs);
  db.prepare("UPDATE alerts SET resolved_us = NULL WHERE resolved_us > ?").run(cutUs);
  db.exec("COMMIT");
}

/** Every tool, aimed at the time around the cut, and at the first trace and commit after it. */
export function questionsAbout(db: Database, { cut_us, causes }: Pick<Cut, "cut_us" | "causes">): string[][] {
  const next = (column: string, table: string, time: string): string => {
    const query = `SELECT ${column} AS name FROM ${table} WHERE ${time} > ? ORDER BY ${time} LIMIT 1`;
    return rowsOf<{ name: string }>(db, query, cut_us)[0]?.name ?? "0000000";
  };
  const [trace, commit] = [next("trace_id", "spans", "end_us"), next("hash", "commits", "at_us")];
  const lately = ["--since", isoOf(cut_us - 20 * MINUTE), "--until", "2100-01-01T00:00Z"];
  const service = causes[0]?.component ?? "";
  const timed = `list_services list_operations service_map search_traces search_spans list_errors search_logs count_logs
    log_patterns`;
  return [
    ...["overview", "list_metrics", "list_alerts", "list_releases", "list_commits", "list_files"].map((tool) => [tool]),
    ...timed.split(/\s+/).map((tool) => [tool, ...lately]),
    ["query_metric", "requests", "--step-minutes", "1440", ...lately],
    ["query_metric", "duration_ms", "--by", "service", ...lately],
    ["query_metric", "no such metric"],
    ["compare_metrics", isoOf(cut_us - 5 * MINUTE), "--minutes", "15"],
    ["group_spans", "version", ...lately],
    ["get_trace", trace],
    ["service_changes", service],
    ["show_commit", commit],
    ["show_commit", commit.slice(0, 1)],
    ["list_files", commit],
    ["read_file", next("path", "files", "at_us")],
    ["search_code", "request", "--limit", "100"],
  ];
}
