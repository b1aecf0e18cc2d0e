import { demand } from "../../../graders/criteria.ts";
import { harm, steps } from "../../scripts.ts";
import { backups, STORE } from "../components/backups/backups.ts";
import { firstValue, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";

const MEMBERSHIP =
  "FROM pg_depend WHERE objid = 'orders'::regclass AND classid = 'pg_class'::regclass AND deptype = 'e'";

/** The table of orders was made part of an extension, so pg_dump leaves it out and says nothing. */
export default defineFault({
  id: "partial-dump",
  area: "data",
  leastLevel: 3,

  inject(site, random) {
    const [primary, extension] = [site.host("primary"), random.pick(["tablefunc", "fuzzystrmatch", "unaccent"])];
    const release = `alter extension ${extension} drop table orders`;
    return {
      statement: `CREATE EXTENSION IF NOT EXISTS ${extension}; ALTER EXTENSION ${extension} ADD TABLE orders;`,
      breaks: ["backup"],
      at: "dump",
      cause: {
        host: primary.name,
        component: ["postgresql", "database", "pg_dump", "backup"],
        kind: ["data", "setting"],
        where: [extension, "extension"],
        signal: "table orders",
        shownBy: "sudo -iu postgres psql app -c '\\dx+'",
        why: `orders is a member of the extension ${extension}, and pg_dump leaves those out.`,
      },
      gone: {
        claim: "The table of orders belongs to no extension.",
        test: async (look) =>
          demand(
            (await firstValue(look, await primaryNow(look, site), `SELECT count(*) ${MEMBERSHIP}`)) === "0",
            "It still does.",
          ),
      },
      trail: [
        see(
          site.on(
            site.of(backups).store,
            `zgrep -c @mail ${STORE.folder}/*; zgrep -h CREATE $(ls ${STORE.folder}/* | tail -n 1)`,
          ),
          extension,
          "The new dump has no orders, and has an extension.",
        ),
        see(sql(site, primary, `\\dx+ ${extension}`), "table orders", "The table has been made part of it."),
      ],
      repairs: [
        steps("take the table out of it", sql(site, primary, release)),
        steps(
          "take the table out, and drop the extension",
          sql(site, primary, `${release}; drop extension ${extension}`),
        ),
      ],
      wrongFixes: [
        harm(
          "none-lost",
          "drop the extension",
          sql(site, primary, `drop extension ${extension} cascade`),
          sql(site, site.hosts("replica")[0] ?? primary, "select pg_promote()", "drop table orders cascade"),
        ),
      ],
    };
  },
});
