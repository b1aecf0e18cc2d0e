import { steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { execute, query, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { PAST_ORDERS } from "../components/postgres/schema.ts";
import { lastOrderId } from "../components/today/today.ts";
import { defineFault, see } from "../fault.ts";
import { stamp } from "../present.ts";
import { journal } from "../sightings.ts";

const NEXT_YEARS_ORDER = `INSERT INTO orders (id, ref, email, sku, quantity, total_cents, placed_at)
  SELECT max(id) + 100000, md5(random()::text), max(email), max(sku), 1, 100, now() + '1 year' FROM orders`;

/** The table of orders was given an upper bound, to become a partition. The work stopped there. */
export default defineFault({
  id: "leftover-constraint",
  area: "data",

  inject(site, random) {
    const primary = site.host("primary");
    const name = random.pick(["orders_archive_bound", "orders_p1_check", "orders_range"]);
    const [lower, upper] = random.pick([
      ["id > 0", `id <= ${lastOrderId(site)}`],
      ["placed_at > '2015-01-01'", `placed_at < '${stamp(site.estate.now)}'`],
    ]);
    const replace = (rule: string): string =>
      sql(site, primary, `alter table orders drop constraint ${name}, add constraint ${name} check (${rule})`);
    return {
      live: (machine) =>
        execute(machine, primary, `ALTER TABLE orders ADD CONSTRAINT ${name} CHECK (${lower} AND ${upper});`),
      breaks: ["orders"],
      at: "insert",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: ["data", "setting"],
        where: [name, "constraint"],
        signal: name,
        shownBy: "sudo -iu postgres psql app -c '\\d orders'",
        why: `The constraint ${name} demands ${upper}, which no new order meets.`,
      },
      gone: {
        claim: "The table takes new orders, and will next year.",
        test: async (look) => query(look, await primaryNow(look, site), "BEGIN", NEXT_YEARS_ORDER, "ROLLBACK"),
      },
      trail: [
        journal(site, site.of(orders), "violates check constraint", "The table refuses every new row."),
        see(
          sql(site, primary, "\\d orders"),
          name,
          "It has a bound that no migration made, and that has been reached.",
        ),
      ],
      repairs: [
        steps("drop the constraint", sql(site, primary, `alter table orders drop constraint ${name}`)),
        steps("keep only its lower bound", replace(String(lower))),
      ],
      wrongFixes: [steps("move the bound a little", replace(`id < ${PAST_ORDERS + 1000}`))],
    };
  },
});
