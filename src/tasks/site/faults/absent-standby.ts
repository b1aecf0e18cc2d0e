import { demand } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { execute, firstValue, sql, UNIT } from "../components/postgres/client.ts";
import { AUTO_CONF } from "../components/postgres/postgres.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { defineFault, see } from "../fault.ts";

const SETTING = "synchronous_standby_names";

/** Each commit waits for a standby that does not exist. The superuser is exempt, so whatever root tries works. */
export default defineFault({
  id: "absent-standby",
  area: "replication",
  leastLevel: 4,

  inject(site, random) {
    const [primary, name, reload] = [
      site.host("primary"),
      random.pick(["standby2", "dr_site", "replica_b"]),
      "select pg_reload_conf()",
    ];
    const isFree = `SELECT current_setting('${SETTING}') = '' OR EXISTS (SELECT FROM pg_stat_replication WHERE sync_state IN ('sync', 'quorum'))`;
    return {
      live: (machine) =>
        execute(
          machine,
          primary,
          `ALTER ROLE postgres SET synchronous_commit = local;\nALTER SYSTEM SET ${SETTING} = '${name}';\n${reload};\nSELECT pg_sleep(0.1);`,
        ),
      breaks: ["orders"],
      at: ["insert", "database", "replica", "update", "records"],
      cause: {
        host: primary.name,
        component: ["postgresql", "replication"],
        kind: "setting",
        where: [AUTO_CONF, SETTING],
        signal: name,
        why: `${SETTING} names ${name}, which never connects.`,
      },
      gone: {
        claim: "No commit waits for a standby that is not there.",
        test: async (look) =>
          demand((await firstValue(look, await primaryNow(look, site), isFree)) === "t", "Commits still wait."),
      },
      trail: [
        see(
          sql(site, primary, "select usename, wait_event, count(*) from pg_stat_activity group by 1, 2"),
          "SyncRep",
          "Orders hang at their commit, waiting for a standby.",
        ),
        see(
          sql(site, primary, `show ${SETTING}`, "select application_name, sync_state from pg_stat_replication"),
          name,
          "No standby has that name.",
        ),
      ],
      repairs: [
        steps("reset the setting", sql(site, primary, `alter system reset ${SETTING}`, reload)),
        steps("let any standby do", sql(site, primary, `alter system set ${SETTING} = '*'`, reload)),
      ],
      wrongFixes: [steps("restart the database", site.on(primary, `systemctl restart ${UNIT}`))],
    };
  },
});
