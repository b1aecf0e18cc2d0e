import { steps } from "../../scripts.ts";
import type { Application } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { mustRun } from "../components/postgres/client.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { storefront } from "../components/storefront/storefront.ts";
import { defineFault, see } from "../fault.ts";
import { dropInOf } from "../hand-edits.ts";
import { demandLogin } from "../probes.ts";
import { reloadAndRestart } from "../sightings.ts";

const UNUSED = ["PGOPTIONS", "PGSERVICE PGSYSCONFDIR", "PGPASSFILE", "http_proxy https_proxy"];

/** A unit was edited and never reloaded, so the service works until it next starts. */
export default defineFault({
  id: "unloaded-edit",
  area: "systemd",

  inject(site, random) {
    const app = site.of(orders);
    const host = random.pick(app.hosts);
    const line = random.pick([
      "UnsetEnvironment=PGPASSWORD",
      "UnsetEnvironment=PGHOST PGPORT",
      "UnsetEnvironment=PGDATABASE",
    ]);
    const dropIn = dropInOf(site, app, "[Service]\nLimitCORE=0\n", random);
    const there = { unit: app.unit, hosts: host };
    // The colleague's other edits are harmless, and keep this one from being the only file that is newer than the boot.
    const filler = random.filler("other edits");
    const others = [storefront, pricing, shipper].flatMap((component) => {
      const { unit, hosts } = site.of<Application>(component);
      const path = dropIn.path.replace(`/${app.unit}.service.d/`, `/${unit}.service.d/`);
      const content = `${dropIn.content}UnsetEnvironment=${filler.pick(UNUSED)}\n`;
      return hosts.map((on) => ({ on, path, content }));
    });
    const edits = filler.shuffle([...others, { on: host, path: dropIn.path, content: `${line}\n` }]);
    return {
      byHand: { hosts: host, files: [dropIn] },
      async live(machine) {
        for (const { on, path, content } of edits)
          await mustRun(machine, on, [
            "/bin/sh",
            "-c",
            'mkdir -p "${1%/*}"; printf %s "$2" >>"$1"',
            "-",
            path,
            content,
          ]);
      },
      breaks: ["orders"],
      symptom:
        "All seems well, but the hosts get another reboot tonight for a kernel fix. A colleague was editing units after the window, went off sick, and has left word that the shop might not take orders after that reboot.",
      cause: {
        host: host.name,
        component: app.unit,
        kind: "setting",
        where: dropIn.path,
        signal: line,
        why: `A drop-in that is not loaded yet has ${line}, which ${app.unit} needs.`,
      },
      gone: {
        claim: `${app.unit} starts with settings that open the database.`,
        only: "rebooted",
        test: (look) => demandLogin(look, app),
      },
      trail: [
        see(
          site.on(app.hosts, `systemctl show -p NeedDaemonReload ${app.unit}`),
          "NeedDaemonReload=yes",
          "What runs is not what is on the disk.",
        ),
        see(site.on(host, `systemctl cat ${app.unit}`), line, "The edit takes away a setting that it needs."),
      ],
      repairs: [
        steps("remove the line", reloadAndRestart(site, there, `sed -i /^UnsetEnvironment/d ${dropIn.path}`)),
        steps("remove the drop-in", site.on(host, `rm ${dropIn.path}`)),
      ],
      wrongFixes: [steps("reload, to silence the warning", site.on(host, "systemctl daemon-reload"))],
    };
  },
});
