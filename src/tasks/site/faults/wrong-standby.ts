import { nth } from "../../random.ts";
import { commit } from "../commit.ts";
import { demandTakeover, keepalived } from "../components/keepalived/keepalived.ts";
import { defineFault, see } from "../fault.ts";

/** The second edge host would take over another address than the shop's. */
export default defineFault({
  id: "wrong-standby",
  area: "between hosts",

  inject(site, random) {
    if (!site.has(keepalived)) return undefined;
    const [standby, { shopAddress }] = [nth(site.hosts("edge"), 1), site.estate];
    const change = commit(
      site,
      "Bring keepalived in line with the address plan",
      keepalived,
      { address: shopAddress.replace(/\d+$/, (last) => `${Number(last) + random.pick([1, 100])}`) },
      standby,
    );
    return {
      commit: change,
      breaks: ["failover"],
      at: "failover",
      cause: {
        ...change.place,
        component: ["keepalived", "vrrp"],
        kind: ["setting", "network"],
        why: `${standby.name} is set to take over the wrong address.`,
      },
      gone: {
        claim: `${standby.name} takes over the shop's address.`,
        only: "rebooted",
        isDear: true,
        test: (look) => demandTakeover(look, site),
      },
      trail: [
        see(
          site.on(site.hosts("edge"), `grep -A1 virtual_ipaddress ${change.path}`),
          change.place.signal,
          "The two are not set to hold the same address.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
