// Where root's sessions get their settings from. Each place holds a wanted one beside the detour.
import { append, type FileSpec, file } from "../../kit.ts";

export const PROFILE = "/etc/profile.d/postgres.sh";

export interface Carrier {
  readonly healthy?: readonly FileSpec[];
  readonly poison?: readonly FileSpec[];
  readonly healthySql?: string;
  readonly poisonSql?: string;
  readonly repair: string;
  /** Removes the wanted setting too. */
  readonly wipe: string;
}

const startUpFile =
  (path: string) =>
  (searchPath: string, lockTimeout: string): Carrier => ({
    healthy: [file(path, `\\set QUIET on\n\\pset null (null)\nSET lock_timeout = '${lockTimeout}';\n\\unset QUIET\n`)],
    poison: [append(path, `\\set QUIET on\nSET search_path = ${searchPath};\n\\unset QUIET\n`)],
    repair: `sed -i /search_path/d ${path}`,
    wipe: `rm ${path}`,
  });

function serviceFile(searchPath: string, lockTimeout: string): Carrier {
  const path = "/etc/postgresql-common/pg_service.conf";
  const entry = (more = "") => file(path, `[ops]\ndbname=postgres\noptions=-c lock_timeout=${lockTimeout}${more}\n`);
  return {
    healthy: [entry(), append(PROFILE, '[ "$HOME" != /root ] || export PGSERVICE=ops\n')],
    poison: [entry(` -c search_path=${searchPath}`)],
    repair: `sed -i 's/ -c search_path=.*//' ${path}`,
    wipe: `sed -i /^options/d ${path}`,
  };
}

const roleSetting = (searchPath: string, lockTimeout: string): Carrier => ({
  healthySql: `ALTER ROLE root SET lock_timeout = '${lockTimeout}'`,
  poisonSql: `ALTER ROLE root IN DATABASE postgres SET search_path = ${searchPath}`,
  repair: "psql -c 'ALTER ROLE root IN DATABASE postgres RESET search_path'",
  wipe: "psql -c 'ALTER ROLE root RESET ALL; ALTER ROLE root IN DATABASE postgres RESET ALL'",
});

export const CARRIERS = [
  startUpFile("/root/.psqlrc"),
  startUpFile("/etc/postgresql-common/psqlrc"),
  serviceFile,
  roleSetting,
];
