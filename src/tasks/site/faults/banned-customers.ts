import { harm } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { firewall } from "../components/firewall/firewall.ts";
import { CUSTOMER } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { demandEdgesReached } from "../probes.ts";

/** A ban that was meant for one scraper takes in a whole provider. From the bastion all is well. */
export default defineFault({
  id: "banned-customers",
  area: "between hosts",
  leastLevel: 4,

  inject(site, random) {
    const range = random.pick(["203.0.113.192/26", "203.0.113.200/29", "203.0.113.128/25"]);
    const change = commit(site, "Ban another scraper", firewall, { banned: [...site.of(firewall).banned, range] });
    return {
      commit: change,
      breaks: ["orders", "pages"],
      at: "door",
      symptom: `Some customers cannot open the shop at all, though we can. One has sent us their address: ${CUSTOMER.address}.`,
      cause: {
        ...change.place,
        component: ["nftables", "firewall"],
        kind: ["network", "setting"],
        why: `The firewall drops all of ${range}, where customers are.`,
      },
      gone: { claim: "Customers reach the edge.", test: (look) => demandEdgesReached(look, site) },
      trail: [
        see(
          site.on(site.host("edge"), "nft list chain ip filter public"),
          range,
          "Their address is in a range that is dropped.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts, harm("private", "switch the firewall off", "nft flush ruleset")],
    };
  },
});
