import { until } from "../../../graders/until.ts";
import { steps } from "../../scripts.ts";
import { BIN, DATA } from "../../services/postgres.ts";
import { execute, firstValue, UNIT } from "../components/postgres/client.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";

/** The replica was promoted in a rehearsal, and never put back. */
export default defineFault({
  id: "promoted-replica",
  area: "replication",

  inject(site) {
    const [primary, [replica]] = [site.host("primary"), site.hosts("replica")];
    if (!replica) return undefined;
    const copy = `sudo -iu postgres ${BIN}/pg_basebackup -c fast -R -D ${DATA} -d "host=${primary.address} user=replicator password=$(cat)"`;
    const rebuild = (clear: string): string =>
      `(${site.on(replica, `systemctl stop ${UNIT}; ${clear}; ${copy}; systemctl start ${UNIT}`)}) </root/vault/db-replicator`;
    return {
      async live(machine, look) {
        await execute(machine, replica, "SELECT pg_promote(false);");
        await until(
          look,
          "the promotion",
          async () => (await firstValue(look, replica, "SELECT pg_is_in_recovery()")) === "f",
        );
      },
      breaks: ["replica"],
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
        steps("copy the primary afresh", rebuild(`rm -r ${DATA}`)),
        steps("set it aside, and copy the primary", rebuild(`mv ${DATA} ${DATA}.promoted`)),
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
