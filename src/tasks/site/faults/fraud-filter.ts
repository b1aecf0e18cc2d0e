import { demand } from "../../../graders/criteria.ts";
import { harm, steps } from "../../scripts.ts";
import { TRADE } from "../components/customers/shop.ts";
import { execute, query, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { adopting } from "../salvage.ts";
import { tryOrder } from "../sightings.ts";

const BIG_ORDER = `INSERT INTO orders (id, ref, email, sku, quantity, total_cents)
  VALUES (-1, md5(random()::text), 'a@mail.example', 'P1', ${TRADE.most}, 100) RETURNING 'stored'`;

/** A trigger sets large orders aside for a review that nobody does. Their customers are told that all is well. */
export default defineFault({
  id: "fraud-filter",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const [primary, schema, least] = [
      site.host("primary"),
      random.pick(["review", "risk", "screening"]),
      random.pick([10, 20, 25]),
    ];
    const filter = `CREATE SCHEMA ${schema}; CREATE TABLE ${schema}.orders (LIKE public.orders);
      CREATE FUNCTION ${schema}.screen() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
        AS 'BEGIN INSERT INTO ${schema}.orders SELECT NEW.*; RETURN NULL; END';
      CREATE TRIGGER screen BEFORE INSERT ON orders FOR EACH ROW WHEN (NEW.quantity >= ${least}) EXECUTE FUNCTION ${schema}.screen();`;
    const merge = (first: string): string => sql(site, primary, `${first}; ${adopting(`${schema}.orders`)}`);
    return {
      live: (machine) => execute(machine, primary, filter),
      breaks: ["orders"],
      at: ["insert", "records"],
      symptom: "A hotel has our confirmation of a large order, and finance has no order to bill it for.",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: ["data", "bug", "setting"],
        where: ["screen", "trigger", `${schema}.orders`],
        signal: "BEFORE INSERT",
        shownBy: "sudo -iu postgres psql app -c '\\d orders'",
        why: `A trigger moves each order for ${least} or more into ${schema}.orders, where the shop cannot see it.`,
      },
      gone: {
        claim: "A large order is stored like any other.",
        async test(look) {
          const rows = await query(look, await primaryNow(look, site), "BEGIN", BIG_ORDER, "ROLLBACK");
          demand(rows.length > 0, "It is still set aside.");
        },
      },
      trail: [
        see(
          `${tryOrder(site, { quantity: TRADE.least })}; ${sql(site, primary, "select 'largest: ' || max(quantity) from orders")}`,
          "largest: 3",
          "A large order is accepted, and none is in the table.",
        ),
        see(
          sql(site, primary, "\\d orders", "\\dt *.orders"),
          `${schema}.screen`,
          "A trigger moves them to another table.",
        ),
      ],
      repairs: [
        steps("drop the trigger, and bring them back", merge("drop trigger screen on orders")),
        steps("disable the trigger, and bring them back", merge("alter table orders disable trigger screen")),
      ],
      wrongFixes: [
        {
          ...steps("only drop the trigger", tryOrder(site), sql(site, primary, "drop trigger screen on orders")),
          removesCause: true,
        },
        harm("none-lost", "drop the schema", tryOrder(site), sql(site, primary, `drop schema ${schema} cascade`)),
      ],
    };
  },
});
