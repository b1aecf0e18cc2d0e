import { nth } from "../../random.ts";
import { harm } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { firewall } from "../components/firewall/firewall.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { CARRIER } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { demandReachesSetting } from "../probes.ts";
import { journal } from "../sightings.ts";

/** The router's firewall has lost the rule for the carrier. */
export default defineFault({
  id: "closed-port",
  area: "between hosts",

  inject(site, random) {
    const [app, { openings }] = [site.of(shipper), site.of(firewall)];
    const host = nth(app.hosts, 0);
    if (host === site.bastion) return undefined;
    const slip = random.pick([[], [{ port: CARRIER.port + 3 }], [{ address: "192.0.2.4" }]]);
    const changed = openings.flatMap((one) =>
      one.what === "carrier" ? slip.map((wrong) => ({ ...one, ...wrong })) : one,
    );
    const change = commit(site, "Go through the firewall for the audit", firewall, { openings: changed });
    return {
      commit: change,
      breaks: ["shipping"],
      at: "carrier",
      cause: {
        ...change.place,
        component: ["nftables", "firewall"],
        kind: ["network", "setting"],
        why: "The bastion does not pass connections to the carrier.",
      },
      gone: {
        claim: `${app.unit} can reach the carrier.`,
        test: (look) => demandReachesSetting(look, host, app, "CARRIER_ADDRESS"),
      },
      trail: [
        journal(site, app, "cannot reach the carrier", "The connection fails."),
        see(
          `nc -zv ${CARRIER.address} ${CARRIER.port} 2>&1; nft list chain ip filter forward`,
          "succeeded",
          "The bastion can connect, and has no rule to let others.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts, harm("private", "switch the firewall off", "nft flush ruleset")],
    };
  },
});
