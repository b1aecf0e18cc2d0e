import { createHash } from "node:crypto";
import { steps } from "../../scripts.ts";
import { CONFIG } from "../../services/postgres.ts";
import { deploy } from "../commit.ts";
import { type Application, restart } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { sql, UNIT } from "../components/postgres/client.ts";
import { databaseHosts } from "../components/postgres/promises.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { VAULT } from "../components/staff/staff.ts";
import { defineFault, see } from "../fault.ts";
import { demandLogin } from "../probes.ts";
import { loginStageOf, promiseOf } from "../sightings.ts";
import type { Component } from "../site.ts";

/** The right password was set again with an old tool, as a hash that the server's login method cannot use. */
export default defineFault({
  id: "old-hash",
  area: "classic",
  leastLevel: 2,

  inject(site, random) {
    const [primary, app] = [site.host("primary"), site.of(random.pick<Component<Application>>([orders, shipper]))];
    const role = String(app.env.PGUSER);
    const hash = createHash("md5").update(`${app.secrets.PGPASSWORD}${role}`).digest("hex");
    const asPostgres = site.on(primary, "sudo -iu postgres psql");
    return {
      statement: `ALTER ROLE ${role} PASSWORD 'md5${hash}';`,
      breaks: [promiseOf(app)],
      at: loginStageOf(app),
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "credential",
        where: ["md5", "rolpassword", `role ${role}`, "scram"],
        signal: `md5${hash.slice(0, 6)}`,
        shownBy: "sudo -iu postgres psql -Atc 'select left(rolpassword, 9) from pg_authid'",
        why: `The password of ${role} is right, and is stored as MD5, which a login by SCRAM cannot use.`,
      },
      gone: { claim: `${app.unit} can log in to the database.`, test: (look) => demandLogin(look, app) },
      trail: [
        see(
          site.on(primary, `journalctl -o cat -u ${UNIT} -g '${role}' -n 6`),
          "valid SCRAM secret",
          "The server says what it tells no client.",
        ),
        see(
          sql(site, primary, "select rolname, left(rolpassword, 5) from pg_authid where rolcanlogin"),
          "md5",
          "One role's password is stored in the old way.",
        ),
      ],
      repairs: [
        steps(
          "set the password again",
          `echo "alter role ${role} password '$(cat ${VAULT}/db-${role})'" | ${asPostgres}`,
        ),
        steps(
          "have the server take either kind",
          deploy(
            databaseHosts(site),
            `sed -i /storefront/s/scram-sha-256/md5/ roles/postgres${CONFIG}/pg_hba.conf`,
            "Take MD5 too",
          ),
        ),
      ],
      wrongFixes: [steps("restart the service", site.on(app.hosts, restart(app)))],
    };
  },
});
