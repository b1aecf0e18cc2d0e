// The shapes that changes by hand take. Faults and oddities both use them, so that no shape means "fault".
import { append, executable, type FileSpec, file } from "../files/files.ts";
import { nth, type Random } from "../random.ts";
import { type Application, type Environment, envText } from "./components/application.ts";
import type { Site } from "./site.ts";

const UNIT_FOLDERS = [
  "/etc/systemd/system",
  "/etc/systemd/system",
  "/etc/systemd/system.control",
  "/usr/local/lib/systemd/system",
];
const NAMES = {
  dropIn: [
    "local.conf",
    "10-tuning.conf",
    "migration.conf",
    "50-site.conf",
    "zz-temp.conf",
    "window.conf",
    "trial.conf",
    "20-limits.conf",
    "audit.conf",
    "30-host.conf",
    "ops.conf",
    "95-extra.conf",
  ],
  settings: [".local", ".extra", ".site", ".host", ".2", ".ops", ".new"],
  script: ["routes", "local", "tuning", "site", "extra", "custom", "00-net", "host", "zz-late"],
  tuning: ["50-local.conf", "60-site.conf", "70-audit.conf", "80-tuning.conf", "90-host.conf"],
  filter: ["10-noise.conf", "20-local.conf", "25-quiet.conf", "30-filter.conf"],
};

export const dropInOf = (site: Site, { unit }: Pick<Application, "unit">, text: string, random: Random): FileSpec =>
  file(
    `${nth(UNIT_FOLDERS, random.int(0, UNIT_FOLDERS.length - 1))}/${unit}.service.d/${site.freeName(NAMES.dropIn, random)}`,
    text,
  );

/** A drop-in, and the file of settings that it loads after the managed one. */
export function overridesOf(
  site: Site,
  app: Application,
  env: Environment,
  random: Random,
): [dropIn: FileSpec, settings: FileSpec] {
  const settings = file(app.envFile + site.freeName(NAMES.settings, random), envText(env));
  return [dropInOf(site, app, `[Service]\nEnvironmentFile=-${settings.path}\n`, random), settings];
}

export const hostsEntry = (address: string, name: string): FileSpec => append("/etc/hosts", `${address}\t${name}\n`);

/** Commands that run whenever that card comes up. */
export const atLinkUp = (site: Site, commands: readonly string[], random: Random, card = "eth0"): FileSpec =>
  executable(
    `/etc/network/if-up.d/${site.freeName(NAMES.script, random)}`,
    `#!/bin/sh\n[ "$IFACE" = ${card} ] || exit 0\n${commands.join("\n")}\n`,
  );

export const syslogRule = (site: Site, rule: string, random: Random): FileSpec =>
  file(`/etc/rsyslog.d/${site.freeName(NAMES.filter, random)}`, `${rule}\n`);

/** In a folder such as /etc/sysctl.d. */
export const tuningIn = (site: Site, folder: string, text: string, random: Random): FileSpec =>
  file(`${folder}/${site.freeName(NAMES.tuning, random)}`, text);
