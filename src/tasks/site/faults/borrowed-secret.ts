import { demand } from "../../../graders/criteria.ts";
import { file } from "../../files/files.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { envText } from "../components/application.ts";
import { mustRun } from "../components/postgres/client.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { VAULT } from "../components/staff/staff.ts";
import { defineFault, see } from "../fault.ts";
import { pidOf, settingsOf } from "../probes.ts";
import { reloadAndRestart, TONIGHT } from "../sightings.ts";

/** The carrier's new token was given to the worker in a drop-in under /run, which no boot keeps. */
export default defineFault({
  id: "borrowed-secret",
  area: "drift",
  leastLevel: 4,

  inject(site, random) {
    const app = site.of(shipper);
    const [host, stale, token] = [nth(app.hosts, 0), random.hex(app.token.length), `/run/${app.unit}.env`];
    const stopgap = [
      { kind: "file", path: token, content: `CARRIER_TOKEN=${app.token}\n`, mode: 0o600 },
      { kind: "directory", path: `/run/systemd/system/${app.unit}.service.d` },
      {
        kind: "file",
        path: `/run/systemd/system/${app.unit}.service.d/token.conf`,
        content: `[Service]\nEnvironmentFile=${token}\n`,
      },
    ] as const;
    return {
      byHand: {
        hosts: host,
        files: [file(app.secretsFile, envText({ ...app.secrets, CARRIER_TOKEN: stale }), { mode: 0o600 })],
      },
      async live(machine, look) {
        await machine.on(host.name).install(stopgap);
        await mustRun(machine, host, ["/bin/sh", "-c", `systemctl daemon-reload && systemctl restart ${app.unit}`]);
        await pidOf(look, host, app);
      },
      breaks: ["shipping"],
      at: ["boot", "worker", "booking"],
      symptom: TONIGHT,
      noticed: "never",
      cause: {
        host: host.name,
        component: app.unit,
        kind: "credential",
        where: [app.secretsFile, token],
        signal: "CARRIER_TOKEN",
        why: `${app.secretsFile} has an old token. The right one is only under /run.`,
      },
      gone: {
        claim: `${app.unit} starts with the carrier's token.`,
        only: "rebooted",
        test: async (look) =>
          demand((await settingsOf(look, host, app))("CARRIER_TOKEN") === app.token, "It does not have the vault's."),
      },
      trail: [
        see(
          site.on(site.estate.hosts, "grep -r . /run/systemd/system"),
          token,
          "A service has settings that a reboot would take away.",
        ),
        see(
          `cat ${VAULT}/carrier; ${site.on(host, `grep TOKEN ${token} ${app.secretsFile}`)}`,
          stale,
          "They hide an old token on the disk.",
        ),
      ],
      repairs: [
        steps(
          "write the vault's to the disk",
          `${site.on(host, `sed -i s/^CARRIER_TOKEN=.*/CARRIER_TOKEN=$(cat)/ ${app.secretsFile}`)} <${VAULT}/carrier`,
        ),
        steps("keep the one that works", site.on(host, `cat ${token} >>${app.secretsFile}`)),
      ],
      wrongFixes: [
        steps("remove the stopgap", reloadAndRestart(site, app, `rm -r /run/systemd/system/${app.unit}.service.d`)),
      ],
    };
  },
});
