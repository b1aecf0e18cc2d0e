import { demand, type Look } from "../../../../graders/criteria.ts";
import type { Machine, RunOptions } from "../../../../sandbox/machine.ts";
import { ask, BIN } from "../../../services/postgres.ts";
import type { Host } from "../../estate.ts";
import { quoted, type Site } from "../../site.ts";

export const UNIT = "postgresql@15-main";
export const DATABASE = "app";

/** For a grader: the rows of queries that must all succeed, as the superuser. */
export async function query(look: Look, host: Host, ...queries: string[]): Promise<string[][]> {
  const results = await ask(look.on(host.name), queries, { service: UNIT, database: DATABASE });
  for (const { error } of results) demand(!error, `PostgreSQL on ${host.name} says: ${error?.message}.`);
  return results.flatMap(({ rows }) => rows);
}

export const firstValue = async (look: Look, host: Host, sql: string): Promise<string | undefined> =>
  (await query(look, host, sql))[0]?.[0];

/** For set-up: what a program on that host prints. It must succeed. */
export async function mustRun(
  machine: Machine,
  host: { readonly name: string },
  argv: readonly string[],
  options?: RunOptions,
): Promise<string> {
  const { exitCode, stdout, stderr } = await machine.on(host.name).run(argv, { cwd: "/", ...options });
  if (exitCode !== 0) throw new Error(`${argv.join(" ").slice(0, 80)} failed on ${host.name}: ${stderr}`);
  return stdout;
}

export const AS_POSTGRES = ["/usr/bin/setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups"];

/** For set-up: runs SQL as the superuser, a statement at a time. However slow the host, the log does not show it. */
export const execute = (machine: Machine, host: Host, sql: string): Promise<string> =>
  mustRun(machine, host, [...AS_POSTGRES, `${BIN}/psql`, "-XAtq", "-v", "ON_ERROR_STOP=1", DATABASE], {
    stdin: sql,
    env: { PGOPTIONS: "-c log_min_duration_statement=-1" },
  });

/** A step that runs these statements as the superuser. */
export const sql = (site: Site, host: Host, ...statements: string[]): string =>
  site.on(host, `sudo -iu postgres psql ${DATABASE} ${statements.map((one) => `-c ${quoted(one)}`).join(" ")}`);
