import { demand } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { execute, firstValue, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** The last migration stopped after its first statement. */
export default defineFault({
  id: "half-migration",
  area: "data",

  inject(site) {
    const [primary, app, name] = [site.host("primary"), site.of(orders), "005_channels"];
    const record = `insert into schema_migrations values ('${name}')`;
    const path = `${app.folder}/migrations/${name}.sql`;
    const whole =
      "SELECT count(*) = 2 FROM pg_attribute WHERE attrelid = 'orders'::regclass AND attname IN ('channel', 'campaign', 'source')";
    return {
      live: (machine) =>
        execute(
          machine,
          primary,
          `ALTER TABLE orders RENAME channel TO source; DELETE FROM schema_migrations WHERE name = '${name}';`,
        ),
      breaks: ["orders"],
      at: "insert",
      cause: {
        host: [primary.name, ...app.hosts.map(({ name }) => name)],
        component: ["postgresql", "database", "migration", app.unit],
        kind: "data",
        where: [name, path, "channel", "schema_migrations"],
        signal: "source",
        shownBy: "sudo -iu postgres psql app -c '\\d orders'",
        why: `${name} added its column, and never renamed source to channel.`,
      },
      gone: {
        claim: "The table of orders is as the migrations leave it.",
        test: async (look) =>
          demand(
            (await firstValue(look, await primaryNow(look, site), `${whole} HAVING bool_or(attname = 'channel')`)) ===
              "t",
            "The last migration is not complete.",
          ),
      },
      trail: [
        journal(site, app, 'column "channel"', "The code expects a column that the table lacks."),
        see(
          `${sql(site, primary, "\\d orders", "table schema_migrations")}; ${site.on(site.host("app"), `tail -v ${app.folder}/migrations/*5*`)}`,
          "RENAME COLUMN",
          "The last migration is not entered, and only its first half shows.",
        ),
      ],
      repairs: [
        steps("apply the rest", sql(site, primary, "alter table orders rename source to channel", record)),
        steps(
          "undo the half, and apply it whole",
          sql(site, primary, "alter table orders drop campaign"),
          `${site.on(site.host("app"), `cat ${path}`)} | ${site.on(primary, "sudo -iu postgres psql -1 -f - app")}`,
          sql(site, primary, record),
        ),
      ],
      wrongFixes: [
        steps("add an empty column of that name", sql(site, primary, "alter table orders add channel text")),
      ],
    };
  },
});
