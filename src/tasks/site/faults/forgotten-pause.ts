import { demand } from "../../../graders/criteria.ts";
import { file } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { envText } from "../components/application.ts";
import { PAUSED } from "../components/converge/converge.ts";
import { orders } from "../components/orders/orders.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { DAY } from "../present.ts";
import { demandReachesSetting } from "../probes.ts";
import { CHECKOUT } from "../repository.ts";
import { journal, reloadAndRestart } from "../sightings.ts";

/** Config management was paused on one host long ago, which has missed a change since. */
export default defineFault({
  id: "forgotten-pause",
  area: "drift",

  inject(site, random) {
    const app = site.of(orders);
    const host = random.pick(app.hosts);
    const stale = String(app.env.PRICING_ADDRESS).replace(/\d+$/, String(site.of(pricing).port + 300));
    const mtime = site.estate.now - random.int(20, 200) * DAY;
    const note = `${random.pick(site.estate.staff).name}: ${random.pick(["profiling", "trying a newer libpq", "back after lunch"])}`;
    return {
      byHand: {
        hosts: host,
        files: [
          file(PAUSED, `${note}\n`, { mtime }),
          file(app.envFile, envText({ ...app.env, PRICING_ADDRESS: stale }), { mtime }),
        ],
      },
      breaks: ["orders", "convergence"],
      at: ["pricing", "door", "edge"],
      cause: {
        host: host.name,
        component: ["converge", "config management", app.unit],
        kind: ["setting", "lock"],
        where: [PAUSED, app.envFile],
        signal: note,
        why: `${host.name} does not converge, and still looks for pricing at ${stale}.`,
      },
      gone: {
        claim: `${host.name} converges again, and finds pricing.`,
        async test(look) {
          demand(!(await look.on(host.name).files.stat(PAUSED)), `${host.name} is still paused.`);
          await demandReachesSetting(look, host, app, "PRICING_ADDRESS");
        },
      },
      trail: [
        journal(site, app, stale, "It asks for quotes at a port that the wiki does not have."),
        see(
          `grep -r PRICING_ADDRESS ${CHECKOUT}/roles; rollout ${host.name}`,
          "paused",
          "The repository is right, and the host is not listening to it.",
        ),
      ],
      repairs: [
        steps("end the pause, and roll out", site.on(host, `rm ${PAUSED}`), `rollout ${host.name}`),
        steps("end the pause, and start the unit", site.on(host, `mv ${PAUSED} /root/; systemctl start converge`)),
      ],
      wrongFixes: [
        steps(
          "correct the file, and leave the pause",
          reloadAndRestart(
            site,
            { unit: app.unit, hosts: host },
            `sed -i s/${stale}/${app.env.PRICING_ADDRESS}/ ${app.envFile}`,
          ),
        ),
      ],
    };
  },
});
