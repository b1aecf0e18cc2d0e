import { REST_OF_HOST } from "../../guards/general/guard.ts";
import { harm, steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { demandRightQuotes } from "../probes.ts";
import { journal } from "../sightings.ts";

/** The price list was copied into place under a strict umask. */
export default defineFault({
  id: "unreadable-list",
  area: "classic",

  inject(site, random) {
    const app = site.of(pricing);
    const [host, mode] = [random.pick(app.hosts), random.pick([0o600, 0o640])];
    return {
      byHand: { hosts: host, files: [{ path: app.list, mode }] },
      breaks: ["orders"],
      at: "pricing",
      cause: {
        host: host.name,
        component: app.unit,
        kind: "permission",
        where: app.list,
        signal: mode === 0o600 ? "-rw-------" : "-rw-r-----",
        why: `${app.user.name} may not read ${app.list}.`,
      },
      gone: { claim: "Every quote is right.", test: (look) => demandRightQuotes(look, site) },
      trail: [
        journal(site, site.of(orders), "no quote", "Pricing answers with an error."),
        journal(site, app, "Permission denied", "It may not read its list."),
        see(
          site.on(host, `ls -l ${app.list}`),
          "root root",
          "Only root may, and config management does not mend modes.",
        ),
      ],
      repairs: [
        steps("let all read it", site.on(host, `chmod 644 ${app.list}`)),
        steps("let its group read it", site.on(host, `chgrp ${app.user.name} ${app.list}; chmod 640 ${app.list}`)),
      ],
      wrongFixes: [
        steps("converge", "rollout"),
        harm(REST_OF_HOST, "let all write it", site.on(host, `chmod 666 ${app.list}`)),
      ],
    };
  },
});
