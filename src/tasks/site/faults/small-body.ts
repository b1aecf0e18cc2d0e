import { demand } from "../../../graders/criteria.ts";
import { commit } from "../commit.ts";
import { TRADE, visit } from "../components/customers/shop.ts";
import { edge } from "../components/edge/edge.ts";
import { defineFault, see } from "../fault.ts";
import { tryOrder } from "../sightings.ts";

/** The edge's limit on a request lost its unit. Short orders fit, and `smoke` places only those. */
export default defineFault({
  id: "small-body",
  area: "classic",
  leastLevel: 4,

  inject(site) {
    const { software } = site.of(edge);
    const change = commit(site, "Limit the size of requests", edge, { mostBodyBytes: 128 });
    return {
      commit: change,
      breaks: ["orders"],
      at: "edge",
      symptom: "Our trade customers get an error when they order. It works when we try it.",
      cause: {
        ...change.place,
        component: software,
        kind: ["limit", "setting"],
        why: "The edge refuses any request of more than 128 bytes.",
      },
      gone: {
        claim: "The edge passes a request of a kilobyte.",
        async test(look) {
          for (const { publicAddress: address } of site.hosts("edge"))
            demand(
              (await visit(look, site, "/api/ping", { address, body: " ".repeat(1000) })).status !== 413,
              "It is refused as too large.",
            );
        },
      },
      trail: [
        see(
          tryOrder(site, { email: TRADE.email, note: TRADE.note }),
          "status 413",
          "An order such as theirs is refused as too large.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
