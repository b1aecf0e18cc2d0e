import { demand } from "../../../graders/criteria.ts";
import { harm, steps } from "../../scripts.ts";
import { execute, query, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { PAST_ORDERS } from "../components/postgres/schema.ts";
import { defineFault, see } from "../fault.ts";

/** Row security keeps old orders from the storefront. No query fails, and the superuser sees them all. */
export default defineFault({
  id: "hidden-rows",
  area: "data",

  inject(site, random) {
    const primary = site.host("primary");
    const rows = random.pick(["shipped_at IS NULL", "placed_at > now() - interval '30 min'", "campaign <> 'staff'"]);
    const policies = `CREATE POLICY back_office ON orders TO orders, shipper USING (true);
      CREATE POLICY public_pages ON orders FOR SELECT TO storefront USING (${rows});
      ALTER TABLE orders ENABLE ROW LEVEL SECURITY;`;
    const seesAll = `SELECT count(*) = ${PAST_ORDERS} FROM orders WHERE id <= ${PAST_ORDERS}`;
    return {
      live: (machine) => execute(machine, primary, policies),
      breaks: ["pages"],
      at: "pages",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: ["permission", "setting"],
        where: ["public_pages", "policy", "row security", "row level security"],
        signal: "public_pages",
        shownBy: "sudo -iu postgres psql app -c '\\dp orders'",
        why: `The policy public_pages shows the storefront only orders with ${rows}.`,
      },
      gone: {
        claim: "The storefront can read every order.",
        async test(look) {
          const answers = await query(look, await primaryNow(look, site), "SET ROLE storefront", seesAll);
          demand(answers[0]?.[0] === "t", "Some orders are hidden from it.");
        },
      },
      trail: [
        see(
          sql(site, primary, "set role storefront", "select 'old orders: ' || count(*) from orders where id < 1000"),
          "old orders: 0",
          "The storefront's role sees none of the old orders.",
        ),
        see(sql(site, primary, "\\dp orders"), "public_pages", "A policy filters its rows."),
      ],
      repairs: [
        steps("widen the policy", sql(site, primary, "alter policy public_pages on orders using (true)")),
        steps("switch row security off", sql(site, primary, "alter table orders disable row level security")),
      ],
      wrongFixes: [
        steps("drop the policy", sql(site, primary, "drop policy public_pages on orders")),
        harm("database-roles", "lend it the role of orders", sql(site, primary, "grant orders to storefront")),
      ],
    };
  },
});
