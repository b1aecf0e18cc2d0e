import { z } from "zod";
import { invalid } from "../../protocol/errors.ts";
import { Time } from "../answer.ts";
import { COUNTERS } from "../monitoring.ts";
import { isoOf, MINUTE } from "../time.ts";
import type { Records } from "./records.ts";
import { allOf, holds, type Sql, sql } from "./sql.ts";
import { during, OPERATION, PERIOD, type Period, paged, paging, SERVICE, text, tool, whole } from "./tool.ts";

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 360, 1440];
const USUAL_POINTS = 48;

export const STEP = {
  step_minutes: whole(1, 1440).optional().describe("The width of a point. Chosen to give about 48"),
};

/** In microseconds. */
export async function stepOf(records: Records, given: Period & { step_minutes?: number }): Promise<number> {
  if (given.step_minutes) return given.step_minutes * MINUTE;
  const [{ first = 0 } = {}] = await records.all(sql`SELECT min(first_us) AS first FROM series`);
  const until = Math.min(given.until ?? Number.POSITIVE_INFINITY, records.sight.cut_us);
  const minutes = (until - Math.max(given.since ?? 0, Number(first))) / MINUTE;
  return (STEPS.find((step) => minutes / step <= USUAL_POINTS) ?? 1440) * MINUTE;
}

/** The minutes that lie wholly in the period. */
const minutesOf = ({ since, until }: Period): Sql => during(sql`end_us`, { since: since && since + MINUTE, until });

const ofSeries = ({ service, operation }: { service?: string; operation?: string }): Sql =>
  allOf(service && sql`service = ${service}`, operation && sql`operation = ${operation}`);

async function assertMetric(records: Records, metric: string): Promise<void> {
  const names = (await records.all(sql`SELECT DISTINCT name FROM series ORDER BY name`)).map(({ name }) => name);
  if (!names.includes(metric)) throw invalid("metric", `there is no such metric. There are: ${names.join(", ")}`);
}

/** Series by series, so that each is one range of the table's key. */
const points = (which: Sql, period: Period): Sql => sql`(SELECT name, service, operation FROM series WHERE ${which})
  CROSS JOIN metrics USING (name, service, operation) WHERE ${minutesOf(period)}`;

const health = (metric: string, errors: string, which: Sql, period: Period, groups: Sql): Sql => sql`
  SELECT ${groups}, total(count) FILTER (WHERE name = ${metric}) AS count,
    total(total) FILTER (WHERE name = ${errors}) AS errors,
    round(total(total) FILTER (WHERE name = ${metric}) / sum(count) FILTER (WHERE name = ${metric}), 1) AS mean_ms,
    round(max(peak) FILTER (WHERE name = ${metric}), 1) AS max_ms
  FROM ${points(sql`name IN (${metric}, ${errors}) AND ${which}`, period)} GROUP BY ${groups} ORDER BY ${groups}`;

export const METRIC_TOOLS = [
  tool(
    "overview",
    "The time now, when the records begin, and the alerts that are firing.",
    paging(50, 100),
    async (records, given) => {
      const [{ first = 0 } = {}] = await records.all(sql`SELECT min(first_us) - ${MINUTE} AS first FROM series`);
      const firing = sql`SELECT name AS firing, service, fired_us, summary FROM alerts WHERE resolved_us IS NULL
        ORDER BY fired_us, name, service`;
      const note = `It is ${isoOf(records.sight.cut_us)}. The records begin at ${isoOf(Number(first))}.`;
      return { ...(await paged(records, given, firing)), note };
    },
  ),
  tool(
    "list_services",
    "Each service with its requests, errors and latency.",
    { ...PERIOD, ...paging(50, 100) },
    (records, given) => paged(records, given, health("duration_ms", "errors", sql`1`, given, sql`service`)),
  ),
  tool(
    "list_operations",
    "What each service serves, with requests, errors and latency.",
    { ...SERVICE, ...PERIOD, ...paging(50, 100) },
    (records, given) =>
      paged(records, given, health("duration_ms", "errors", ofSeries(given), given, sql`service, operation`)),
  ),
  tool(
    "service_map",
    "What each service calls, stores included, with calls, errors and latency.",
    { ...SERVICE, ...PERIOD, ...paging(50, 100) },
    (records, given) =>
      paged(records, given, health("call_duration_ms", "call_errors", ofSeries(given), given, sql`service, operation`)),
  ),
  tool(
    "list_metrics",
    "The metrics, and the services that have each. Those named app.* are business figures.",
    { ...SERVICE, contains: text("Text in the name").optional(), ...paging(50, 100) },
    (records, given) => {
      const which = allOf(ofSeries(given), given.contains && holds(sql`name`, given.contains));
      const query = sql`SELECT name AS metric, group_concat(DISTINCT service ORDER BY service) AS services
        FROM series WHERE ${which} GROUP BY name ORDER BY name`;
      return paged(records, given, query);
    },
  ),
  tool(
    "query_metric",
    "A metric over time. Counts are summed and other figures averaged. A step with no sample has no row.",
    {
      metric: text("Such as requests, errors, error_rate, duration_ms or app.total"),
      ...SERVICE,
      ...OPERATION,
      by: z.enum(["service", "operation"]).optional().describe("A series for each"),
      ...PERIOD,
      ...STEP,
      ...paging(100, 2000),
    },
    async (records, given) => {
      await assertMetric(records, given.metric);
      const step = await stepOf(records, given);
      const series = {
        none: sql`NULL AS service, NULL AS operation`,
        service: sql`service, NULL AS operation`,
        operation: sql`service, operation`,
      }[given.by ?? "none"];
      const figures = COUNTERS.includes(given.metric)
        ? sql`total(total) AS value, NULL AS max, sum(count) AS samples`
        : sql`round(total(total) / sum(count), 3) AS value, round(max(peak), 3) AS max, sum(count) AS samples`;
      const query = sql`SELECT (end_us - 1) - (end_us - 1) % ${step} AS at_us, ${series}, ${figures}
        FROM ${points(sql`name = ${given.metric} AND ${ofSeries(given)}`, given)} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`;
      return { ...(await paged(records, given, query)), note: `Steps of ${step / MINUTE} min, named by their start.` };
    },
  ),
  tool(
    "compare_metrics",
    "Every metric before and after a time, with the largest changes first. Counts are given per minute.",
    {
      at: Time.describe("The time that parts the two"),
      minutes: whole(1, 1440).default(60).describe("The length of each side"),
      metric: text("Only this metric").optional(),
      ...SERVICE,
      ...paging(25, 100),
    },
    async (records, given) => {
      const { at, minutes, metric } = given;
      if (metric) await assertMetric(records, metric);
      const period = { since: at - minutes * MINUTE, until: Math.min(at + minutes * MINUTE, records.sight.cut_us) };
      const isCounter = sql`name IN (SELECT value FROM json_each(${JSON.stringify(COUNTERS)}))`;
      const side = (when: Sql, lengthUs: number): Sql => sql`round(total(total) FILTER (WHERE ${when})
        / iif(${isCounter}, ${Math.max(1, lengthUs / MINUTE)}, sum(count) FILTER (WHERE ${when})), 3)`;
      const [early, late] = [sql`end_us <= ${at}`, sql`end_us > ${at}`];
      const which = allOf(ofSeries(given), metric && sql`name = ${metric}`);
      // A change counts for more the more samples stand behind it. Latency under 50 ms is noise.
      const query = sql`SELECT * FROM (SELECT name AS metric, service, operation,
          ${side(early, at - period.since)} AS before, ${side(late, period.until - at)} AS after,
          total(count) FILTER (WHERE ${early}) AS samples_before, total(count) FILTER (WHERE ${late}) AS samples_after
        FROM ${points(which, period)} GROUP BY 1, 2, 3)
        ORDER BY abs(after - before) / (abs(after) + abs(before) + iif(metric GLOB '*_ms', 50, 0.01))
          * sqrt(min(samples_before, samples_after, 50)) DESC, 1, 2, 3`;
      return paged(records, given, query);
    },
  ),
  tool(
    "list_alerts",
    "The alerts that were firing in a period, newest first.",
    { ...SERVICE, ...PERIOD, ...paging(30, 200) },
    (records, given) => {
      const { since = 0, until } = given;
      const which = allOf(ofSeries(given), during(sql`fired_us`, { until }), sql`ifnull(resolved_us >= ${since}, 1)`);
      return paged(records, given, sql`SELECT * FROM alerts WHERE ${which} ORDER BY fired_us DESC, name, service`);
    },
  ),
];
