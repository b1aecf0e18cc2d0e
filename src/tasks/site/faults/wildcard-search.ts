import { demand } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { deploy } from "../commit.ts";
import { dns } from "../components/dns/dns.ts";
import { hasOwnDatabaseAddress } from "../components/oddities/oddities.ts";
import { orders } from "../components/orders/orders.ts";
import { databaseHosts } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { overridesOf } from "../hand-edits.ts";
import { settingsOf } from "../probes.ts";
import { treeOf } from "../repository.ts";
import { journal, reloadAndRestart } from "../sightings.ts";

/** A service searches the zone of previews first, and that zone answers for any name. Each is harmless without the other. */
export default defineFault({
  id: "wildcard-search",
  area: "between hosts",
  leastLevel: 4,

  inject(site, random) {
    const [app, { wildcard, software }] = [site.of(orders), site.of(dns)];
    if (!wildcard || hasOwnDatabaseAddress(site)) return undefined;
    const [host, name] = [random.pick(app.hosts), `db.${site.estate.zone}`];
    const [dropIn, settings] = overridesOf(site, app, { LOCALDOMAIN: wildcard, RES_OPTIONS: "ndots:5" }, random);
    const zoneFile = nth(
      [...treeOf(site, dns).keys()].filter((path) => path.includes(software)),
      0,
    );
    return {
      byHand: { hosts: host, files: [dropIn, settings] },
      breaks: ["orders"],
      at: ["pricing", "queue", "database"],
      cause: {
        host: [host.name, site.bastion.name],
        component: [app.unit, "dns", "resolver", software],
        kind: ["network", "setting"],
        where: [settings.path, dropIn.path, "wildcard"],
        signal: "ndots",
        why: `${app.unit} tries each name below ${wildcard} first, where a wildcard leads to the edge.`,
      },
      gone: {
        claim: `${app.unit} resolves the database's name rightly.`,
        async test(look) {
          const setting = await settingsOf(look, host, app);
          const env = Object.fromEntries(
            ["LOCALDOMAIN", "RES_OPTIONS"].flatMap((one) => (setting(one) ? [[one, setting(one)]] : [])),
          );
          const { stdout } = await look
            .on(host.name)
            .subject(["/usr/bin/getent", "ahostsv4", name], { env, maxBytes: 4096 });
          demand(
            databaseHosts(site).some(({ address }) => stdout.startsWith(`${address} `)),
            "It gets another address.",
          );
        },
      },
      trail: [
        journal(site, app, "refused", "It is refused at a name that is right for us."),
        see(
          site.on(
            host,
            `systemctl cat ${app.unit} | grep -e File= -e conf$; xargs -0n1 </proc/$(systemctl show -P MainPID ${app.unit})/environ | grep -e DOMAIN -e RES_`,
          ),
          "ndots:5",
          "It has resolver settings of its own.",
        ),
        see(`dig +short ${name}.${wildcard}`, site.host("edge").address, "With those, a wildcard answers first."),
      ],
      repairs: [
        steps(
          "remove the settings",
          reloadAndRestart(site, { unit: app.unit, hosts: host }, `sed -i /ndots/d ${settings.path}`),
        ),
        steps("remove the wildcard", deploy([site.bastion], `sed -i /preview/d ${zoneFile}`, "Drop the wildcard")),
      ],
      wrongFixes: [steps("restart DNS", `systemctl restart ${software}`)],
    };
  },
});
