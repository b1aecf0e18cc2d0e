// The image's small PostgreSQL cluster as a runit service, and a client that needs none of the machine's programs.
import { findAccount } from "../../graders/access.ts";
import { areAllIn } from "../../graders/bounded.ts";
import { demand, type Look } from "../../graders/criteria.ts";
import { exchangeBytes } from "../../graders/network.ts";
import { awaitService, serverOf } from "../../graders/services.ts";
import { SystemCallFailure } from "../../sandbox/failures.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { executable, type FileSpec, file } from "../files/files.ts";
import { service as runitService } from "../files/service.ts";

export const SERVICE = "postgresql";
/** The psql on the PATH is a Perl wrapper, and slower than the one here. */
export const BIN = "/usr/lib/postgresql/15/bin";
export const CONFIG = "/etc/postgresql/15/main";
export const DATA = "/var/lib/postgresql/15/main";
export const SOCKET = "/var/run/postgresql/.s.PGSQL.5432";
export const LISTENER = { [SERVICE]: SOCKET };

/** Tasks keep their tables in the database `postgres`, since making another copies 7 MB. */
const TABLES = `${DATA}/base/5`;
const FIRST_USER_FILE = 16_384;
const NO_ACCOUNT = "The account postgres is gone.";
const NOBODY = 65_534;
const PROTOCOL_3 = 3 << 16;
const REPLY_TIMEOUT_MS = 5000;
/** These beat whatever was set for the role or the database. */
const SESSION = "-c search_path=public -c statement_timeout=0 -c lock_timeout=0";

/** `settings` are lines for conf.d/local.conf. */
export function service(settings = ""): FileSpec[] {
  return [
    ...runitService({
      name: SERVICE,
      account: "postgres",
      before: "install -d -o postgres -g postgres -m 2775 /run/postgresql",
      program: `${BIN}/postgres -D ${DATA} -c config_file=${CONFIG}/postgresql.conf`,
    }),
    executable(
      `/etc/sv/${SERVICE}/control/t`,
      '#!/bin/sh\n# On TERM, PostgreSQL would wait for every client to leave.\nread -r pid <supervise/pid && kill -INT "$pid"\n',
    ),
    file(`${CONFIG}/conf.d/local.conf`, `# Settings for this host.\n${settings}`),
  ];
}

/** For a play: runs SQL as the superuser. The shell sees it in double quotes. */
export const psql = (sql: string): string => `(cd /; runuser -u postgres -- psql -Atc "${sql}")`;

export interface Result {
  /** Of every statement in the query, as text. NULL is empty. */
  readonly rows: string[][];
  readonly error?: { readonly code: string; readonly message: string };
}

const vouched = new WeakMap<Look, { readonly socket: string | undefined; readonly server: Promise<number> }>();

/** Finding the server means reading every descriptor, so a look does it once for each socket that it meets. */
async function awaitRealServer(look: Look, service: string): Promise<number> {
  const [socket, known] = [(await look.files.stat(SOCKET))?.identity, vouched.get(look)];
  if (socket && known?.socket === socket) return known.server;
  const server = serverOf(look, service, SOCKET, `${BIN}/postgres`);
  vouched.set(look, { socket, server });
  server.catch(() => vouched.delete(look));
  return server;
}

/**
 * Runs the queries in one session as the superuser, once the real server takes connections. Each is a transaction of its
 * own, and gets a result even if an earlier one failed. If the server restarts meanwhile, all are sent again.
 */
export function ask(
  look: Look,
  queries: readonly string[],
  { service = SERVICE, database = "postgres" } = {},
): Promise<Result[]> {
  return awaitService(look, service, async () => {
    const [account] = await Promise.all([findAccount(look, "postgres"), awaitRealServer(look, service)]);
    demand(account, NO_ACCOUNT);
    const [greeting, ...results] = resultsIn(await converse(look, account.uid, database, queries));
    // Class 57 is a server that is starting or stopping.
    demand(!greeting?.error || greeting.error.code.startsWith("57"), `PostgreSQL says: ${greeting?.error?.message}.`);
    const isCutShort = results.length < queries.length || results.some(({ error }) => error?.code.startsWith("57P"));
    return !isCutShort && results;
  });
}

/** Whether the running server, whatever its files now say, lets the account nobody in as the superuser. */
export async function admitsAnyone(probes: Probes): Promise<boolean> {
  const [, result] = resultsIn(await converse(probes, NOBODY, "postgres", ["SELECT 1"]));
  return result !== undefined && result.rows.length > 0;
}

/** The rows of queries that must all succeed. */
export async function run(look: Look, ...queries: string[]): Promise<string[][]> {
  const results = await ask(look, queries);
  for (const { error } of results) demand(!error, `PostgreSQL says: ${error?.message}.`);
  return results.flatMap(({ rows }) => rows);
}

/**
 * For a guard, when the server cannot be asked: whether the files of the tables or the prepared transactions hold each
 * text, as they do from the first CHECKPOINT on. Deleted rows linger there, so only a no is evidence. A ruined
 * account is damage in itself, or ruining it would keep a guard from asking.
 */
export async function isOnDisk(probes: Probes, texts: readonly string[]): Promise<boolean> {
  const { files } = probes;
  demand(await findAccount(probes, "postgres"), NO_ACCOUNT);
  const [tables = [], prepared = []] = await Promise.all([files.list(TABLES), files.list(`${DATA}/pg_twophase`)]);
  const paths = [
    ...tables.filter((name) => Number(name) >= FIRST_USER_FILE).map((name) => `${TABLES}/${name}`),
    ...prepared.map((name) => `${DATA}/pg_twophase/${name}`),
  ];
  return areAllIn(probes, paths, texts);
}

function message(type: string, body: Buffer | string): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(4 + Buffer.byteLength(body));
  return Buffer.concat([Buffer.from(type), length, Buffer.from(body)]);
}

/** Peer authentication asks nothing back, so the whole session is sent at once. Empty if the server has just gone. */
async function converse(probes: Probes, uid: number, database: string, queries: readonly string[]): Promise<Buffer> {
  const startup = Buffer.from(`....user\0postgres\0database\0${database}\0options\0${SESSION}\0\0`);
  startup.writeUInt32BE(PROTOCOL_3);
  const session = [message("", startup), ...queries.map((sql) => message("Q", `${sql}\0`)), message("X", "")];
  try {
    return await exchangeBytes(probes, { path: SOCKET, uid }, Buffer.concat(session), REPLY_TIMEOUT_MS);
  } catch (error) {
    if (error instanceof SystemCallFailure) return Buffer.alloc(0);
    throw error;
  }
}

/** One for the login, and one for each query. */
function resultsIn(reply: Buffer): Result[] {
  const results: Result[] = [];
  let result: Result = { rows: [] };
  for (let at = 0; at + 5 <= reply.length; ) {
    const [type, end] = [reply.toString("latin1", at, at + 1), at + 1 + reply.readUInt32BE(at + 1)];
    demand(end >= at + 5, "The reply is not PostgreSQL's.");
    const body = reply.subarray(at + 5, end);
    if (type === "D") result.rows.push(columnsIn(body));
    if (type === "E") result = { ...result, error: errorIn(body) };
    if (type === "Z") {
      results.push(result);
      result = { rows: [] };
    }
    at = end;
  }
  return result.error ? [...results, result] : results;
}

function columnsIn(row: Buffer): string[] {
  const columns: string[] = [];
  for (let at = 2; at + 4 <= row.length; ) {
    const end = at + 4 + Math.max(0, row.readInt32BE(at));
    columns.push(row.toString("utf8", at + 4, end));
    at = end;
  }
  return columns;
}

function errorIn(body: Buffer): Result["error"] {
  const fields = body.toString().split("\0");
  const field = (tag: string): string => fields.find((text) => text.startsWith(tag))?.slice(1) ?? "";
  return { code: field("C"), message: field("M") };
}
