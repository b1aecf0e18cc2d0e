import { z } from "zod";
import { invalid } from "../../protocol/errors.ts";
import { STEP, stepOf } from "./metric-tools.ts";
import { withTimes } from "./records.ts";
import { allOf, holds, type Sql, sql } from "./sql.ts";
import {
  direction,
  during,
  NO_RELEASES,
  OPERATION,
  ORDER,
  PERIOD,
  paged,
  paging,
  SERVICE,
  text,
  tool,
} from "./tool.ts";

const MOST_SPANS = 200;
const DURATION = sql`round((end_us - start_us) / 1000.0, 1)`;

const SPAN_FILTER = {
  ...SERVICE,
  ...OPERATION,
  status: z.enum(["ok", "error"]).optional().describe("Only spans that ended so"),
  min_ms: z.coerce.number<number>().min(0).optional().describe("Only spans that took this long"),
  contains: text("Text in the attributes or the error, such as a customer or a SKU").optional(),
  ...PERIOD,
};

function spansLike(given: z.output<z.ZodObject<typeof SPAN_FILTER>>): Sql {
  const { service, operation, status, min_ms, contains } = given;
  return allOf(
    during(sql`end_us`, given),
    service && sql`service = ${service}`,
    operation && sql`name = ${operation}`,
    status && (status === "ok" ? sql`status = 'OK'` : sql`status = 'ERROR'`),
    min_ms && sql`end_us - start_us >= ${min_ms * 1000}`,
    contains && sql`${holds(sql`attributes`, contains)} OR ${holds(sql`status_message`, contains)}`,
  );
}

const LOG_FILTER = {
  ...SERVICE,
  severity: z.enum(["info", "warn", "error"]).optional().describe("This or worse"),
  contains: text("Text in the line").optional(),
  ...PERIOD,
};

function logsLike(given: z.output<z.ZodObject<typeof LOG_FILTER>>): Sql {
  const { service, severity = "info", contains } = given;
  return allOf(
    during(sql`at_us`, given),
    service && sql`service = ${service}`,
    { info: undefined, warn: sql`severity != 'INFO'`, error: sql`severity = 'ERROR'` }[severity],
    contains && holds(sql`body`, contains),
  );
}

/** Not one that only passes on the failure of a call. */
const IS_ORIGIN = sql`status_message NOT GLOB '* answered 5??' AND status_message NOT GLOB 'calling *'
  AND (kind = 'CLIENT' OR status_message NOT GLOB '*Connection refused')`;

/** The line without its digits. */
const PATTERN = [..."0123456789"].reduce((body, digit) => sql`replace(${body}, ${digit}, '')`, sql`body`);

export const TRACE_TOOLS = [
  tool(
    "search_traces",
    "Requests from outside, a row each, by the span with which they entered the shop.",
    { ...SPAN_FILTER, ...ORDER, ...paging(20, 100) },
    (records, given) => {
      const query = sql`SELECT start_us AS at_us, trace_id, name AS operation, ${DURATION} AS ms, status, attributes
        FROM spans WHERE parent_span_id IS NULL AND ${spansLike(given)} ORDER BY end_us ${direction(given)}, span_id`;
      return paged(records, given, query);
    },
  ),
  tool(
    "search_spans",
    "Spans of any service, with their attributes.",
    { ...SPAN_FILTER, ...ORDER, ...paging(20, 100) },
    (records, given) => {
      const query = sql`SELECT start_us AS at_us, trace_id, service, version, name AS operation, ${DURATION} AS ms,
          status_message AS error, attributes
        FROM spans WHERE ${spansLike(given)} ORDER BY end_us ${direction(given)}, span_id`;
      return paged(records, given, query);
    },
  ),
  tool(
    "get_trace",
    "One request: its spans in order, and its log lines.",
    { trace_id: text("As a search gave it") },
    async (records, { trace_id }) => {
      const spans = await records.all(sql`SELECT span_id, parent_span_id, start_us AS at_us, service, version,
          name AS operation, ${DURATION} AS ms, status_message AS error, attributes
        FROM spans WHERE trace_id = ${trace_id} ORDER BY start_us, end_us DESC LIMIT ${MOST_SPANS}`);
      if (spans.length === 0) throw invalid("trace_id", "there is no such trace");
      const logs = await records.all(sql`SELECT service || ' ' || severity || ' ' || body AS line
        FROM logs WHERE trace_id = ${trace_id} ORDER BY at_us, body LIMIT ${MOST_SPANS}`);
      const depths = new Map<unknown, number>();
      const rows = spans.map(({ span_id, parent_span_id, ...span }) => {
        const depth = (depths.get(parent_span_id) ?? -1) + 1;
        depths.set(span_id, depth);
        return withTimes({ depth, ...span });
      });
      return { rows, text: logs.map(({ line }) => line).join("\n") };
    },
  ),
  tool(
    "group_spans",
    "Counts spans by the value of an attribute, with the commonest first.",
    {
      by: text("An attribute, such as client.address or app.country, or else version"),
      mean_of: text("An attribute to average in each group, such as app.discount").optional(),
      ...SPAN_FILTER,
      ...paging(20, 100),
    },
    async (records, given) => {
      const attribute = (name: string): Sql => sql`attributes ->> ${`$."${name.replace(/["\\\0]/g, "")}"`}`;
      const value = given.by === "version" ? sql`service || ' ' || version` : attribute(given.by);
      const mean = given.mean_of ? sql`round(avg(${attribute(given.mean_of)}), 2)` : sql`NULL`;
      const query = sql`SELECT ${value} AS value, count(*) AS spans, total(status = 'ERROR') AS errors, ${mean} AS mean,
          min(end_us) AS first_us, max(end_us) AS last_us
        FROM spans WHERE ${spansLike(given)} AND value IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1`;
      const isHidden = given.by === "version" && records.sight.hides_releases;
      return { ...(await paged(records, given, query)), ...(isHidden && { note: NO_RELEASES }) };
    },
  ),
  tool(
    "list_errors",
    "Errors where they began, with the first and last of each in the period. service_map shows how they spread.",
    { ...SERVICE, ...PERIOD, ...paging(30, 100) },
    (records, given) => {
      const query = sql`SELECT service, name AS operation, status_message AS error, count(*) AS count,
          min(end_us) AS first_us, max(end_us) AS last_us, min(trace_id) AS example_trace
        FROM spans WHERE ${spansLike({ ...given, status: "error" })} AND ${IS_ORIGIN}
        GROUP BY 1, 2, 3 ORDER BY first_us, 1, 2, 3`;
      return paged(records, given, query);
    },
  ),
  tool(
    "search_logs",
    "Log lines, the proxy's among them.",
    { ...LOG_FILTER, ...ORDER, ...paging(30, 200) },
    (records, given) => {
      const query = sql`SELECT * FROM logs WHERE ${logsLike(given)} ORDER BY at_us ${direction(given)}, service, body`;
      return paged(records, given, query);
    },
  ),
  tool(
    "count_logs",
    "How many log lines there were, over time.",
    { ...LOG_FILTER, ...STEP, ...paging(100, 2000) },
    async (records, given) => {
      const query = sql`SELECT at_us - at_us % ${await stepOf(records, given)} AS at_us, count(*) AS lines
        FROM logs WHERE ${logsLike(given)} GROUP BY 1 ORDER BY 1`;
      return paged(records, given, query);
    },
  ),
  tool(
    "log_patterns",
    "Log lines grouped by their words, with the commonest first.",
    { ...LOG_FILTER, ...paging(30, 100) },
    (records, given) => {
      const query = sql`SELECT service, severity, count(*) AS lines, min(at_us) AS first_us, max(at_us) AS last_us,
          min(body) AS example
        FROM logs WHERE ${logsLike(given)} GROUP BY 1, 2, ${PATTERN} ORDER BY lines DESC, 1, example`;
      return paged(records, given, query);
    },
  ),
];
