import { demand } from "../../../graders/criteria.ts";
import { ifUp } from "../../../graders/services.ts";
import { steps } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { visit } from "../components/customers/shop.ts";
import { edge } from "../components/edge/edge.ts";
import { defineFault, see } from "../fault.ts";

/** In the words of nginx or of haproxy. To try it would take 600 requests at each look. */
function perMinuteIn(config: string): number {
  const text = config.replace(/#.*/g, "");
  const [, rate, unit] = /rate=(\d{1,9})r\/([sm])/.exec(text) ?? [];
  if (rate) return Number(rate) * (unit === "s" ? 60 : 1);
  const [, most = "Infinity"] = /sc_http_req_rate\(0\) g[te] (\d{1,9})/.exec(text) ?? [];
  const [, length = "1", period] = /store http_req_rate\((\d{1,9})([sm])\)/.exec(text) ?? [];
  return (Number(most) / Number(length)) * (period === "s" ? 60 : 1);
}

/** The edge's limit on requests is far too low. */
export default defineFault({
  id: "strict-limit",
  area: "load",
  isNearSymptom: true,

  inject(site) {
    const { software } = site.of(edge);
    const change = commit(site, "Tighten the API's rate limit", edge, { requestsPerMinute: 1 });
    return {
      commit: change,
      live: (_machine, look) => ifUp(visit(look, site, "/api/ping")),
      breaks: ["orders"],
      at: "edge",
      cause: {
        ...change.place,
        component: software,
        kind: ["limit", "setting"],
        why: "The edge allows each address one request to the API a minute.",
      },
      gone: {
        claim: "The edge allows an address as many requests as the wiki asks.",
        async test(look) {
          for (const { name } of site.hosts("edge"))
            demand(
              perMinuteIn((await look.on(name).files.text(change.path)) ?? "") >= 600,
              `${name} allows too few requests.`,
            );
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
