import { allInOrder } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { commit } from "../commit.ts";
import { type Application, restart } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { pidOf } from "../probes.ts";
import { journal, promiseOf } from "../sightings.ts";
import type { Component } from "../site.ts";

/** A test before each start fails, until systemd stops trying. */
export default defineFault({
  id: "failing-preflight",
  area: "systemd",
  isNearSymptom: true,

  inject(site, random) {
    const component = random.pick<Component<Application>>([orders, pricing, shipper]);
    const app = site.of(component);
    const test = random.pick([
      `/usr/bin/test -r /mnt/shared/${app.user.name}.lic`,
      `/usr/bin/getent hosts config.${site.estate.zone}`,
      "/usr/bin/mountpoint -q /var/tmp",
    ]);
    const change = commit(site, `Harden ${app.unit}`, component, {
      serviceLines: [...app.serviceLines, `ExecStartPre=${test}`, "RestartSec=10ms"],
    });
    return {
      commit: change,
      breaks: [promiseOf(app)],
      stops: app.unit,
      cause: {
        ...change.place,
        component: app.unit,
        kind: "setting",
        why: `${app.unit} may start only if ${test} succeeds, and it never does.`,
      },
      gone: {
        claim: `${app.unit} runs, and a boot starts it.`,
        test: (look) => allInOrder(app.hosts.map((host) => pidOf(look, host, app))),
      },
      trail: [
        journal(site, app, "repeated too quickly", "It has hit its start limit."),
        see(
          site.on(app.hosts, `systemctl status ${app.unit}`),
          "ExecStartPre",
          "What fails is a test before the program.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [steps("clear the limit, and start it", site.on(app.hosts, restart(app))), change.onHosts],
    };
  },
});
