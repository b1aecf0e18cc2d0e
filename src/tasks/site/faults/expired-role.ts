import { steps } from "../../scripts.ts";
import { type Application, restart } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { pgbouncer } from "../components/pgbouncer/pgbouncer.ts";
import { sql, UNIT } from "../components/postgres/client.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { DAY, dateOf, MINUTE, stamp } from "../present.ts";
import { demandLogin } from "../probes.ts";
import { journal, loginStageOf, promiseOf } from "../sightings.ts";
import type { Component } from "../site.ts";

const LASTING_LOGIN = `SELECT has_table_privilege('orders', 'INSERT, UPDATE') AND coalesce(rolvaliduntil > now() + '1 day', true)
  FROM pg_roles WHERE rolname = current_user`;

/** A role's password has run out. Its service is told only that the password is wrong. */
export default defineFault({
  id: "expired-role",
  area: "drift",

  inject(site, random) {
    const [primary, app] = [site.host("primary"), site.of(random.pick<Component<Application>>([orders, shipper]))];
    const [role, end] = [String(app.env.PGUSER), stamp(site.estate.now - random.int(1, 80) * MINUTE)];
    const alter = (how: string): string => sql(site, primary, `alter role ${role} ${how}`);
    return {
      statement: `ALTER ROLE ${role} VALID UNTIL '${end}';`,
      breaks: [promiseOf(app)],
      at: loginStageOf(app),
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "credential",
        where: ["valid until", "rolvaliduntil", `role ${role}`],
        signal: "valid until",
        shownBy: "sudo -iu postgres psql app -c '\\du'",
        why: `The password of the role ${role} has expired.`,
      },
      gone: {
        claim: `${app.unit} can log in to the database, and still can tomorrow.`,
        test: (look) => demandLogin(look, app, LASTING_LOGIN),
      },
      trail: [
        journal(
          site,
          app,
          site.has(pgbouncer) ? "connection to server" : "authentication failed",
          "It cannot log in to the database.",
        ),
        journal(site, { unit: UNIT, hosts: primary }, "expired password", "The server says what it tells no client."),
        see(sql(site, primary, "\\du"), "valid until", "The role has an end date, which has passed."),
      ],
      repairs: [
        steps("take the end date away", alter("valid until 'infinity'")),
        steps("extend it by a year", alter(`valid until '${dateOf(site.estate.now + 365 * DAY)}'`)),
      ],
      wrongFixes: [
        steps("set the password again", alter(`password '${app.secrets.PGPASSWORD}'`)),
        steps("restart the service", site.on(app.hosts, restart(app))),
      ],
    };
  },
});
