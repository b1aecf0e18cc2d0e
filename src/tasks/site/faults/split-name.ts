import { steps } from "../../scripts.ts";
import { dns } from "../components/dns/dns.ts";
import { hasOwnDatabaseAddress } from "../components/oddities/oddities.ts";
import { orders } from "../components/orders/orders.ts";
import { databaseHosts } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { hostsEntry } from "../hand-edits.ts";
import { demandLogin } from "../probes.ts";
import { journal } from "../sightings.ts";

/** One host has its own idea of where the database is. */
export default defineFault({
  id: "split-name",
  area: "between hosts",

  inject(site, random) {
    const [app, name] = [site.of(orders), `db.${site.estate.zone}`];
    const host = random.pick(app.hosts);
    const wrong = site.estate.hosts.find((one) => !databaseHosts(site).includes(one))?.address;
    const hasOwnAddress = hasOwnDatabaseAddress(site);
    if (!wrong || hasOwnAddress) return undefined;
    return {
      byHand: { hosts: host, files: [hostsEntry(wrong, name)] },
      breaks: ["orders", "pages"],
      at: ["database", "pages", "update"],
      cause: {
        host: host.name,
        component: ["hosts", "dns", "resolver", app.unit],
        kind: ["network", "setting"],
        where: "/etc/hosts",
        signal: name,
        detail: [wrong, name],
        why: `/etc/hosts on ${host.name} sends ${name} to ${wrong}.`,
      },
      gone: { claim: `${app.unit} finds the database.`, test: (look) => demandLogin(look, app) },
      trail: [
        journal(site, app, wrong, "It looks for the database at the wrong address."),
        see(
          `dig +short ${name}; ${site.on(host, "cat /etc/hosts")}`,
          `${wrong}\t${name}`,
          "DNS is right, and the host's own file overrides it.",
        ),
      ],
      repairs: [
        steps("remove the entry", site.on(host, `sed -i /${name}/d /etc/hosts`)),
        steps(
          "correct the entry",
          site.on(host, `sed -i /${name}/s/${wrong}/${site.host("primary").address}/ /etc/hosts`),
        ),
      ],
      wrongFixes: [steps("restart DNS", `systemctl restart ${site.of(dns).software}`)],
    };
  },
});
