// What the desk's tools are made of.
import { z } from "zod";
import { parse } from "../../protocol/errors.ts";
import { Time } from "../answer.ts";
import type { Row } from "./readers.ts";
import { type Records, withTimes } from "./records.ts";
import type { Narrowing } from "./row-search.ts";
import { type Sql, sql } from "./sql.ts";

export interface DeskResult {
  readonly rows: Row[];
  /** A diff or a file. */
  readonly text?: string;
  readonly note?: string;
  /** There if there are more rows. */
  readonly next_page?: number;
}

export interface DeskTool {
  readonly name: string;
  readonly description: string;
  readonly parameters: z.ZodObject;
  run(records: Records, given: unknown, narrow?: Narrowing): Promise<DeskResult>;
}

export function tool<Shape extends z.ZodRawShape>(
  name: string,
  description: string,
  shape: Shape,
  run: (records: Records, given: z.output<z.ZodObject<Shape>>) => Promise<DeskResult>,
): DeskTool {
  const parameters = z.strictObject(shape);
  const withoutNulls = (given: unknown): unknown =>
    given?.constructor === Object ? Object.fromEntries(Object.entries(given).filter(([, one]) => one !== null)) : given;
  return {
    name,
    description,
    parameters,
    run: async (records, given, narrow) =>
      run(records, { ...parse(parameters, withoutNulls(given ?? {}), "arguments"), narrow } as never),
  };
}

const MOST_PAGES = 1000;

export const NO_RELEASES =
  "This shop keeps no record of its releases, and no version on a span or a log line. It has commits.";

export const text = (description: string) => z.string().min(1).max(200).describe(description);
export const whole = (least: number, most: number) => z.coerce.number<number>().int().min(least).max(most);

export const SERVICE = { service: text("Only this service").optional() };
export const OPERATION = { operation: text("Only this operation, such as /quote").optional() };
export const PERIOD = {
  since: Time.optional().describe("From this time on, such as 2025-03-04T14:05Z"),
  until: Time.optional().describe("Up to this time"),
};
export const ORDER = { order: z.enum(["newest", "oldest"]).default("newest").describe("Which come first") };

export const paging = (usual: number, most: number) => ({
  limit: whole(1, most).default(usual).describe("Rows a page"),
  page: whole(1, MOST_PAGES).default(1).describe("Which page"),
});

export interface Period {
  readonly since?: number;
  readonly until?: number;
}

export const during = (column: Sql, { since = 0, until = Number.MAX_SAFE_INTEGER }: Period): Sql =>
  sql`${column} BETWEEN ${since} AND ${until}`;

export const direction = ({ order }: { order: string }): Sql => (order === "oldest" ? sql`ASC` : sql`DESC`);

export async function paged(
  records: Records,
  { limit, page, narrow = (all) => all }: { limit: number; page: number; narrow?: Narrowing },
  query: Sql,
): Promise<DeskResult> {
  const rows = await records.all(sql`${narrow(query)} LIMIT ${limit + 1} OFFSET ${(page - 1) * limit}`);
  return { rows: rows.slice(0, limit).map(withTimes), ...(rows.length > limit && { next_page: page + 1 }) };
}
