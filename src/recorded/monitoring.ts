// What a monitoring system makes of the spans: metrics by the minute, and alerts on those.
import { MINUTE } from "./time.ts";
import { type Database, rowsOf } from "./world.ts";

/** A minute is stamped with its end, so that it exists only once it is over. */
const END = `(end_us / ${MINUTE} + 1) * ${MINUTE}`;

const rollUp = (name: string, kind: string, total: string, peak: string): string =>
  `INSERT INTO metrics SELECT '${name}', service, name, minute, spans, ${total}, ${peak} FROM minutes WHERE kind = '${kind}';`;

/** These are summed over time, and all others averaged. */
export const COUNTERS = ["requests", "errors", "calls", "call_errors"];

const METRICS = [
  `CREATE TEMP TABLE minutes AS SELECT kind, service, name, ${END} AS minute, count(*) AS spans,
    total(status = 'ERROR') AS failed, total(end_us - start_us) / 1000 AS ms, max(end_us - start_us) / 1000.0 AS most_ms
    FROM spans GROUP BY 1, 2, 3, 4;`,
  rollUp("requests", "SERVER", "spans", "1"),
  rollUp("errors", "SERVER", "failed", "failed > 0"),
  rollUp("error_rate", "SERVER", "failed", "failed > 0"),
  rollUp("duration_ms", "SERVER", "ms", "most_ms"),
  rollUp("calls", "CLIENT", "spans", "1"),
  rollUp("call_errors", "CLIENT", "failed", "failed > 0"),
  rollUp("call_duration_ms", "CLIENT", "ms", "most_ms"),
  `INSERT INTO metrics SELECT key, service, spans.name, ${END}, count(*), total(atom), max(atom)
    FROM spans, json_each(attributes)
    WHERE kind = 'SERVER' AND (key GLOB 'app.*' OR key = 'queue_ms') AND type = 'integer' GROUP BY 1, 2, 3, 4;`,
  "INSERT INTO series SELECT name, service, operation, min(end_us) FROM metrics GROUP BY 1, 2, 3;",
];

interface Tally {
  readonly count: number;
  readonly total: number;
}

const WINDOW_MINUTES = 10;

/** Each gives a summary while it holds. */
const RULES: { name: string; metric: string; summary(tally: Tally): string | false }[] = [
  {
    name: "HighErrorRate",
    metric: "errors",
    summary: ({ count, total }) => total >= 4 && total / count > 0.05 && `${total} of ${count} requests failed`,
  },
  {
    name: "SlowRequests",
    metric: "duration_ms",
    summary: ({ count, total }) => total / count > 500 && `requests took ${Math.round(total / count)} ms on average`,
  },
  { name: "HighTraffic", metric: "requests", summary: ({ count }) => count > 320 && `${count} requests came` },
  {
    name: "FailingCalls",
    metric: "call_errors",
    summary: ({ count, total }) => total >= 4 && total / count > 0.03 && `${total} of ${count} calls failed`,
  },
];

export function monitor(db: Database, closesUs: number): void {
  db.exec(METRICS.join("\n"));
  const fire = db.prepare("INSERT INTO alerts VALUES (?, ?, ?, NULL, ?)");
  const resolve = db.prepare("UPDATE alerts SET resolved_us = ? WHERE rowid = ?");
  for (const { name, metric, summary } of RULES) {
    const query = "SELECT DISTINCT service FROM series WHERE name = ?";
    for (const { service } of rowsOf<{ service: string }>(db, query, metric)) {
      let firing: number | bigint | undefined;
      for (const [at, tally] of windowsOf(db, metric, service, closesUs)) {
        const text = summary(tally);
        if (text) firing ??= fire.run(name, service, at, `${text} in ${WINDOW_MINUTES} minutes`).lastInsertRowid;
        else if (firing !== undefined) {
          resolve.run(at, firing);
          firing = undefined;
        }
      }
    }
  }
}

/** For each minute, the tally of the window that ends with it. */
function* windowsOf(db: Database, metric: string, service: string, closesUs: number): Generator<[number, Tally]> {
  const minutes = rowsOf<Tally & { end_us: number }>(
    db,
    `SELECT end_us, sum(count) AS count, total(total) AS total FROM metrics WHERE name = ? AND service = ?
     GROUP BY end_us ORDER BY end_us`,
    metric,
    service,
  );
  const byEnd = new Map(minutes.map((minute) => [minute.end_us, minute]));
  for (let at = minutes[0]?.end_us ?? closesUs; at < closesUs; at += MINUTE) {
    const window = Array.from({ length: WINDOW_MINUTES }, (_, back) => byEnd.get(at - back * MINUTE));
    const sum = (field: keyof Tally): number => window.reduce((sum, minute) => sum + (minute?.[field] ?? 0), 0);
    yield [at, { count: sum("count"), total: sum("total") }];
  }
}
