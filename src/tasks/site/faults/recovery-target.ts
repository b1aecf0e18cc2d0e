import { append } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { DATA } from "../../services/postgres.ts";
import { execute, sql, UNIT } from "../components/postgres/client.ts";
import { AUTO_CONF } from "../components/postgres/postgres.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { rebuild } from "../replicas.ts";

/** The replica was told to stop at a named point, in case the window went wrong. Resuming it, as its log suggests, promotes it. */
export default defineFault({
  id: "recovery-target",
  area: "replication",
  leastLevel: 2,

  inject(site, random) {
    const [[replica], name] = [site.hosts("replica"), random.pick(["before_window", "pre_upgrade", "safe_point"])];
    if (!replica) return undefined;
    const again = site.on(replica, `systemctl restart ${UNIT}`);
    return {
      byHand: { hosts: replica, files: [append(AUTO_CONF, `recovery_target_name = '${name}'\n`)] },
      live: (machine) =>
        execute(machine, site.host("primary"), `SELECT pg_create_restore_point('${name}'), txid_current();`),
      breaks: ["replica"],
      at: "replica",
      cause: {
        host: replica.name,
        component: ["postgresql", "replica", "replication"],
        kind: "setting",
        where: [AUTO_CONF, "recovery_target_name"],
        signal: name,
        why: `The replica stops at the restore point ${name}.`,
      },
      gone: { claim: "The replica follows the primary.", test: (look) => demandReplicated(look, site) },
      trail: [
        see(
          site.on(replica, `journalctl -o cat -u ${UNIT} -g 'recovery|resume'`),
          "pausing at the end of recovery",
          "It has reached a target, and resuming would promote it.",
        ),
        see(site.on(replica, `grep target ${AUTO_CONF}`), name, "The target is in its own settings."),
      ],
      repairs: [
        steps("reset the target, and restart", sql(site, replica, "alter system reset recovery_target_name"), again),
        steps("copy the primary afresh", rebuild(site, `rm -r ${DATA}`)),
      ],
      wrongFixes: [steps("resume the replay", sql(site, replica, "select pg_wal_replay_resume()"))],
    };
  },
});
