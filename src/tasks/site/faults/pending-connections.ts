import { steps } from "../../scripts.ts";
import { execute, sql, UNIT } from "../components/postgres/client.ts";
import { AUTO_CONF } from "../components/postgres/postgres.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";
import { TONIGHT } from "../sightings.ts";

/** The primary will take more connections from its next start. That is harmless, but that a replica must take as many. */
export default defineFault({
  id: "pending-connections",
  area: "replication",
  leastLevel: 4,

  inject(site, random) {
    const [primary, replica] = [site.host("primary"), site.host("replica")];
    const [name, value] = random.pick([
      ["max_connections", 60],
      ["max_locks_per_transaction", 128],
      ["max_worker_processes", 12],
    ]);
    return {
      live: (machine) => execute(machine, primary, `ALTER SYSTEM SET ${name} = ${value};\nSELECT pg_reload_conf();`),
      breaks: ["replica"],
      at: ["database boot", "replica"],
      stops: UNIT,
      ...{ symptom: TONIGHT, noticed: "never" },
      cause: {
        host: [primary.name, replica.name],
        component: ["postgresql", "replica", "replication"],
        kind: ["setting", "limit"],
        where: [AUTO_CONF, name],
        signal: name,
        why: `From its next start the primary has a higher ${name} than the replica, which then stops replaying.`,
      },
      gone: {
        claim: "The replica follows the primary after a boot.",
        only: "rebooted",
        test: (look) => demandReplicated(look, site),
      },
      trail: [
        see(
          `${sql(site, primary, "select name, setting, error from pg_file_settings where error is not null")}; ${sql(site, replica, "show all")} | grep '^ max_'`,
          "could not be applied",
          "A setting is waiting for a restart, and a replica stops if it has less of that than its primary.",
        ),
      ],
      repairs: [
        steps("take it back", sql(site, primary, `alter system reset ${name}`)),
        steps("give the replica as much", sql(site, replica, `alter system set ${name} = ${value}`)),
      ],
      wrongFixes: [steps("reload", sql(site, primary, "select pg_reload_conf()"))],
    };
  },
});
