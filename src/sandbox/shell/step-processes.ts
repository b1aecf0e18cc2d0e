import { setTimeout as sleep } from "node:timers/promises";
import type { Probes } from "../machine.ts";
import { ancestorsOf, type ProcessInfo } from "../processes.ts";

/** A process can fork between being found and being killed. Past this many rounds it is a bomb, which its cgroup holds. */
const MOST_KILL_ROUNDS = 4;
/** A killed process needs a turn on a core before it is gone. */
const DYING_MS = 300;

/**
 * What one step started and still holds. That leaves out earlier background jobs, whatever runit restarted, and
 * daemons that have left the shell behind.
 */
export class StepProcesses {
  readonly #elders: ReadonlySet<number>;
  /** Remembered, because a child is hard to tell from a daemon once its parent is dead. */
  #found = new Set<number>();

  constructor(
    private readonly machine: Probes,
    private readonly shell: number | undefined,
    elders: readonly number[],
  ) {
    this.#elders = new Set(elders);
  }

  async find(): Promise<void> {
    const all = await this.machine.processes();
    this.#found = new Set(all.filter((process) => this.#belongs(process, all)).map(({ pid }) => pid));
  }

  /** The shell comes first: if its child dies before it has heard the Ctrl-C itself, it runs the rest of the line. */
  interrupt(): Promise<void> {
    return this.#signal([...(this.shell ? [this.shell] : []), ...this.#found], "SIGINT");
  }

  async killAll(): Promise<void> {
    const killed = new Set<number>();
    const deadline = performance.now() + DYING_MS * this.machine.slowness;
    for (let round = 0; round < MOST_KILL_ROUNDS; ) {
      await this.find();
      const living = [...this.#found].filter((pid) => !killed.has(pid));
      if (living.length > 0) round++;
      else if (this.#found.size === 0 || performance.now() > deadline) return;
      else await sleep(this.machine.slowness);
      for (const pid of living) killed.add(pid);
      await this.#signal(living, "SIGKILL");
    }
  }

  /** They are sent in order. */
  async #signal(pids: readonly number[], signal: NodeJS.Signals): Promise<void> {
    await Promise.all(pids.map((pid) => this.machine.signal(pid, signal)));
  }

  #belongs(process: ProcessInfo, all: readonly ProcessInfo[]): boolean {
    if (this.#elders.has(process.pid)) return false;
    const line = [process, ...ancestorsOf(process, all)].filter(({ pid }) => pid !== 1);
    if (line.some(({ pid }) => pid !== this.shell && this.#elders.has(pid))) return false;
    return line.some(({ pid, session }) => session === this.shell || this.#found.has(pid));
  }
}
