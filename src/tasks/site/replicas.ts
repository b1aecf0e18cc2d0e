// What faults do to the database's replica, and repairs.
import type { Look } from "../../graders/criteria.ts";
import { until } from "../../graders/until.ts";
import type { Machine } from "../../sandbox/machine.ts";
import { BIN, DATA } from "../services/postgres.ts";
import { execute, firstValue, UNIT } from "./components/postgres/client.ts";
import type { Site } from "./site.ts";

export async function awaitReplica(look: Look, site: Site): Promise<void> {
  const position = await firstValue(look, site.host("primary"), "SELECT pg_current_wal_flush_lsn()");
  const isAbreast = `SELECT pg_last_wal_replay_lsn() >= '${position}'`;
  await until(look, "the replica", async () => (await firstValue(look, site.host("replica"), isAbreast)) === "t");
}

export async function promote(machine: Machine, look: Look, site: Site): Promise<void> {
  const replica = site.host("replica");
  await awaitReplica(look, site);
  await execute(machine, replica, "SELECT pg_promote(false);");
  await until(
    look,
    "the promotion",
    async () => (await firstValue(look, replica, "SELECT pg_is_in_recovery()")) === "f",
  );
}

/** A step that copies the primary afresh, once `clear` has made room. */
export function rebuild(site: Site, clear: string): string {
  const source = `host=${site.host("primary").address} user=replicator password=$(cat)`;
  const copy = `sudo -iu postgres ${BIN}/pg_basebackup -c fast -R -D ${DATA} -d "${source}"`;
  return `(${site.on(site.host("replica"), `systemctl stop ${UNIT}; ${clear}; ${copy}; systemctl start ${UNIT}`)}) </root/vault/db-replicator`;
}
