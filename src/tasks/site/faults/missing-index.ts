import { demand } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { commit, deploy } from "../commit.ts";
import { orders } from "../components/orders/orders.ts";
import { firstValue, sql, UNIT } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { storefront } from "../components/storefront/storefront.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** Without its index, the query of an order's page runs out of a time that was ample with it. */
export default defineFault({
  id: "missing-index",
  area: "load",

  inject(site, random) {
    if (site.estate.level === 1) return undefined;
    const [primary, app, index] = [site.host("primary"), site.of(storefront), "orders_email_idx"];
    const isInvalid = random.oneIn(2);
    const spoil = isInvalid
      ? `UPDATE pg_index SET indisvalid = false WHERE indexrelid = '${index}'::regclass`
      : `DROP INDEX ${index}`;
    const usable = `SELECT count(*) > 0 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
      WHERE indrelid = 'orders'::regclass AND attname = 'email' AND indisvalid AND indpred IS NULL`;
    // Were the limit always this tight, a busy host would make the pages of every site fail now and then.
    const { message, changes } = commit(site, "Put a limit on the storefront's queries", storefront, {
      env: { ...app.env, QUERY_TIMEOUT_MS: 300 },
    });
    return {
      commit: { message, changes },
      statement: `${spoil};`,
      breaks: ["pages"],
      at: "pages",
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: ["data", "overload"],
        where: [index, "index", "orders.email"],
        signal: "orders_ref_key",
        shownBy: "sudo -iu postgres psql app -c '\\d orders'",
        why: `The index ${index} is ${isInvalid ? "invalid" : "gone"}, so the page scans the table once for each order.`,
      },
      gone: {
        claim: "Orders can be looked up by their e-mail address.",
        test: async (look) =>
          demand(
            (await firstValue(look, await primaryNow(look, site), usable)) === "t",
            "No valid index begins with the address.",
          ),
      },
      trail: [
        journal(
          site,
          { unit: UNIT, hosts: primary },
          "same.email",
          "A query that looks orders up by address runs out of time.",
        ),
        see(
          `${sql(site, primary, "\\d orders")}; ${site.on(site.host("app"), `grep -r INDEX ${site.of(orders).folder}/migrations`)}`,
          index,
          "The migrations make an index for it, and the table has no valid one.",
        ),
      ],
      repairs: [
        steps(
          "make the index again",
          sql(site, primary, `drop index if exists ${index}`, `create index ${index} on orders (email)`),
        ),
        steps("make another beside it", sql(site, primary, "create index concurrently on orders (email, id)")),
      ],
      wrongFixes: [
        steps("analyse the table", sql(site, primary, "vacuum analyze orders")),
        steps(
          "give the query a minute",
          deploy(
            app.hosts,
            `sed -i s/^QUERY_TIMEOUT_MS=.*/QUERY_TIMEOUT_MS=60000/ roles/storefront${app.envFile}`,
            "Wait longer",
          ),
        ),
      ],
    };
  },
});
