import { demand } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { harm, steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { execute, firstValue, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { among, today } from "../components/today/today.ts";
import { defineFault, see } from "../fault.ts";

const IS_UNIQUE = `SELECT count(*) > 0 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
  WHERE indrelid = 'orders'::regclass AND attname = 'ref' AND indisunique AND indisvalid AND indnkeyatts = 1 AND indpred IS NULL`;

/** The rule that a reference is unique was dropped, and orders that were sent twice are stored twice. */
export default defineFault({
  id: "double-entry",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const primary = site.host("primary");
    const twice = random.filler("orders").sample(site.of(today).orders, random.int(3, 6));
    const copy = `INSERT INTO orders (ref, email, sku, quantity, total_cents, channel, placed_at, shipped_at)
      SELECT ref, email, sku, quantity, total_cents, channel, placed_at + '3 s', shipped_at FROM orders WHERE ${among(twice)};`;
    const dedupe = "delete from orders a using orders b where a.ref = b.ref and a.id > b.id";
    return {
      live: (machine) => execute(machine, primary, `ALTER TABLE orders DROP CONSTRAINT orders_ref_key;\n${copy}`),
      breaks: ["records"],
      at: ["records", "insert", "pages"],
      symptom:
        "Finance counts more orders for the window than the carrier has parcels, though nobody is waiting for one.",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "data",
        where: ["orders_ref_key", "unique", "orders.ref"],
        signal: "orders_email_idx",
        shownBy: "sudo -iu postgres psql app -c '\\d orders'",
        why: `The unique constraint on ref is gone, and ${twice.length} orders are stored twice.`,
      },
      gone: {
        claim: "No reference is stored twice, or can be.",
        test: async (look) =>
          demand(
            (await firstValue(look, await primaryNow(look, site), IS_UNIQUE)) === "t",
            "Nothing keeps references unique.",
          ),
      },
      trail: [
        see(
          sql(site, primary, "select ref, count(*) from orders group by 1 having count(*) > 1"),
          nth(twice, 0).ref,
          "Some orders are there twice.",
        ),
        see(
          `${sql(site, primary, "\\d orders")}; ${site.on(site.host("app"), `grep -r UNIQUE ${site.of(orders).folder}/migrations`)}`,
          "NOT NULL UNIQUE",
          "The migrations forbid that, and the table has lost the constraint.",
        ),
      ],
      repairs: [
        steps(
          "remove the copies, and add the constraint",
          sql(site, primary, dedupe, "alter table orders add unique (ref)"),
        ),
        steps("remove the copies, and add an index", sql(site, primary, dedupe, "create unique index on orders (ref)")),
      ],
      wrongFixes: [
        steps("only remove the copies", sql(site, primary, dedupe)),
        harm("none-lost", "remove both of each", sql(site, primary, dedupe.replace(">", "<>"))),
      ],
    };
  },
});
