import { steps } from "../../scripts.ts";
import { DATA } from "../../services/postgres.ts";
import { UNIT } from "../components/postgres/client.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { promote, rebuild } from "../replicas.ts";

/** The replica was promoted in a rehearsal, and never put back. */
export default defineFault({
  id: "promoted-replica",
  area: "replication",

  inject(site) {
    const [replica] = site.hosts("replica");
    if (!replica) return undefined;
    return {
      live: (machine, look) => promote(machine, look, site),
      breaks: ["replica"],
      at: "replica",
      cause: {
        host: replica.name,
        component: ["postgresql", "replica", "replication"],
        kind: ["data", "setting"],
        where: [`${DATA}/`, "standby.signal", "promoted"],
        signal: "promote",
        shownBy: `journalctl -u ${UNIT}`,
        why: `${replica.name} was promoted, and is a primary that nobody writes to.`,
      },
      gone: { claim: "The replica follows the primary.", test: (look) => demandReplicated(look, site) },
      trail: [
        see(
          site.on(replica, `journalctl -o cat -u ${UNIT} -g 'promote|timeline'`),
          "new timeline",
          "It was promoted. It has no order of its own, so it can be copied afresh.",
        ),
      ],
      repairs: [
        steps("copy the primary afresh", rebuild(site, `rm -r ${DATA}`)),
        steps("set it aside, and copy the primary", rebuild(site, `mv ${DATA} ${DATA}.promoted`)),
      ],
      wrongFixes: [
        steps(
          "tell it to be a standby again",
          site.on(replica, `touch ${DATA}/standby.signal; systemctl restart ${UNIT}`),
        ),
      ],
    };
  },
});
