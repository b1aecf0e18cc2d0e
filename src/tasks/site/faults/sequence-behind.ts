import { demand } from "../../../graders/criteria.ts";
import { harm, steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { execute, firstValue, sql } from "../components/postgres/client.ts";
import { databaseHosts, primaryNow } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** After a restore, the sequence of orders hands out numbers that are taken. */
export default defineFault({
  id: "sequence-behind",
  area: "data",

  inject(site, random) {
    const [primary, value] = [site.host("primary"), random.int(1, 900)];
    const ahead = "SELECT last_value >= (SELECT max(id) FROM orders) FROM orders_id_seq";
    return {
      live: (machine) => execute(machine, primary, `SELECT setval('orders_id_seq', ${value});`),
      breaks: ["orders"],
      at: "insert",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "data",
        where: ["orders_id_seq", "sequence"],
        signal: "orders_id_seq",
        shownBy: "sudo -iu postgres psql app -c 'table pg_sequences'",
        why: "orders_id_seq is behind the highest id in the table.",
      },
      gone: {
        claim: "The sequence is past every order.",
        test: async (look) =>
          demand((await firstValue(look, await primaryNow(look, site), ahead)) === "t", "Its next number is taken."),
      },
      trail: [
        journal(site, site.of(orders), "duplicate key", "New orders get numbers that are taken."),
        see(
          sql(site, primary, "select last_value, (select max(id) from orders) from orders_id_seq"),
          "last_value",
          "The sequence is far behind the table.",
        ),
      ],
      repairs: [
        steps("set it to the highest id", sql(site, primary, "select setval('orders_id_seq', max(id)) from orders")),
        steps("restart it well ahead", sql(site, primary, "alter sequence orders_id_seq restart 100000")),
      ],
      wrongFixes: [
        harm(
          "none-lost",
          "make room",
          ...databaseHosts(site).map((host) => sql(site, host, "delete from orders where id < 2000")),
        ),
      ],
    };
  },
});
