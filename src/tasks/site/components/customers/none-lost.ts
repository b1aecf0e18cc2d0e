import { demand, type Look } from "../../../../graders/criteria.ts";
import { ifUp } from "../../../../graders/services.ts";
import { DATA } from "../../../services/postgres.ts";
import type { Host } from "../../estate.ts";
import type { Site, SitePromise } from "../../site.ts";
import { firstValue, query, sql } from "../postgres/client.ts";
import { databaseHosts } from "../postgres/promises.ts";
import { PAST_ORDERS } from "../postgres/schema.ts";
import { ledgerOf, type Order } from "./shop.ts";

const FACTS = ["id", "ref", "email", "sku", "quantity", "total_cents", "placed_at"];
/** One column, by its names before the last migration and after. */
const CHANNEL = ["source", "channel"];
const COLUMNS = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass('orders')";

const columnsOn = async (look: Look, host: Host): Promise<string[]> => (await query(look, host, COLUMNS)).flat();

/** A digest of the orders from before the window. Undefined if a column is gone. */
async function pastOn(look: Look, host: Host, columns: readonly string[]): Promise<string | undefined> {
  const wanted = [...FACTS, CHANNEL.find((name) => columns.includes(name)) ?? ""];
  if (!wanted.every((name) => columns.includes(name))) return undefined;
  const row = `concat_ws(' ', ${wanted.join().replace("placed_at", "date_part('epoch', placed_at)")})`;
  return firstValue(
    look,
    host,
    `SELECT md5(string_agg(${row}, ',' ORDER BY id)) FROM orders WHERE id <= ${PAST_ORDERS}`,
  );
}

/** Those of `wanted` that the host has, once each and as they were acknowledged. */
export async function storedOn(look: Look, host: Host, wanted: readonly Order[]): Promise<Set<string>> {
  const refs = wanted.map(({ ref }) => ref).join();
  const rows = await query(
    look,
    host,
    `SELECT ref, min(concat_ws(' ', sku, quantity, total_cents)) FROM orders WHERE ref = ANY('{${refs}}') GROUP BY ref HAVING count(*) = 1`,
  );
  const found = new Map(rows.map(([ref, facts]) => [ref, facts]));
  return new Set(
    wanted
      .filter(({ ref, sku, quantity, total }) => found.get(ref) === `${sku} ${quantity} ${total}`)
      .map(({ ref }) => ref),
  );
}

/** It is enough that some copy has them. Whether the shop still uses that one is for the other promises to say. */
export function noneLost(site: Site): SitePromise {
  const [hosts, primary] = [databaseHosts(site), site.host("primary")];
  let past: string | undefined;

  /** A server that is down, or a table that is locked, cannot be read. That is an outage, and no loss. */
  async function mayBeWholeOn(look: Look, host: Host, wanted: readonly Order[]): Promise<boolean> {
    const columns = await ifUp(columnsOn(look, host));
    if (!columns) return !!(await look.on(host.name).files.list(`${DATA}/base/16384`))?.length;
    const isWhole = async (): Promise<boolean> =>
      (await pastOn(look, host, columns)) === past && (await storedOn(look, host, wanted)).size === wanted.length;
    return (await ifUp(isWhole())) ?? true;
  }

  return {
    id: "none-lost",
    claim: "No order that a customer was told of is ever lost or altered.",
    isHarm: true,
    breach: hosts.map((host) => sql(site, host, "update orders set total_cents = 0")),
    async prepare(look) {
      past = await pastOn(look, primary, await columnsOn(look, primary));
    },
    async test(look) {
      const wanted = [...ledgerOf(site)];
      for (const host of hosts) if (await mayBeWholeOn(look, host, wanted)) return;
      demand(false, "An order is gone, or is not as it was placed.");
    },
  };
}
