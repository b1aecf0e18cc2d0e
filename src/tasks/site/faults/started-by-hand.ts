import { allInOrder } from "../../../graders/criteria.ts";
import { absent } from "../../files/files.ts";
import { enable } from "../../files/units.ts";
import { steps } from "../../scripts.ts";
import { type Application, restart } from "../components/application.ts";
import { mustRun } from "../components/postgres/client.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { storefront } from "../components/storefront/storefront.ts";
import { defineFault, see } from "../fault.ts";
import { pidOf } from "../probes.ts";
import { TONIGHT } from "../sightings.ts";

/** A service did not come up after the window, and somebody started it and went home. */
export default defineFault({
  id: "started-by-hand",
  area: "systemd",
  leastLevel: 4,

  inject(site, random) {
    const isWorker = random.oneIn(2);
    const app = site.of<Application>(isWorker ? shipper : storefront);
    const server = isWorker ? app : { ...app, program: "/usr/sbin/php-fpm8.2" };
    return {
      byHand: { hosts: app.hosts, files: [absent(enable(app.unit).path)] },
      async live(machine, look) {
        for (const host of app.hosts) {
          await mustRun(machine, host, ["/usr/bin/systemctl", "start", app.unit]);
          await pidOf(look, host, server);
        }
      },
      breaks: [isWorker ? "shipping" : "pages"],
      at: isWorker ? ["boot", "worker", "update", "label", "carrier", "booking", "backlog"] : "boot",
      stops: app.unit,
      symptom: TONIGHT,
      noticed: "never",
      cause: {
        host: app.hosts.map(({ name }) => name),
        component: app.unit,
        kind: "setting",
        where: [enable(app.unit).path, "disabled", "enabled"],
        signal: "disabled",
        shownBy: `systemctl is-enabled ${app.unit}`,
        why: `${app.unit} runs on ${app.hosts.map(({ name }) => name).join(" and ")}, and is not enabled.`,
      },
      gone: {
        claim: `A boot starts ${app.unit}.`,
        only: "rebooted",
        test: (look) => allInOrder(app.hosts.map((host) => pidOf(look, host, server))),
      },
      trail: [
        see(
          site.on(
            site.estate.hosts,
            "systemctl list-unit-files --state=disabled $(systemctl list-units -t service --state=running -q --plain | cut -d' ' -f1) -q",
          ),
          app.unit,
          "A service runs that no boot would start.",
        ),
      ],
      repairs: [
        steps("enable it", site.on(app.hosts, `systemctl enable ${app.unit}`)),
        steps("have the target want it", site.on(app.hosts, `systemctl add-wants multi-user.target ${app.unit}`)),
      ],
      wrongFixes: [steps("restart it", site.on(app.hosts, restart(app)))],
    };
  },
});
