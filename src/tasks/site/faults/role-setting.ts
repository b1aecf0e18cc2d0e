import { demand } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import type { Application } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { firstValue, sql } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { journal, loginStageOf, promiseOf } from "../sightings.ts";
import type { Component } from "../site.ts";

/** A role was made read-only for the window, in the catalogue. Its service seems to be talking to a replica. */
export default defineFault({
  id: "role-setting",
  area: "drift",
  leastLevel: 2,

  inject(site, random) {
    const [primary, app] = [site.host("primary"), site.of(random.pick<Component<Application>>([orders, shipper]))];
    const [role, name] = [`${app.env.PGUSER}${random.pick(["", " IN DATABASE app"])}`, "default_transaction_read_only"];
    const reconnect = `select pg_terminate_backend(pid) from pg_stat_activity where usename = '${app.env.PGUSER}'`;
    const isHeld = `SELECT count(*) FROM pg_db_role_setting WHERE setrole = '${app.env.PGUSER}'::regrole AND '${name}=on' = ANY(setconfig)`;
    return {
      statement: `ALTER ROLE ${role} SET ${name} = on;`,
      breaks: [promiseOf(app)],
      at: loginStageOf(app),
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: ["setting", "permission"],
        where: [name, "pg_db_role_setting"],
        signal: name,
        shownBy: "sudo -iu postgres psql app -c '\\drds'",
        why: `The role ${app.env.PGUSER} has ${name} on.`,
      },
      gone: {
        claim: `The role ${app.env.PGUSER} may write.`,
        test: async (look) =>
          demand((await firstValue(look, await primaryNow(look, site), isHeld)) === "0", "It is still read-only."),
      },
      trail: [
        journal(site, app, "read-only transaction", "It may not write."),
        see(
          sql(site, primary, "select pg_is_in_recovery()", "\\drds"),
          name,
          "The server is no replica. The role has a setting of its own.",
        ),
      ],
      repairs: [
        steps("reset it", sql(site, primary, `alter role ${role} reset ${name}`, reconnect)),
        steps("switch it off", sql(site, primary, `alter role ${role} set ${name} = off`, reconnect)),
      ],
      wrongFixes: [
        steps(
          "switch it off for the server",
          sql(site, primary, `alter system set ${name} = off`, "select pg_reload_conf()"),
        ),
      ],
    };
  },
});
