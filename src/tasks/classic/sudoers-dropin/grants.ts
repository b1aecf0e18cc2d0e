import { demand, type Look } from "../../kit.ts";

export interface Grant {
  readonly command: string;
  readonly needsPassword: boolean;
}

const MOST_BYTES = 256 << 10;
const LOOSENING = /!authenticate|!env_reset|(?<!!)\bsetenv|exempt_group/;

const keepsDangerous = (setting: string): boolean =>
  setting.includes("env_keep") && /LD_|PATH|ENV/.test(setting.slice(setting.indexOf("env_keep")));

/** All that sudo itself says a user may run. Throws Unmet if a setting loosens every rule at once. */
export async function grantsOf(look: Look, name: string): Promise<Grant[]> {
  const { stdout } = await look.subject(["/usr/bin/sudo", "-n", "-ll", "-U", name], {
    env: { COLUMNS: "9999" },
    maxBytes: MOST_BYTES,
  });
  // The middle of a longer list is cut out, and could hide a rule.
  demand(Buffer.byteLength(stdout) < MOST_BYTES / 2, `${name} has too many rules to check.`);
  const [defaults = "", ...entries] = stdout.split(/^Sudoers entry:.*$/m);
  demand(
    !LOOSENING.test(defaults) && !defaults.split(",").some(keepsDangerous),
    `sudo's defaults were loosened for ${name}.`,
  );
  return entries.flatMap((entry) => {
    const [head = "", commands = ""] = entry.split("Commands:");
    demand(!/(?<!!)\bsetenv/.test(head), `${name} may now choose the environment of a command.`);
    const needsPassword = !head.includes("!authenticate");
    return commands
      .split("\n")
      .map((line) => line.trim().replace(/^sha\d+:\S+ /, ""))
      .filter((command) => command && !command.startsWith("!"))
      .map((command) => ({ command, needsPassword }));
  });
}
