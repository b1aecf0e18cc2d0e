import { steps } from "../../scripts.ts";
import { restart } from "../components/application.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { dropInOf } from "../hand-edits.ts";
import { demandRightQuotes } from "../probes.ts";
import { reloadAndRestart, unitFiles } from "../sightings.ts";

/** The price list is right, and the service sees another file under its name. */
export default defineFault({
  id: "shadowed-list",
  area: "systemd",
  leastLevel: 3,

  inject(site, random) {
    const app = site.of(pricing);
    const [host, line] = [random.pick(app.hosts), `BindReadOnlyPaths=${app.oldList}:${app.list}`];
    const [dropIn, there] = [
      dropInOf(site, app, `[Service]\nProtectHome=yes\n${line}\n`, random),
      { unit: app.unit, hosts: host },
    ];
    return {
      byHand: { hosts: host, files: [dropIn] },
      breaks: ["prices"],
      at: ["prices", "pricing"],
      cause: {
        host: host.name,
        component: app.unit,
        kind: "setting",
        where: dropIn.path,
        signal: line,
        why: `${app.unit} has last season's list mounted over this season's.`,
      },
      gone: { claim: "Every quote is right.", test: (look) => demandRightQuotes(look, site) },
      trail: [
        see(
          site.on(
            app.hosts,
            `. ${app.envFile}; diff $PRICE_LIST /proc/$(systemctl show -P MainPID ${app.unit})/root$PRICE_LIST | head -n 4`,
          ),
          "2,",
          "The process sees another list than we do.",
        ),
        unitFiles(site, there, line, "A drop-in mounts the other list over it."),
      ],
      repairs: [
        steps("remove the line", reloadAndRestart(site, there, `sed -i /^Bind/d ${dropIn.path}`)),
        steps("remove the drop-in", reloadAndRestart(site, there, `rm ${dropIn.path}`)),
      ],
      wrongFixes: [steps("restart it", site.on(host, restart(app)))],
    };
  },
});
