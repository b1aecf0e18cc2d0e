import { absent, append } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { demandInstalled, instead } from "../../services/packages.ts";
import { restart } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { LIBRARY, PIN, packages } from "../components/packages/packages.ts";
import { defineFault, see } from "../fault.ts";
import { stamp } from "../present.ts";
import { reloadAndRestart } from "../sightings.ts";

/** The pinned library was upgraded after all, and leaves VAT out. */
export default defineFault({
  id: "bad-release",
  area: "data",

  inject(site, random) {
    const [app, [, good, bad]] = [site.of(orders), site.of(packages).releases];
    const host = random.pick(app.hosts);
    const at = stamp(site.estate.now - random.int(600, 4000));
    const entry = `\nStart-Date: ${at}\nCommandline: apt-get upgrade\nUpgrade: ${good.name}:all (${good.version}, ${bad.version})\nEnd-Date: ${at}\n`;
    const there = { unit: app.unit, hosts: host };
    const download = `cd /tmp; curl -sO apt.${site.estate.zone}:${site.of(packages).port}/${good.name}_${good.version}_all.deb`;
    return {
      byHand: {
        hosts: host,
        files: [...instead([good], [bad]), absent(PIN), append("/var/log/apt/history.log", entry)],
      },
      breaks: ["prices"],
      at: "prices",
      cause: {
        host: host.name,
        component: [good.name, "shopkit", app.unit],
        kind: ["package", "bug"],
        where: [LIBRARY, good.name, PIN],
        signal: "include VAT",
        why: `${host.name} has ${good.name} ${bad.version}, which takes prices to include VAT.`,
      },
      gone: {
        claim: `${host.name} has the release of the library that adds VAT.`,
        test: (look) => demandInstalled(look.on(host.name), [good]),
      },
      trail: [
        see(
          site.on(app.hosts, `dpkg-query -W ${good.name}; tail -n 4 /var/log/apt/history.log`),
          bad.version,
          "A host has the release that the wiki warns of.",
        ),
        see(site.on(host, `grep -A2 "def gross" ${LIBRARY}`), "include VAT", "That release adds no VAT."),
      ],
      repairs: [
        steps(
          "go back with apt, and hold it",
          reloadAndRestart(
            site,
            there,
            `apt-get -qq update; apt-get -qqy --allow-downgrades install ${good.name}=${good.version}; apt-mark hold ${good.name}`,
          ),
        ),
        steps("go back with dpkg", reloadAndRestart(site, there, `${download}; dpkg -i ${good.name}_*`)),
      ],
      wrongFixes: [steps("restart the service", site.on(host, restart(app)))],
    };
  },
});
