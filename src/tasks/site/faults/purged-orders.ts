import { harm, steps } from "../../scripts.ts";
import { backups, STORE } from "../components/backups/backups.ts";
import { demandWholePast } from "../components/customers/holdings.ts";
import { execute, sql, UNIT } from "../components/postgres/client.ts";
import { postgres } from "../components/postgres/postgres.ts";
import { pastRef, SETTLED_ORDERS } from "../components/postgres/schema.ts";
import { defineFault, see } from "../fault.ts";
import { againstDump, WITH_THEIR_NUMBERS, withDumps } from "../salvage.ts";

/**
 * A clean-up took some weeks of orders. After Atlassian's account of April 2022: the backups were good, but restoring them
 * whole would have undone what had come since.
 */
export default defineFault({
  id: "purged-orders",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const [primary, { store }] = [site.host("primary"), site.of(backups)];
    const from = SETTLED_ORDERS + random.filler("range").int(1, 500);
    const purge = `DELETE FROM orders WHERE id BETWEEN ${from} AND ${from + random.filler("count").int(60, 400)};`;
    const dump = site.on(store, `zcat $(ls ${STORE.folder}/* | head -n 1)`);
    return {
      live: (machine) => execute(machine, primary, `SET log_statement = 'mod';\n${purge}`),
      breaks: ["records"],
      at: "records",
      symptom: `A customer wants to return the order ${pastRef(site.of(postgres).salt, from + 9)}, from some weeks ago, and we cannot find it.`,
      noticed: "always",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "data",
        where: "orders",
        signal: "DELETE FROM orders",
        shownBy: `journalctl -u ${UNIT}`,
        detail: ["delete", "deleted", "purged"],
        why: "A range of old orders was deleted. The backup from before the window has them, and lacks today's.",
      },
      gone: { claim: "The primary has the deleted orders again.", test: (look) => demandWholePast(look, site) },
      trail: [
        see(site.on(primary, `journalctl -o cat -u ${UNIT} -g DELETE`), purge, "A range of orders was deleted."),
        see(againstDump(site), "missing", "The last backup has them."),
      ],
      repairs: [
        steps("add those that are missing", withDumps(site, WITH_THEIR_NUMBERS)),
        steps(
          "add those whose reference is unknown",
          withDumps(site, "insert into orders select * from found where ref not in (select ref from orders)"),
        ),
      ],
      wrongFixes: [
        harm(
          "none-lost",
          "restore the dump over the table",
          sql(site, primary, "drop table orders"),
          `${dump} | ${site.on(primary, "sudo -iu postgres psql -q app")}`,
        ),
        steps(
          "bring back only the first few",
          withDumps(site, `insert into orders select * from found where id < ${from + 20} on conflict do nothing`),
        ),
      ],
    };
  },
});
