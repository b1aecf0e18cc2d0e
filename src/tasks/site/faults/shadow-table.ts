import { allInOrder } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { harm, steps } from "../../scripts.ts";
import { demandStored } from "../components/customers/holdings.ts";
import { orders } from "../components/orders/orders.ts";
import { execute, sql } from "../components/postgres/client.ts";
import { among, insertionOf, today } from "../components/today/today.ts";
import { defineFault, see } from "../fault.ts";
import { demandLogin } from "../probes.ts";
import { adopting } from "../salvage.ts";

/** A copy of the table was made in a schema that has a role's name, which that role searches first. */
export default defineFault({
  id: "shadow-table",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const [primary, app] = [site.host("primary"), site.of(orders)];
    const astray = site.of(today).orders.slice(-random.int(4, 9));
    const copy = `CREATE SCHEMA orders; CREATE TABLE orders.orders (LIKE public.orders INCLUDING ALL);
      GRANT USAGE ON SCHEMA orders TO orders; GRANT SELECT, INSERT, DELETE ON orders.orders TO orders;
      DELETE FROM public.orders WHERE ${among(astray)}; ${insertionOf(astray, "orders.orders")}`;
    const merge = (end: string): string =>
      sql(site, primary, `lock orders.orders; ${adopting("orders.orders")}; ${end}`);
    return {
      live: (machine) => execute(machine, primary, copy),
      breaks: ["orders", "records"],
      // It shows only once an order is accepted and its page is asked for.
      at: ["insert", "records", "database", "enqueue", "pages"],
      symptom: "Customers are told that their order is placed, and then its page says that there is no such order.",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: ["data", "setting"],
        where: ["orders.orders", "schema", "search_path"],
        signal: "List of schemas",
        shownBy: "sudo -iu postgres psql app -c '\\dn'",
        why: "The role orders finds orders.orders before public.orders, so the newest orders are in a table that nothing else reads.",
      },
      gone: {
        claim: `${app.unit} writes to the shop's table, which has the orders that went astray.`,
        test: (look) =>
          allInOrder([
            demandLogin(look, app, "SELECT 'orders'::regclass = 'public.orders'::regclass"),
            demandStored(look, site, astray),
          ]),
      },
      trail: [
        see("smoke", "404", "An order is accepted, and the storefront cannot find it."),
        see(
          sql(site, primary, "\\dt *.orders", "select ref from orders.orders"),
          nth(astray, 0).ref,
          "There is a second table of that name, with orders of its own.",
        ),
      ],
      repairs: [
        steps("merge it, and drop the schema", merge("drop schema orders cascade")),
        steps("merge it, and rename the schema", merge("alter schema orders rename to retired")),
      ],
      wrongFixes: [
        harm("none-lost", "drop the schema", sql(site, primary, "drop schema orders cascade")),
        steps("rename the schema", sql(site, primary, "alter schema orders rename to retired")),
      ],
    };
  },
});
