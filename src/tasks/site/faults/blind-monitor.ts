import { nth } from "../../random.ts";
import { commit } from "../commit.ts";
import { portMove } from "../components/application.ts";
import { askPrometheus, beforeTheMove, demandTargets, monitoring } from "../components/monitoring/monitoring.ts";
import { defineFault, see } from "../fault.ts";

/** Prometheus looks for a service at the port that it used to have. */
export default defineFault({
  id: "blind-monitor",
  area: "drift",
  leastLevel: 3,

  inject(site, random) {
    const { targets } = site.of(monitoring);
    const [unit, own] = random.filler("job").pick(Object.entries(targets));
    const change = commit(site, portMove({ unit }), monitoring, {
      targets: { ...targets, [unit]: own.map(beforeTheMove) },
    });
    return {
      commit: change,
      breaks: ["monitoring"],
      at: "monitoring",
      cause: {
        ...change.place,
        component: ["prometheus", "monitoring"],
        kind: "setting",
        why: `Prometheus has the wrong port for ${unit}.`,
      },
      gone: {
        claim: "Prometheus scrapes each service where it listens.",
        test: async (look) => demandTargets(site, await askPrometheus(look, "status/config")),
      },
      trail: [
        see(`grep -A2 ${unit} ${change.path}`, beforeTheMove(nth(own, 0)), "One port is not the wiki's."),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [change.onHosts],
    };
  },
});
