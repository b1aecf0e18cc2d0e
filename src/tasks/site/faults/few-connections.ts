import { allInOrder } from "../../../graders/criteria.ts";
import { commit } from "../commit.ts";
import { demandRoomAtEdge } from "../components/customers/crowd.ts";
import { edge } from "../components/edge/edge.ts";
import { defineFault, see } from "../fault.ts";

/** The edge takes only a few connections at once. */
export default defineFault({
  id: "few-connections",
  area: "load",
  leastLevel: 4,

  inject(site, random) {
    const change = commit(site, "Cap the edge's connections", edge, { mostConnections: random.pick([25, 32]) });
    return {
      commit: change,
      breaks: ["crowd"],
      at: "crowd",
      cause: {
        ...change.place,
        component: site.of(edge).software,
        kind: ["limit", "setting"],
        why: "The edge takes fewer connections than a crowd holds.",
      },
      gone: {
        claim: "The edge has room for a crowd.",
        only: "rebooted",
        isDear: true,
        test: (look) =>
          allInOrder(site.hosts("edge").map(({ publicAddress }) => demandRoomAtEdge(look, site, publicAddress))),
      },
      trail: [
        see(
          site.on(site.host("edge"), `grep conn ${change.path}`),
          change.place.signal,
          "It fails there, and its limit is below the crowd.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
