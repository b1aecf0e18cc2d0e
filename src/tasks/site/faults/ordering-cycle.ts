import { allInOrder } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { commit } from "../commit.ts";
import type { Application } from "../components/application.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { pidOf } from "../probes.ts";
import { promiseOf } from "../sightings.ts";
import type { Component } from "../site.ts";

/** An earlier target would make several cycles, which systemd breaks at whichever sockets it meets first. */
const LINE = "Before=basic.target";

/** A unit is ordered before what it also waits for, so that each boot drops it. */
export default defineFault({
  id: "ordering-cycle",
  area: "systemd",

  inject(site, random) {
    const component = random.pick<Component<Application>>([pricing, shipper]);
    const app = site.of(component);
    const change = commit(site, `Start ${app.unit} earlier in the boot`, component, { unitLines: [LINE] });
    const start = site.on(app.hosts, `systemctl start ${app.unit}`);
    return {
      commit: change,
      breaks: [promiseOf(app)],
      at: component === pricing ? ["pricing", "prices"] : "worker",
      stops: app.unit,
      cause: {
        ...change.place,
        component: [app.unit, "systemd"],
        kind: "setting",
        why: `${LINE} makes an ordering cycle, which systemd breaks by not starting ${app.unit}.`,
      },
      gone: {
        claim: `${app.unit} runs, and a boot starts it.`,
        test: (look) => allInOrder(app.hosts.map((host) => pidOf(look, host, app))),
      },
      trail: [
        see(
          site.on(app.hosts, `systemctl is-active ${app.unit}; systemctl is-enabled ${app.unit}`),
          "inactive",
          "It is enabled, and was never started.",
        ),
        see(
          site.on(app.hosts, "systemd-analyze verify --man=no multi-user.target"),
          "ordering cycle",
          "Each boot drops it to break a cycle.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [steps("start it by hand", start), change.onHosts],
    };
  },
});
