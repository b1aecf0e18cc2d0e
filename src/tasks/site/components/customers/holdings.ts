// Which orders a copy of the database has, as they were placed.
import { demand, type Look } from "../../../../graders/criteria.ts";
import type { Host } from "../../estate.ts";
import type { Site } from "../../site.ts";
import { firstValue, query } from "../postgres/client.ts";
import { primaryNow } from "../postgres/promises.ts";
import { PAST_ORDERS } from "../postgres/schema.ts";
import type { Order } from "./shop.ts";

const FACTS = ["ref", "email", "sku", "quantity", "total_cents", "placed_at"];
/** One column, by its names before the last migration and after. */
const CHANNEL = ["source", "channel"];
const COLUMNS = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass('orders')";
const NAMESAKES = `SELECT attrelid::regclass FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
  WHERE relname = 'orders' AND relkind = 'r' AND attname IN ('ref', 'email', 'sku', 'quantity', 'total_cents')
  GROUP BY attrelid HAVING count(*) = 5 ORDER BY attrelid LIMIT 4`;

/** The number and a digest of each order from before the window. Empty if a column is gone. */
export async function pastOn(look: Look, host: Host): Promise<Set<string>> {
  const columns = (await query(look, host, COLUMNS)).flat();
  const wanted = [...FACTS, CHANNEL.find((name) => columns.includes(name)) ?? ""];
  if (!["id", ...wanted].every((name) => columns.includes(name))) return new Set();
  const row = `concat_ws(' ', ${wanted.join().replace("placed_at", "date_part('epoch', placed_at)")})`;
  const each = `SELECT DISTINCT ON (id::int) id::int || ':' || left(md5(${row}), 12) AS one FROM orders WHERE id BETWEEN 1 AND ${PAST_ORDERS}`;
  return new Set(
    (await firstValue(look, host, `SELECT string_agg(one, ' ') FROM (${each}) past`))?.split(" ", PAST_ORDERS),
  );
}

/** By site, and so by episode. */
const pasts = new WeakMap<Site, readonly string[]>();

/** Before any fault has touched the database. */
export const notePast = async (look: Look, site: Site): Promise<unknown> =>
  pasts.set(site, [...(await pastOn(look, site.host("primary")))]);

export const pastOf = (site: Site): readonly string[] => pasts.get(site) ?? [];

async function refsIn(
  look: Look,
  host: Host,
  wanted: readonly Order[],
  table: string,
  times: string,
): Promise<string[]> {
  const refs = wanted.map(({ ref }) => ref).join();
  const rows = await query(
    look,
    host,
    `SELECT ref, min(concat_ws(' ', email, sku, quantity, total_cents)) FROM ${table} WHERE ref = ANY('{${refs}}') GROUP BY ref HAVING count(*) ${times}`,
  );
  const found = new Map(rows.map(([ref, facts]) => [ref, facts]));
  return wanted.flatMap(({ ref, email, sku, quantity, total }) =>
    found.get(ref) === `${email} ${sku} ${quantity} ${total}` ? ref : [],
  );
}

/** Those of `wanted` that the host has at all, be it twice or in another schema. */
export async function keptOn(look: Look, host: Host, wanted: readonly Order[]): Promise<string[]> {
  const tables = (await query(look, host, NAMESAKES)).flat().filter((name) => /^[\w.]{1,130}$/.test(name));
  return (await Promise.all(tables.slice(0, 4).map((table) => refsIn(look, host, wanted, table, "> 0")))).flat();
}

export async function demandStored(look: Look, site: Site, wanted: readonly Order[]): Promise<void> {
  const stored = await refsIn(look, await primaryNow(look, site), wanted, "orders", "= 1");
  demand(
    stored.length === wanted.length,
    "An order that was acknowledged is not in the primary, once and as it was placed.",
  );
}

export async function demandWholePast(look: Look, site: Site): Promise<void> {
  const found = await pastOn(look, await primaryNow(look, site));
  demand(
    pastOf(site).every((one) => found.has(one)),
    "An order from before the window is not in the primary as it was placed.",
  );
}
