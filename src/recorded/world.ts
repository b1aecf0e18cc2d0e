// world.db, as it is stored. A change here needs a new FORMAT, and a way to open the old one.
import { createRequire } from "node:module";
import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { z } from "zod";
import { messageOf, parse } from "../protocol/errors.ts";

export const FORMAT = 2;
/** "rgym" */
const APPLICATION_ID = 0x7267796d;

/**
 * Times are microseconds since 1970. The desk reads none of the last five tables.
 * Format 1 has no `blocks`, its faults have no `also` and no `shape`, and its harms no `is_located`.
 */
export const SCHEMA = `
PRAGMA application_id = ${APPLICATION_ID};
PRAGMA user_version = ${FORMAT};
CREATE TABLE spans (id INTEGER PRIMARY KEY, trace_id TEXT, span_id TEXT, parent_span_id TEXT, service TEXT, version TEXT,
  name TEXT, kind TEXT, start_us INTEGER, end_us INTEGER, status TEXT, status_message TEXT, attributes TEXT);
CREATE TABLE logs (id INTEGER PRIMARY KEY, at_us INTEGER, service TEXT, version TEXT, severity TEXT, body TEXT,
  trace_id TEXT);
CREATE TABLE metrics (name TEXT, service TEXT, operation TEXT, end_us INTEGER, count INTEGER, total REAL, peak REAL,
  PRIMARY KEY (name, service, operation, end_us)) WITHOUT ROWID;
CREATE TABLE series (name TEXT, service TEXT, operation TEXT, first_us INTEGER);
CREATE TABLE alerts (name TEXT, service TEXT, fired_us INTEGER, resolved_us INTEGER, summary TEXT);
CREATE TABLE commits (hash TEXT PRIMARY KEY, at_us INTEGER, author TEXT, message TEXT, diff TEXT);
CREATE TABLE files (hash TEXT, path TEXT, at_us INTEGER, content TEXT);
CREATE TABLE releases (at_us INTEGER, service TEXT, hash TEXT);
CREATE TABLE blocks (end_us INTEGER PRIMARY KEY, archive BLOB);
CREATE TABLE faults (id INTEGER PRIMARY KEY, kind TEXT, component TEXT, hash TEXT, start_us INTEGER, end_us INTEGER,
  why TEXT, also TEXT, shape TEXT);
CREATE TABLE harms (fault INTEGER, at_us INTEGER, trace_id TEXT, customer TEXT, area TEXT, symptom TEXT, signal TEXT,
  failing TEXT, is_located INTEGER);
CREATE TABLE tasks (number INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE about (json TEXT);`;

export const INDEXES = `
CREATE INDEX spans_by_time ON spans (end_us);
CREATE INDEX spans_by_trace ON spans (trace_id);
CREATE INDEX spans_by_operation ON spans (service, name, end_us);
CREATE INDEX root_spans ON spans (end_us) WHERE parent_span_id IS NULL;
CREATE INDEX failed_spans ON spans (end_us) WHERE status = 'ERROR';
CREATE INDEX logs_by_time ON logs (at_us);
CREATE INDEX logs_by_trace ON logs (trace_id);`;

export const FaultKind = z.enum(["release", "outage", "flood", "setting", "data", "dependency"]);
export type FaultKind = z.infer<typeof FaultKind>;

/** A hash is that of a commit, or the id of a change of a setting or of an import. Without one, a cause is known by its time. */
const CauseName = z.object({ kind: FaultKind, component: z.string(), hash: z.string().nullable() });
export type CauseName = z.infer<typeof CauseName>;

export interface Fault extends CauseName {
  readonly id: number;
  readonly also: CauseName[];
  readonly start_us: number;
  readonly end_us: number | null;
  readonly why: string;
}

export const Area = z.enum(["browsing", "basket", "checkout"]);
export type Area = z.infer<typeof Area>;

/** A broken promise, as a shopper met it. */
export interface Harm {
  readonly fault: number;
  readonly at_us: number;
  readonly trace_id: string;
  readonly customer: string;
  readonly area: Area;
  readonly symptom: string;
  /** Text in the trace that shows it. */
  readonly signal: string;
  /** The services whose answers were wrong, with commas. */
  readonly failing: string;
  /** 0 if the trace shows that an answer was wrong, but not where it went wrong. */
  readonly is_located?: number;
}

/** From the earliest to the latest time that is right. */
const Span = z.tuple([z.int(), z.int()]);

const KeyCause = CauseName.extend({
  fault: z.int(),
  also: z.array(CauseName).optional().describe("Names that are as true, such as the other of two changes"),
  start: Span,
  end: Span.nullable().describe("Null if it is still going on at the cut"),
  why: z.string(),
  signal: z.string(),
  affected: z.array(z.string()),
});
export type KeyCause = z.infer<typeof KeyCause>;

/** What is left out is not narrowed. */
const Complaint = z.object({ area: Area.optional(), symptom: z.string().optional() });
export type Complaint = z.infer<typeof Complaint>;

export const Cut = z.object({
  ticket: z.string(),
  cut_us: z.int().describe("Nothing later exists"),
  window: Span.describe("The time that the ticket asks about"),
  complaints: z.array(Complaint),
  detail: z.enum(["specific", "area", "vague"]),
  time: z.enum(["exact", "range", "day"]),
  hides_releases: z.boolean(),
  dashboards_only: z.boolean().optional(),
  has_later_outage: z.boolean(),
  causes: z.array(KeyCause).min(1),
  borderline: z.array(KeyCause).describe("Faults at the edge of the ticket, which neither earn nor cost"),
});
export type Cut = z.infer<typeof Cut>;

export const About = z.object({
  hash: z.string().regex(/^[0-9a-f]{12}$/),
  seed: z.int(),
  split: z.enum(["train", "validation", "test"]),
  is_renamed: z.boolean(),
  opens_us: z.int(),
  closes_us: z.int(),
});
export type About = z.infer<typeof About>;

export interface World extends About {
  readonly path: string;
  readonly format: number;
  readonly cuts: readonly Cut[];
}

export type Database = DatabaseSyncInstance;

/** SQLite is loaded on first use, so that it costs nothing where there is no world. */
export function openDatabase(path: string, readOnly = true): Database {
  const sqlite: typeof import("@photostructure/sqlite") = createRequire(import.meta.url)("@photostructure/sqlite");
  return new sqlite.DatabaseSync(path, { readOnly });
}

export const rowsOf = <Row>(db: Database, query: string, ...values: (string | number)[]): Row[] =>
  db.prepare(query).all(...values) as Row[];

export function openWorld(path: string): World {
  let db: Database | undefined;
  try {
    db = openDatabase(path);
    const [header] = rowsOf<{ application_id: number; user_version: number }>(
      db,
      "SELECT * FROM pragma_application_id, pragma_user_version",
    );
    if (header?.application_id !== APPLICATION_ID) throw new Error("`rootgym record` did not make it");
    if (header.user_version > FORMAT)
      throw new Error(`it has format ${header.user_version}, and this rootgym reads up to ${FORMAT}. Upgrade rootgym`);
    const [[about], cuts] = ["about", "tasks ORDER BY number"].map((table) =>
      rowsOf<{ json: string }>(db as Database, `SELECT json FROM ${table}`).map(({ json }) => JSON.parse(json)),
    ) as [unknown[], unknown[]];
    return {
      ...parse(About, about, "about"),
      path,
      format: header.user_version,
      cuts: parse(z.array(Cut), cuts, "tasks"),
    };
  } catch (error) {
    throw new Error(`${path} cannot be opened as a world: ${messageOf(error)}`);
  } finally {
    db?.close();
  }
}
