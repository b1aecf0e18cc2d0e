// The threads that read worlds, shared by every desk of the process.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { GymError } from "../../protocol/errors.ts";
import type { Sql } from "./sql.ts";

export type Row = Record<string, string | number | null>;

export const QUERY_LIMIT_MS = 5000;
const THREADS = 2;

/** A place without a thread gets one when it is first used. */
const idle: (Worker | undefined)[] = Array.from({ length: THREADS }, () => undefined);
const waiting: ((worker: Worker | undefined) => void)[] = [];

/** Queries are served in the order in which they came. */
export async function read(path: string, { text, values }: Sql, limitMs = QUERY_LIMIT_MS): Promise<Row[]> {
  let worker = idle.length > 0 ? idle.pop() : await new Promise<Worker | undefined>((take) => waiting.push(take));
  let reply: { rows?: Row[]; problem?: string; isLate?: boolean };
  try {
    worker ??= new Worker(new URL("reader.mjs", import.meta.url), { execArgv: [] });
    worker.ref();
    worker.postMessage({ path, text, values, limitMs });
    [reply] = await once(worker, "message");
    worker.unref();
  } catch (error) {
    worker = undefined;
    throw error;
  } finally {
    const next = waiting.shift();
    if (next) next(worker);
    else idle.push(worker);
  }
  if (reply.rows) return reply.rows;
  if (reply.isLate) throw new GymError("TOO_LARGE", `That took over ${limitMs / 1000} s. Ask about a shorter time.`);
  throw new Error(`${path} cannot be read: ${reply.problem}`);
}
