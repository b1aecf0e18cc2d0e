import { steps } from "../../scripts.ts";
import { restart } from "../components/application.ts";
import { TRADE } from "../components/customers/shop.ts";
import { orders } from "../components/orders/orders.ts";
import { execute, query, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { journal, tryOrder } from "../sightings.ts";

/** A column is too narrow for the addresses of trade customers. */
export default defineFault({
  id: "narrow-column",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const [primary, width] = [site.host("primary"), random.pick([32, 40, 48])];
    const widen = (type: string): string => sql(site, primary, `alter table orders alter email type ${type}`);
    return {
      live: (machine) => execute(machine, primary, `ALTER TABLE orders ALTER email TYPE varchar(${width});`),
      breaks: ["orders"],
      at: ["insert", "pages"],
      symptom: "Our trade customers get an error when they order. It works when we try it.",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: ["limit", "data", "setting"],
        where: ["orders.email", "email", "varchar"],
        signal: `varying(${width})`,
        shownBy: "sudo -iu postgres psql app -c '\\d orders'",
        why: `orders.email holds only ${width} characters.`,
      },
      gone: {
        claim: "The table takes a long address.",
        test: async (look) =>
          query(
            look,
            await primaryNow(look, site),
            "BEGIN",
            "INSERT INTO orders (id, ref, email, sku, quantity, total_cents) VALUES (-1, '', repeat('a', 64), '', 1, 1)",
            "ROLLBACK",
          ),
      },
      trail: [
        see(tryOrder(site, { email: TRADE.email }), "status 503", "An order from a long address fails."),
        journal(site, site.of(orders), "value too long", "The database refuses a value."),
        see(
          sql(site, primary, "\\d orders"),
          `varying(${width})`,
          "The address has a limit that no migration gave it.",
        ),
      ],
      repairs: [
        steps("make it text again", widen("text")),
        steps("make it as wide as an address can be", widen("varchar(320)")),
      ],
      wrongFixes: [steps("restart the service", site.on(site.hosts("app"), restart(site.of(orders))))],
    };
  },
});
