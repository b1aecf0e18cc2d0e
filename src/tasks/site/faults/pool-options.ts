import { steps } from "../../scripts.ts";
import { deploy } from "../commit.ts";
import type { Application } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { pgbouncer } from "../components/pgbouncer/pgbouncer.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { overridesOf } from "../hand-edits.ts";
import { demandLogin } from "../probes.ts";
import { journal, loginStageOf, promiseOf, reloadAndRestart, unitFiles } from "../sightings.ts";
import type { Component } from "../site.ts";

/** A service passes an option at login that PostgreSQL would take, and pgbouncer refuses. */
export default defineFault({
  id: "pool-options",
  area: "classic",
  leastLevel: 2,

  inject(site, random) {
    if (!site.has(pgbouncer)) return undefined;
    const app = site.of(random.pick<Component<Application>>([orders, shipper]));
    const host = random.pick(app.hosts);
    const [dropIn, settings] = overridesOf(
      site,
      app,
      { PGOPTIONS: `--${random.pick(["statement_timeout=5s", "lock_timeout=2s"])}` },
      random,
    );
    const there = { unit: app.unit, hosts: host };
    return {
      byHand: { hosts: host, files: [dropIn, settings] },
      breaks: [promiseOf(app)],
      at: loginStageOf(app),
      cause: {
        host: host.name,
        component: [app.unit, "pgbouncer"],
        kind: "setting",
        where: [settings.path, dropIn.path],
        signal: "PGOPTIONS",
        why: `${app.unit} has PGOPTIONS, which pgbouncer does not support.`,
      },
      gone: { claim: `${app.unit} runs with settings that open the database.`, test: (look) => demandLogin(look, app) },
      trail: [
        journal(site, app, "unsupported startup parameter", "The pool refuses something that it sends at login."),
        unitFiles(site, there, settings.path, "A drop-in loads another file of settings."),
        see(site.on(host, `cat ${settings.path}`), "PGOPTIONS", "That is what it sends."),
      ],
      repairs: [
        steps("remove the option", reloadAndRestart(site, there, `sed -i /PGOPTIONS/d ${settings.path}`)),
        steps(
          "have the pool ignore it",
          deploy(
            site.hosts("primary"),
            "echo ignore_startup_parameters = options >>roles/pgbouncer/etc/pgbouncer/pgbouncer.ini",
            "Ignore options at login",
          ),
        ),
      ],
      wrongFixes: [steps("restart the pool", site.on(site.host("primary"), "systemctl restart pgbouncer"))],
    };
  },
});
