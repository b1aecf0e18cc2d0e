// What a monitoring system makes of the spans: metrics by the minute, and alerts on those.
import { MINUTE } from "./time.ts";
import { type Database, rowsOf } from "./world.ts";

const DURATION = "(end_us - start_us) / 1000.0";
const FAILED = "status = 'ERROR'";

/** A minute is stamped with its end, so that it exists only once it is over. */
const rollUp = (name: string, value: string, source: string): string => `INSERT INTO metrics
  SELECT ${name}, service, spans.name, (end_us / ${MINUTE} + 1) * ${MINUTE}, count(*), total(${value}), max(${value})
  FROM ${source} GROUP BY 1, 2, 3, 4;`;

/** These are summed over time, and all others averaged. */
export const COUNTERS = ["requests", "errors", "calls", "call_errors"];

const [SERVED, CALLED] = ["spans WHERE kind = 'SERVER'", "spans WHERE kind = 'CLIENT'"];
const METRICS = [
  rollUp("'requests'", "1", SERVED),
  rollUp("'errors'", FAILED, SERVED),
  rollUp("'error_rate'", FAILED, SERVED),
  rollUp("'duration_ms'", DURATION, SERVED),
  rollUp("'calls'", "1", CALLED),
  rollUp("'call_errors'", FAILED, CALLED),
  rollUp("'call_duration_ms'", DURATION, CALLED),
  rollUp("key", "atom", "spans, json_each(attributes) WHERE kind = 'SERVER' AND key GLOB 'app.*' AND type = 'integer'"),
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
    summary: ({ count, total }) => total >= 4 && total / count > 0.15 && `${total} of ${count} requests failed`,
  },
  {
    name: "SlowRequests",
    metric: "duration_ms",
    summary: ({ count, total }) => total / count > 500 && `requests took ${Math.round(total / count)} ms on average`,
  },
  { name: "HighTraffic", metric: "requests", summary: ({ count }) => count > 280 && `${count} requests came` },
  {
    name: "CardDeclines",
    metric: "app.declined",
    summary: ({ count, total }) => total >= 2 && total / count > 0.3 && `${total} of ${count} cards were declined`,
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
