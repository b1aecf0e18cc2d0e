// The shapes that changes by hand take. Faults and oddities both use them, so that no shape means "fault".
import { append, executable, type FileSpec, file } from "../files/files.ts";
import type { Random } from "../random.ts";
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
  ],
  settings: [".local", ".extra", ".site", ".host", ".2"],
  script: ["routes", "local", "tuning", "site"],
  filter: ["10-noise.conf", "20-local.conf", "25-quiet.conf", "30-filter.conf"],
};

export const dropInOf = (site: Site, { unit }: Pick<Application, "unit">, text: string, random: Random): FileSpec =>
  file(`${random.pick(UNIT_FOLDERS)}/${unit}.service.d/${site.freeName(NAMES.dropIn, random)}`, text);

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

/** Commands that run whenever the first card comes up. */
export const atLinkUp = (site: Site, commands: readonly string[], random: Random): FileSpec =>
  executable(
    `/etc/network/if-up.d/${site.freeName(NAMES.script, random)}`,
    `#!/bin/sh\n[ "$IFACE" = eth0 ] || exit 0\n${commands.join("\n")}\n`,
  );

export const syslogRule = (site: Site, rule: string, random: Random): FileSpec =>
  file(`/etc/rsyslog.d/${site.freeName(NAMES.filter, random)}`, `${rule}\n`);
