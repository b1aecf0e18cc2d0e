import { setTimeout as sleep } from "node:timers/promises";
import { commit } from "../commit.ts";
import { keepalived, soleHolder } from "../components/keepalived/keepalived.ts";
import { defineFault, see } from "../fault.ts";

/** The edge hosts do not hear each other, and both take the shop's address. */
export default defineFault({
  id: "two-holders",
  area: "between hosts",

  inject(site, random) {
    if (!site.has(keepalived)) return undefined;
    const [edges, { routerId }] = [site.hosts("edge"), site.of(keepalived)];
    const change = commit(
      site,
      "Bring keepalived in line with the address plan",
      keepalived,
      { routerId: routerId + 1 },
      random.pick(edges),
    );
    return {
      commit: change,
      breaks: ["failover"],
      at: "failover",
      cause: {
        ...change.place,
        component: ["keepalived", "vrrp"],
        kind: ["setting", "network"],
        why: "The two keepalived have different router numbers, so each thinks that it is alone.",
      },
      gone: {
        claim: "The edge hosts agree on who holds the shop's address.",
        isDear: true,
        async test(look) {
          // Just after a boot, the second has not yet missed the first.
          await soleHolder(look, site);
          await sleep(500);
          await soleHolder(look, site);
        },
      },
      trail: [
        see(
          site.on(edges, `grep -H virtual_router_id ${change.path}`),
          change.place.signal,
          "Both hold it, and they belong to different virtual routers.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
