// The shapes that changes by hand take. Faults and oddities both use them, so that no shape means "fault".
import { append, executable, type FileSpec, file } from "../files/files.ts";
import type { Random } from "../random.ts";
import { type Application, type Environment, envText } from "./components/application.ts";

const UNIT_FOLDERS = [
  "/etc/systemd/system",
  "/etc/systemd/system",
  "/etc/systemd/system.control",
  "/usr/local/lib/systemd/system",
];
const TITLES = ["local", "10-tuning", "migration", "50-site", "zz-temp", "window"];

export const dropInOf = ({ unit }: Pick<Application, "unit">, text: string, random: Random): FileSpec =>
  file(`${random.pick(UNIT_FOLDERS)}/${unit}.service.d/${random.pick(TITLES)}.conf`, text);

/** A drop-in, and the file of settings that it loads after the managed one. */
export function overridesOf(
  app: Application,
  env: Environment,
  random: Random,
): [dropIn: FileSpec, settings: FileSpec] {
  const settings = file(`${app.envFile}.${random.pick(["local", "extra", "site"])}`, envText(env));
  return [dropInOf(app, `[Service]\nEnvironmentFile=-${settings.path}\n`, random), settings];
}

export const hostsEntry = (address: string, name: string): FileSpec => append("/etc/hosts", `${address}\t${name}\n`);

/** Commands that run whenever a card comes up. */
export const atLinkUp = (card: string, commands: readonly string[], random: Random): FileSpec =>
  executable(
    `/etc/network/if-up.d/${random.pick(["routes", "local", "tuning", "site"])}`,
    `#!/bin/sh\n[ "$IFACE" = ${card} ] || exit 0\n${commands.join("\n")}\n`,
  );

export const syslogRule = (rule: string, random: Random): FileSpec =>
  file(`/etc/rsyslog.d/${random.int(10, 40)}-${random.pick(["noise", "local", "filter"])}.conf`, `${rule}\n`);
