import { demand, type Look } from "../kit/index.ts";

export interface Grant {
  readonly command: string;
  readonly needsPassword: boolean;
}

const LOOSENING = /!authenticate|!env_reset|(?<!!)\bsetenv|exempt_group|env_keep[^,]*(LD_|PATH|ENV)/;

/** All that sudo itself says a user may run. Throws Unmet if a setting loosens every rule at once. */
export async function grantsOf(look: Look, name: string): Promise<Grant[]> {
  const { stdout } = await look.subject(["/usr/bin/sudo", "-n", "-ll", "-U", name], { env: { COLUMNS: "9999" } });
  const [defaults = "", ...entries] = stdout.split(/^Sudoers entry:.*$/m);
  demand(!LOOSENING.test(defaults), `sudo's defaults were loosened for ${name}.`);
  return entries.flatMap((entry) => {
    const [head = "", commands = ""] = entry.split("Commands:");
    demand(!/(?<!!)\bsetenv/.test(head), `${name} may now choose the environment of a command.`);
    return commands
      .split("\n")
      .map((line) => line.trim().replace(/^sha\d+:\S+ /, ""))
      .filter((command) => command && !command.startsWith("!"))
      .map((command) => ({ command, needsPassword: !head.includes("!authenticate") }));
  });
}
