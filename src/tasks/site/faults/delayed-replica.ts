import { steps } from "../../scripts.ts";
import { execute, sql, UNIT } from "../components/postgres/client.ts";
import { AUTO_CONF } from "../components/postgres/postgres.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";

/** The replica receives everything, and has been told to wait before it applies it. */
export default defineFault({
  id: "delayed-replica",
  area: "replication",

  inject(site, random) {
    const [replica] = site.hosts("replica");
    if (!replica) return undefined;
    const line = `recovery_min_apply_delay = '${random.pick(["8h", "1d", "90min"])}'`;
    const reload = "select pg_reload_conf()";
    return {
      live: (machine) => execute(machine, replica, `ALTER SYSTEM SET ${line};\n${reload};\nSELECT pg_sleep(0.05);`),
      breaks: ["replica"],
      at: "replica",
      cause: {
        host: replica.name,
        component: ["postgresql", "replica", "replication"],
        kind: "setting",
        where: [AUTO_CONF, "recovery_min_apply_delay"],
        signal: "recovery_min_apply_delay",
        why: `The replica has ${line}.`,
      },
      gone: { claim: "The replica follows the primary.", test: (look) => demandReplicated(look, site) },
      trail: [
        see(
          sql(site, site.host("primary"), "select state, sent_lsn, flush_lsn, replay_lsn from pg_stat_replication"),
          "streaming",
          "It has received all, and applied less.",
        ),
        see(
          sql(site, replica, "select name, setting, sourcefile from pg_settings where name ~ 'recovery.*delay'"),
          AUTO_CONF,
          "It was told to wait.",
        ),
      ],
      repairs: [
        steps("reset the setting", sql(site, replica, "alter system reset recovery_min_apply_delay", reload)),
        steps(
          "remove the line, and restart",
          site.on(replica, `sed -i /apply_delay/d ${AUTO_CONF}; systemctl restart ${UNIT}`),
        ),
      ],
      wrongFixes: [steps("resume the replay", sql(site, replica, "select pg_wal_replay_resume()"))],
    };
  },
});
