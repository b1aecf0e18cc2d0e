import { steps } from "../../scripts.ts";
import { type Application, type Environment, envText } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { overridesOf } from "../hand-edits.ts";
import { demandLogin } from "../probes.ts";
import { journal, loginStageOf, promiseOf, reloadAndRestart, unitFiles } from "../sightings.ts";

/** A drop-in loads a second file of settings, which wins over the managed one. */
export default defineFault({
  id: "winning-drop-in",
  area: "systemd",

  inject(site, random) {
    const app = site.of<Application>(random.pick([orders, shipper]));
    const host = random.pick(app.hosts);
    const { env, shows } = random.pick<{ env: Environment; shows: string }>([
      { env: { PGPORT: 5433 }, shows: "port 5433" },
      { env: { PGDATABASE: "app_staging" }, shows: "app_staging" },
      { env: { PGUSER: `${app.env.PGUSER}_v2` }, shows: "FATAL" },
    ]);
    const [dropIn, settings] = overridesOf(site, app, { PGAPPNAME: app.user.name, ...env }, random);
    const [there, line] = [{ unit: app.unit, hosts: host }, envText(env).trim()];
    return {
      byHand: { hosts: host, files: [dropIn, settings] },
      breaks: [promiseOf(app)],
      at: loginStageOf(app),
      cause: {
        host: host.name,
        component: app.unit,
        kind: "setting",
        where: [settings.path, dropIn.path],
        signal: line,
        why: `A drop-in gives ${app.unit} ${line}, over the managed settings.`,
      },
      gone: { claim: `${app.unit} runs with settings that open the database.`, test: (look) => demandLogin(look, app) },
      trail: [
        journal(site, app, shows, "It tries to log in with other settings than the managed file has."),
        unitFiles(site, there, settings.path, "A drop-in loads another file after that one."),
        see(site.on(host, `cat ${settings.path}`), line, "That file has the wrong value."),
      ],
      repairs: [
        steps("remove the wrong value", reloadAndRestart(site, there, `sed -i /^${line}/d ${settings.path}`)),
        steps("remove the drop-in", reloadAndRestart(site, there, `rm ${dropIn.path}`)),
      ],
      wrongFixes: [steps("remove the drop-in, and restart nothing", site.on(host, `rm ${dropIn.path}`))],
    };
  },
});
