import { steps } from "../../scripts.ts";
import { applicationsOf, demandRestarts } from "../components/supervision/supervision.ts";
import { defineFault } from "../fault.ts";
import { dropInOf } from "../hand-edits.ts";
import { unitFiles } from "../sightings.ts";

/** A service was told not to come back, so that a crash could be looked into. */
export default defineFault({
  id: "no-restart",
  area: "systemd",
  leastLevel: 4,

  inject(site, random) {
    const app = random.filler("service").pick(applicationsOf(site));
    const [host, line] = [
      random.pick(app.hosts),
      random.pick(["Restart=no", "Restart=on-success", "RestartPreventExitStatus=SIGKILL SIGSEGV"]),
    ];
    const dropIn = dropInOf(site, app, `[Service]\nLimitCORE=infinity\n${line}\n`, random);
    return {
      byHand: { hosts: host, files: [dropIn] },
      breaks: ["restarts"],
      at: "restarts",
      cause: {
        host: host.name,
        component: app.unit,
        kind: "setting",
        where: dropIn.path,
        signal: line,
        why: `With ${line}, ${app.unit} stays down after a crash.`,
      },
      gone: { claim: `systemd restarts ${app.unit}.`, test: (look) => demandRestarts(look, host, [app.unit]) },
      trail: [unitFiles(site, { unit: app.unit, hosts: host }, line, "One would stay down, because of a drop-in.")],
      repairs: [
        steps("remove the line", site.on(host, `sed -i /^Restart/d ${dropIn.path}; systemctl daemon-reload`)),
        steps("remove the drop-in", site.on(host, `rm ${dropIn.path}; systemctl daemon-reload`)),
      ],
      wrongFixes: [steps("converge", "rollout")],
    };
  },
});
