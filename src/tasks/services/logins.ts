import { challenge } from "../../graders/challenge.ts";
import type { Probes, RunOptions } from "../../sandbox/machine.ts";
import type { Account } from "../files/accounts.ts";

/** A way of getting a shell. Start-up files, PATH and the kind of output differ, and a repair has to reach them all. */
export interface Caller {
  readonly who: string;
  /** Takes a script as one more argument. */
  readonly shell: readonly string[];
  readonly options?: RunOptions;
}

/** Colours and the like, titles, and the short ones. Node's stripVTControlCharacters can take quadratic time. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds escape sequences
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

const AS_ROOT = { env: { USER: "root", LOGNAME: "root", SHELL: "/bin/sh" } };

export const JOB: Caller = { who: "a job", shell: ["/bin/sh", "-c"] };

export const ROOT_LOGIN: Caller = { who: "root's login", shell: ["/bin/bash", "-lc"], options: AS_ROOT };

export const ROOT_TERMINAL: Caller = {
  who: "root at a terminal",
  shell: ["/bin/sh", "-c", "QUESTIONS=$0 exec /usr/bin/script -qc 'exec /bin/bash -lic \"$QUESTIONS\"' /dev/null"],
  options: AS_ROOT,
};

/** It gets what the login exported, and reads $BASH_ENV. */
export const ROOT_SCRIPT: Caller = {
  who: "a script that root runs",
  shell: ["/bin/bash", "-lc", 'exec /bin/bash -c "$0"'],
  options: AS_ROOT,
};

export function loginOf({ name, uid, gid, home }: Omit<Account, "shell">): Caller {
  return {
    who: `${name}'s login`,
    shell: ["/bin/bash", "-lc"],
    options: { uid, gid, env: { USER: name, HOME: home } },
  };
}

/**
 * Types the commands into a new shell of the caller's, and gives what each printed, without colours or the shell's
 * greeting. The shell is the machine's, so ask about something fresh. Ask one caller at a time: a start-up file may spin.
 */
export async function ask(probes: Probes, { shell, options }: Caller, commands: readonly string[]): Promise<string[]> {
  const mark = challenge();
  const script = [...commands, ":"].map((command) => `echo ${mark}; ${command}`).join("; ");
  const { stdout } = await probes.subject([...shell, script], options);
  const parts = stdout.replace(ESCAPES, "").replaceAll("\r", "").split(`${mark}\n`);
  return commands.map((_, at) => parts[at + 1] ?? "");
}
