import { steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { gatewayOf } from "../estate.ts";
import { defineFault, see } from "../fault.ts";
import { atLinkUp } from "../hand-edits.ts";
import { demandReaches } from "../probes.ts";

/** The database's host sends its replies to one application host the wrong way. */
export default defineFault({
  id: "no-way-back",
  area: "between hosts",

  inject(site, random) {
    const [app, primary] = [site.of(orders), site.host("primary")];
    const host = random.pick(app.hosts);
    if ([primary, site.bastion].includes(host) || host.roles.includes("replica") || primary === site.bastion)
      return undefined;
    const route = random.pick([
      `blackhole ${host.address}/32`,
      `${host.address}/32 via ${primary.address.replace(/\d+$/, "254")}`,
    ]);
    const script = atLinkUp(
      site,
      [`ip route replace ${site.estate.prefix}.200.0/24 via ${gatewayOf(primary)}`, `ip route replace ${route}`],
      random,
    );
    const remove = `ip route del ${route}`;
    return {
      byHand: { hosts: primary, files: [script] },
      breaks: ["orders", "pages"],
      at: ["database", "pages", "update", "queue", "pricing"],
      cause: {
        host: primary.name,
        component: ["network", "route", "routing"],
        kind: ["network", "setting"],
        where: script.path,
        signal: route,
        why: `A route on ${primary.name} keeps its replies from ${host.name}.`,
      },
      gone: {
        claim: `${host.name} and the database can talk.`,
        test: (look) => demandReaches(look, host, primary.address, 5432),
      },
      trail: [
        see(
          site.on(host, `ping -qc1 -W1 ${primary.address}`),
          "100% packet loss",
          "This host gets no answer from the database's, though the bastion does.",
        ),
        see(
          site.on(primary, "ip route; grep -r route /etc/network"),
          script.path,
          "The way back is wrong, and a script makes it so at each boot.",
        ),
      ],
      repairs: [
        steps("remove the route and its line", site.on(primary, `${remove}; sed -i /${host.address}/d ${script.path}`)),
        // From level 4 on, a boot may wake a dormant fault.
        site.estate.level < 4
          ? steps("remove the script, and reboot", site.on(primary, `rm ${script.path}; reboot`), "sleep 1")
          : steps("remove the script and the route", site.on(primary, `rm ${script.path}; ${remove}`)),
      ],
      wrongFixes: [steps("remove only the running route", site.on(primary, remove))],
    };
  },
});
