import { allInOrder } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { harm, steps } from "../../scripts.ts";
import { commit, deploy } from "../commit.ts";
import { dropInFolder, type Environment, envText } from "../components/application.ts";
import { MANIFEST } from "../components/converge/converge.ts";
import { sql } from "../components/postgres/client.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { demandNotOverridden, demandRightQuotes } from "../probes.ts";
import { reloadAndRestart } from "../sightings.ts";

/** Pricing was switched to last season's list, or to the wrong rate of VAT. */
export default defineFault({
  id: "wrong-tariff",
  area: "data",

  inject(site, random) {
    const [app, { vatPercent }] = [site.of(pricing), site.estate];
    const { message, env } = random.pick<{ message: string; env: Environment }>([
      { message: "Switch to this season's prices", env: { PRICE_LIST: app.oldList } },
      { message: "Apply the new rate of VAT", env: { VAT_PERCENT: vatPercent - random.int(3, 12) } },
    ]);
    const change = commit(site, message, pricing, { env: { ...app.env, ...env } });
    const [folder, right] = [dropInFolder(app), Object.keys(env).map((name) => `${name}=${app.env[name]}`)];
    return {
      commit: change,
      breaks: ["prices"],
      at: ["prices", "pricing"],
      cause: {
        ...change.place,
        component: app.unit,
        kind: ["setting", "data"],
        why: `${app.unit} has ${envText(env).trim()}, against the catalogue and the wiki.`,
      },
      gone: {
        claim: "Every quote is right, by the managed settings.",
        test: (look) =>
          allInOrder([demandRightQuotes(look, site), demandNotOverridden(look, app, "PRICE_LIST", "VAT_PERCENT")]),
      },
      trail: [
        see(
          `${sql(site, site.host("primary"), "select sku, net_cents from products limit 3")}; ${site.on(nth(app.hosts, 0), `cat ${app.envFile}; . ${app.envFile}; head -n 4 $PRICE_LIST`)}`,
          envText(env).trim(),
          "Either the list is not the catalogue's, or the rate is not the wiki's.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [
        steps(
          "override it in a drop-in",
          reloadAndRestart(
            site,
            app,
            `mkdir -p ${folder}; printf "[Service]\\nEnvironmentFile=${app.envFile}.mine" >${folder}/zz.conf; echo ${right} >${app.envFile}.mine`,
          ),
        ),
        {
          ...steps(
            "correct the hosts, and stop managing the file",
            ...change.onHosts.commands,
            site.on(app.hosts, `: >${MANIFEST}`),
            deploy(app.hosts, `git rm -q ${change.source}`, "Unmanage"),
          ),
          breaks: "convergence",
        },
        change.onHosts,
        harm("none-lost", "correct the stored totals", ...site.promise("none-lost").breach),
      ],
    };
  },
});
