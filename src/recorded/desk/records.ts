// A world as it stood at a cut. Every query of the desk goes through these views, which take the tables' own names.
import { isoOf } from "../time.ts";
import type { Cut } from "../world.ts";
import { type Row, read } from "./readers.ts";
import { type Sql, sql } from "./sql.ts";

export type Sight = Pick<Cut, "cut_us" | "hides_releases" | "dashboards_only">;

export class Records {
  readonly #views: Sql;

  constructor(
    private readonly path: string,
    readonly sight: Sight,
  ) {
    const { cut_us: cut, hides_releases: isHidden } = sight;
    const hasCode = Number(!sight.dashboards_only);
    const version = isHidden ? sql`NULL` : sql`version`;
    // Asking the time for every row would cost more than the query.
    const inTime = sql`(id & 255 OR in_time())`;
    this.#views = sql`WITH
      spans AS NOT MATERIALIZED (SELECT trace_id, span_id, parent_span_id, service, ${version} AS version, name, kind,
        start_us, end_us, status, status_message, attributes FROM main.spans WHERE ${inTime} AND end_us <= ${cut}),
      logs AS NOT MATERIALIZED (SELECT at_us, service, ${version} AS version, severity, body, trace_id
        FROM main.logs WHERE ${inTime} AND at_us <= ${cut}),
      metrics AS NOT MATERIALIZED (SELECT * FROM main.metrics WHERE end_us <= ${cut}),
      series AS NOT MATERIALIZED (SELECT * FROM main.series WHERE first_us <= ${cut}),
      alerts AS NOT MATERIALIZED (SELECT name, service, fired_us,
        iif(resolved_us <= ${cut}, resolved_us, NULL) AS resolved_us, summary FROM main.alerts WHERE fired_us <= ${cut}),
      commits AS NOT MATERIALIZED (SELECT * FROM main.commits WHERE at_us <= ${cut} AND ${hasCode}),
      files AS NOT MATERIALIZED (SELECT * FROM main.files WHERE at_us <= ${cut} AND ${hasCode}),
      releases AS NOT MATERIALIZED (SELECT * FROM main.releases WHERE at_us <= ${cut} AND ${hasCode} AND NOT ${Number(isHidden)})`;
  }

  all(query: Sql): Promise<Row[]> {
    return read(this.path, sql`${this.#views} ${query}`);
  }
}

/** A column such as at_us becomes `at`, in ISO 8601. */
export function withTimes(row: Row): Row {
  return Object.fromEntries(
    Object.entries(row).map(([column, value]) =>
      column.endsWith("_us") ? [column.slice(0, -3), value === null ? null : isoOf(Number(value))] : [column, value],
    ),
  );
}
