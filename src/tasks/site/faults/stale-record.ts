import { allInOrder } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { commit } from "../commit.ts";
import type { Application } from "../components/application.ts";
import { dns } from "../components/dns/dns.ts";
import { orders } from "../components/orders/orders.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { demandReachesSetting } from "../probes.ts";
import { journal, promiseOf } from "../sightings.ts";

/** A name in the private zone points at the wrong host. */
export default defineFault({
  id: "stale-record",
  area: "between hosts",

  inject(site, random) {
    const { records, software } = site.of(dns);
    const [label, component, setting] = random.pick([
      ["carrier", shipper, "CARRIER_ADDRESS"],
      ["pricing", orders, "PRICING_ADDRESS"],
    ] as const);
    const wrong = site.estate.hosts.find(({ address }) => address !== records[label])?.address;
    if (!records[label] || !wrong) return undefined;
    const app = site.of<Application>(component);
    const change = commit(site, "Sync DNS with the inventory sheet", dns, {
      records: { ...records, [label]: wrong },
    });
    return {
      commit: change,
      breaks: [promiseOf(app)],
      at: label === "carrier" ? "carrier" : "pricing",
      cause: {
        ...change.place,
        component: [software, "dns"],
        kind: ["network", "setting"],
        why: `DNS gives ${wrong} for ${label}.`,
      },
      gone: {
        claim: `DNS no longer has the wrong address, and ${app.unit} finds ${label}.`,
        test: (look) =>
          allInOrder([
            change.demandUndone(look),
            ...app.hosts.map((host) => demandReachesSetting(look, host, app, setting)),
          ]),
      },
      trail: [
        journal(site, app, `${label}.${site.estate.zone}`, "It is refused at that name."),
        see(`dig +short ${label}.${site.estate.zone}`, wrong, "The name points at another host than the wiki says."),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts, steps("restart DNS", `systemctl restart ${software}`)],
    };
  },
});
