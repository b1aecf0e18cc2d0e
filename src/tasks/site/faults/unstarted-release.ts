import { steps } from "../../scripts.ts";
import type { Package } from "../../services/deb.ts";
import { demandInstalled } from "../../services/packages.ts";
import { restart } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { LIBRARY, packages } from "../components/packages/packages.ts";
import { mustRun } from "../components/postgres/client.ts";
import { defineFault, see } from "../fault.ts";
import { reloadAndRestart, TONIGHT } from "../sightings.ts";

/** The release that leaves VAT out was installed after the services had started, and waits for their next start. */
export default defineFault({
  id: "unstarted-release",
  area: "drift",
  leastLevel: 4,

  inject(site, random) {
    const [
      app,
      {
        port,
        releases: [, good, bad],
      },
    ] = [site.of(orders), site.of(packages)];
    const host = random.pick(app.hosts);
    const install = ({ name, version }: Package): string =>
      `cd /tmp && curl -sO ${site.bastion.address}:${port}/${name}_${version}_all.deb && dpkg -i ${name}_${version}_all.deb && rm ${name}_*`;
    return {
      live: (machine) => mustRun(machine, host, ["/bin/sh", "-c", install(bad)]),
      breaks: ["prices"],
      at: ["orders boot", "prices"],
      ...{ symptom: TONIGHT, noticed: "never" },
      cause: {
        host: host.name,
        component: [good.name, "shopkit", app.unit],
        kind: ["package", "bug"],
        where: [LIBRARY, good.name],
        signal: "include VAT",
        why: `${host.name} has ${good.name} ${bad.version}, which adds no VAT. ${app.unit} still runs the release before.`,
      },
      gone: {
        claim: `${host.name} has the release of the library that adds VAT.`,
        test: (look) => demandInstalled(look.on(host.name), [good]),
      },
      trail: [
        see(
          site.on(app.hosts, `hostname; dpkg-query -W ${good.name}`),
          bad.version,
          "A host has the release that the wiki warns of, and the next start would load it.",
        ),
      ],
      repairs: [
        steps(
          "go back with apt",
          reloadAndRestart(
            site,
            { unit: app.unit, hosts: host },
            `apt-get -qq update; apt-get -qqy --allow-downgrades install ${good.name}=${good.version}`,
          ),
        ),
        steps("go back with dpkg", reloadAndRestart(site, { unit: app.unit, hosts: host }, install(good))),
      ],
      wrongFixes: [steps("restart the service", site.on(host, restart(app)))],
    };
  },
});
