import { demand } from "../../../graders/criteria.ts";
import { ifUp } from "../../../graders/services.ts";
import { steps } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { visit } from "../components/customers/shop.ts";
import { edge } from "../components/edge/edge.ts";
import { defineFault, see } from "../fault.ts";

/** The edge's limit on requests is far too low. */
export default defineFault({
  id: "strict-limit",
  area: "load",
  isNearSymptom: true,

  inject(site, random) {
    const { software } = site.of(edge);
    const change = commit(
      site,
      random.pick(["Slow the card testers down to one a second", "Limit the API for each address"]),
      edge,
      { requestsPerMinute: 1 },
    );
    return {
      commit: change,
      live: (_machine, look) => ifUp(visit(look, site, "/api/ping")),
      breaks: ["orders"],
      cause: {
        ...change.place,
        component: software,
        kind: ["limit", "setting"],
        why: "The edge allows each address one request to the API a minute.",
      },
      gone: {
        claim: "The edge lets a run of requests through.",
        async test(look) {
          for (const { publicAddress: address } of site.hosts("edge"))
            for (let count = 0; count < 12; count++)
              demand(
                (await visit(look, site, "/api/ping", { address })).status === 200,
                "The edge turns requests away.",
              );
        },
      },
      trail: [see("smoke", "429", "It is the edge that refuses, for too many requests."), change.sighting],
      repairs: change.repairs,
      wrongFixes: [
        change.onHosts,
        steps("restart the edge", site.on(site.hosts("edge"), `systemctl restart ${software}`)),
      ],
    };
  },
});
