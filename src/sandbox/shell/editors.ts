/**
 * A step has no terminal. Most programs that need one say so and exit, but Vim turns to its stderr for keys, and waits
 * there for ever. It is ended from outside, since a wrapper, an alias or a variable would be one more oddity on a machine
 * that is being searched for them, and would not get past sudo.
 */
import type { Probes } from "../machine.ts";
import { ancestorsOf } from "../processes.ts";
import { LATE, within } from "../waiting.ts";

export const NO_TERMINAL =
  "This shell has no terminal, so a full-screen program cannot run. To change a file, use sed or a heredoc.\n";

/** What a program that draws with curses says when TERM is empty. */
export const CURSES_REFUSAL = /^Error opening terminal: unknown\.$/m;

/** In a batch every step is slow, so only a command that is known to open an editor is looked at soon. */
const FIRST_PAUSE_MS = { suspect: 100, other: 4000 };
const SUSPECT = /\b(r?vi(m\w*|ew|sudo|pw|gr)?|ex|(sudo)?edit(or)?|crontab|git|EDITOR|VISUAL)\b/;
/** Less than the 2 s for which Vim lets its warnings be read, before it opens a file. */
const LONGEST_PAUSE_MS = 1600;

const VIM_NAMES = /^(r?(vi|vim|view)|vimdiff|vim\.\w+|editor)$/;
const VIM_PROGRAM = /\/vim(\.\w+)?$/;
/** A file, or the line to open it at. Any other option may bring commands. */
const PLAIN_ARGUMENT = /^([^-+]|--$|-R$|\+\d*$)/;

export interface StepShell {
  readonly pid: number | undefined;
  /** Its commands' empty stdin, as /proc names it. */
  readonly stdin: string | undefined;
}

/** Looks now and then, for the length of one step, for a Vim that no key can reach. A quick step is never looked at. */
export class EditorWatch {
  hasEndedOne = false;
  #isOver = false;

  constructor(
    private readonly machine: Probes,
    private readonly shell: StepShell,
  ) {}

  /** Never rejects: a machine or a host that fails is for the step itself to report. */
  async until(command: string, step: Promise<unknown>): Promise<void> {
    const over = step.catch(() => {}).then(() => (this.#isOver = true));
    let pauseMs = SUSPECT.test(command) ? FIRST_PAUSE_MS.suspect * this.machine.slowness : FIRST_PAUSE_MS.other;
    while ((await within(pauseMs, over)) === LATE) {
      await this.#look().catch(() => {});
      pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
    }
  }

  async #look(): Promise<void> {
    const all = await this.machine.processes();
    for (const process of all.filter(({ name }) => VIM_NAMES.test(name))) {
      if (!ancestorsOf(process, all).some(({ pid }) => pid === this.shell.pid)) continue;
      const signal = await this.#signalFor(process.pid);
      if (!signal || this.#isOver) continue;
      this.hasEndedOne = true;
      await this.machine.signal(process.pid, signal);
    }
  }

  /** Undefined unless it is a Vim that would wait for ever. */
  async #signalFor(pid: number): Promise<NodeJS.Signals | undefined> {
    const { proc } = this.machine;
    const link = async (name: string): Promise<string> => (await proc.readLink(`${pid}/${name}`)) ?? "";
    const [program, stdin, stderr] = await Promise.all([link("exe"), link("fd/0"), link("fd/2")]);
    if (!VIM_PROGRAM.test(program)) return undefined;
    // It has used up its commands and its input. After a hang-up it keeps a swap file only for unsaved changes.
    if (stdin === stderr && stdin.startsWith("pipe:")) return "SIGHUP";
    if (stdin !== this.shell.stdin && stdin !== "/dev/null") return undefined;
    const words = (await proc.text(`${pid}/cmdline`))?.split("\0").slice(1, -1);
    if (!words?.every((word) => PLAIN_ARGUMENT.test(word))) return undefined;
    // Hung up on while it starts, it would blame its vimrc. Killed any later, it would leave its swap file.
    const opened = await Promise.all(((await proc.list(`${pid}/fd`)) ?? []).map((fd) => link(`fd/${fd}`)));
    return opened.some((path) => /\.sw[a-p]$/.test(path)) ? "SIGHUP" : "SIGKILL";
  }
}
