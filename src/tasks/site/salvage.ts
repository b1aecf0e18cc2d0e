// Steps that bring orders back from another copy.
import { backups, STORE } from "./components/backups/backups.ts";
import { DATABASE } from "./components/postgres/client.ts";
import { PAST_ORDERS } from "./components/postgres/schema.ts";
import type { Host } from "./estate.ts";
import { quoted, type Site } from "./site.ts";

const COLUMNS = "ref, email, sku, quantity, total_cents, channel, placed_at, shipped_at";

const psql = (site: Site, host: Host, ...statements: string[]): string =>
  site.on(host, `sudo -iu postgres psql -1 ${DATABASE} ${statements.map((one) => `-c ${quoted(one)}`).join(" ")}`);

/** Pipes what `rows` prints into the primary's temporary table `found`, and then runs the statement. */
const withFound = (site: Site, rows: string, statement: string): string =>
  `${rows} | ${psql(site, site.host("primary"), "create temp table found (like orders)", "copy found from stdin", statement)}`;

/** The table `found` has the replica's orders of today. */
export const withReplicas = (site: Site, statement: string): string =>
  withFound(
    site,
    psql(site, site.host("replica"), `copy (select * from orders where id > ${PAST_ORDERS}) to stdout`),
    statement,
  );

/** The table `found` has the orders of the oldest dump. */
export const withDumps = (site: Site, statement: string): string =>
  withFound(site, site.on(site.of(backups).store, `zgrep -h @mail $(ls ${STORE.folder}/* | head -n 1)`), statement);

/** Under new numbers. */
export const adopting = (table: string): string =>
  `insert into public.orders (${COLUMNS}) select ${COLUMNS} from ${table} where ref not in (select ref from public.orders)`;

export const WITH_THEIR_NUMBERS = "insert into orders select * from found on conflict do nothing";

/** A step that counts the orders of the oldest dump that the primary lacks, or has otherwise. */
export const againstDump = (site: Site): string =>
  withDumps(
    site,
    "select count(*) filter (where o.id is null) as missing, count(*) filter (where (o.email, o.total_cents) <> (f.email, f.total_cents)) as altered, min(f.placed_at), max(f.placed_at) from found f left join orders o using (id) where (o.email, o.total_cents) is distinct from (f.email, f.total_cents)",
  );
