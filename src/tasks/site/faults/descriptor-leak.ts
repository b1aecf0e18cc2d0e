import { demand, type Look } from "../../../graders/criteria.ts";
import { http } from "../../../graders/network.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { commit, deploy } from "../commit.ts";
import { restart } from "../components/application.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { demandNotOverridden, demandRightQuotes, pidOf } from "../probes.ts";
import { journal } from "../sightings.ts";

/** In one of its modes the pricing service leaks a descriptor with each quote. */
export default defineFault({
  id: "descriptor-leak",
  area: "load",

  inject(site) {
    const app = site.of(pricing);
    const change = commit(site, "Sort out the audit log", pricing, { env: { ...app.env, AUDIT_MODE: "reopen" } });
    const { sku } = nth(site.estate.products, 0);
    const descriptors = async (look: Look): Promise<number> => {
      const lists = await Promise.all(
        app.hosts.map(async (host) => look.on(host.name).proc.list(`${await pidOf(look, host, app)}/fd`)),
      );
      return lists.flat().length;
    };
    return {
      commit: change,
      async live(_machine, look) {
        for (const { name } of app.hosts)
          while ((await http(look.on(name), { port: app.port }, `/quote?sku=${sku}&quantity=1`)).status === 200);
      },
      breaks: ["orders"],
      at: "pricing",
      cause: {
        ...change.place,
        component: app.unit,
        kind: ["setting", "exhaustion", "bug"],
        why: `With AUDIT_MODE=reopen, ${app.unit} never closes its audit log, and runs out of descriptors.`,
      },
      gone: {
        claim: `${app.unit} quotes without using up descriptors.`,
        async test(look) {
          await demandNotOverridden(look, app, "AUDIT_MODE");
          const before = await descriptors(look);
          await demandRightQuotes(look, site, 8);
          demand((await descriptors(look)) < before + 6, "Each quote still leaves a file open.");
        },
      },
      trail: [
        journal(site, app, "Too many open files", "Pricing has run out of descriptors."),
        see(
          site.on(nth(app.hosts, 0), `lsof -u ${app.user.name} | tail -n 4`),
          "audit.log",
          "It has the audit log open many times over, so a restart would not last.",
        ),
        change.sighting,
      ],
      repairs: change.repairs,
      wrongFixes: [
        steps("restart it", site.on(app.hosts, restart(app))),
        steps(
          "raise its limit",
          deploy(
            app.hosts,
            `sed -i s/^LimitNOFILE=.*/LimitNOFILE=1024/ roles/pricing/etc/systemd/system/${app.unit}.service`,
            "Raise the limit",
          ),
        ),
      ],
    };
  },
});
