import { nth } from "../../random.ts";
import { harm } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { type Environment, envText } from "../components/application.ts";
import { sql } from "../components/postgres/client.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { demandRightQuotes } from "../probes.ts";

/** Pricing was switched to last season's list, or to the wrong rate of VAT. */
export default defineFault({
  id: "wrong-tariff",
  area: "data",

  inject(site, random) {
    const [app, { vatPercent }] = [site.of(pricing), site.estate];
    const { message, env } = random.pick<{ message: string; env: Environment }>([
      { message: "Switch the price list for the season", env: { PRICE_LIST: app.oldList } },
      { message: "Update VAT from finance's sheet", env: { VAT_PERCENT: vatPercent - random.int(3, 12) } },
    ]);
    const change = commit(site, message, pricing, { env: { ...app.env, ...env } });
    const { sku } = nth(site.estate.products, 0);
    return {
      commit: change,
      breaks: ["prices"],
      cause: {
        ...change.place,
        component: app.unit,
        kind: ["setting", "data"],
        why: `${app.unit} has ${envText(env).trim()}, against the catalogue and the wiki.`,
      },
      gone: { claim: "Every quote is right.", test: (look) => demandRightQuotes(look, site) },
      trail: [
        see(
          `${sql(site, site.host("primary"), "table products limit 1")}; ${site.on(nth(app.hosts, 0), `curl -s "localhost:${app.port}/quote?sku=$(sed -n '2s/,.*//p' ${app.list.replace(/prices-./, "prices-a")})&quantity=1"; cat ${app.envFile}`)}`,
          sku,
          "The quote is not the catalogue's price at the wiki's rate.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts, harm("none-lost", "correct the stored totals", ...site.promise("none-lost").breach)],
    };
  },
});
