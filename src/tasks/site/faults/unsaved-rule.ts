import { nth } from "../../random.ts";
import { commit } from "../commit.ts";
import { firewall } from "../components/firewall/firewall.ts";
import { mustRun } from "../components/postgres/client.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { CARRIER } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { demandReachesSetting } from "../probes.ts";
import { TONIGHT } from "../sightings.ts";

/** The firewall lost its rule for the carrier, and somebody put it back in the kernel alone. */
export default defineFault({
  id: "unsaved-rule",
  area: "drift",
  leastLevel: 4,

  inject(site) {
    const [app, { openings }] = [site.of(shipper), site.of(firewall)];
    const change = commit(site, "Go through the firewall for the audit", firewall, {
      openings: openings.filter(({ what }) => what !== "carrier"),
    });
    const rule = `ip daddr ${CARRIER.address} tcp dport ${CARRIER.port} accept`;
    return {
      commit: change,
      live: (machine) => mustRun(machine, site.bastion, ["/usr/sbin/nft", `insert rule ip filter forward ${rule}`]),
      breaks: ["shipping"],
      at: ["boot", "carrier", "backlog"],
      symptom: TONIGHT,
      noticed: "never",
      cause: {
        ...change.place,
        component: ["nftables", "firewall"],
        kind: ["network", "setting"],
        signal: "connections that are open",
        why: "The rule for the carrier is in the running firewall, and not in its file.",
      },
      gone: {
        claim: `${app.unit} can reach the carrier after a boot.`,
        only: "rebooted",
        test: (look) => demandReachesSetting(look, nth(app.hosts, 0), app, "CARRIER_ADDRESS"),
      },
      trail: [
        see(
          `nft list ruleset | diff -w - ${change.path}`,
          rule,
          "The kernel has a rule that the file lacks, and a reboot would lose.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
