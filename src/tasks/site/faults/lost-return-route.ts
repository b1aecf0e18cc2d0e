import { steps } from "../../scripts.ts";
import { CUSTOMER, gatewayOf } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { atLinkUp } from "../hand-edits.ts";
import { demandEdgesReached } from "../probes.ts";

/** The edge sends its replies to some customers down a tunnel that is gone. */
export default defineFault({
  id: "lost-return-route",
  area: "between hosts",
  leastLevel: 4,

  inject(site, random) {
    const [host, range] = [site.host("edge"), random.pick(["203.0.113.192/26", "203.0.113.192/28"])];
    const route = random.pick([`${range} via ${gatewayOf(host)}`, `blackhole ${range}`]);
    const script = atLinkUp(
      site,
      [`ip route replace 172.21.0.0/16 via ${gatewayOf(host)}`, `ip route replace ${route.replace(/\.1$/, ".253")}`],
      random,
    );
    const remove = `ip route del ${range}`;
    return {
      byHand: { hosts: host, files: [script] },
      breaks: ["orders", "pages"],
      at: "door",
      symptom: `Some customers cannot open the shop at all, though we can. One has sent us their address: ${CUSTOMER.address}.`,
      cause: {
        host: host.name,
        component: ["network", "route", "routing"],
        kind: ["network", "setting"],
        where: script.path,
        signal: range,
        why: `A route on ${host.name} keeps its replies from ${range}.`,
      },
      gone: { claim: "Customers reach the edge.", test: (look) => demandEdgesReached(look, site) },
      trail: [
        see(
          site.on(host, `ip route show match ${CUSTOMER.address}`),
          range,
          "Replies to that address do not leave by the public card.",
        ),
        see(site.on(host, `grep -r ${range} /etc/network`), script.path, "A script adds the route at each boot."),
      ],
      repairs: [
        steps("remove the route and its line", site.on(host, `${remove}; sed -i /203.0.113/d ${script.path}`)),
        steps("remove the route and its script", site.on(host, `${remove}; rm ${script.path}`)),
      ],
      wrongFixes: [steps("remove only the running route", site.on(host, remove))],
    };
  },
});
