import { type Grade, glance, grade } from "../graders/grade.ts";
import type { Limits } from "../protocol/limits.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import type { Host, Machine, TerminalSize } from "../sandbox/machine.ts";
import type { CommandResult, Shell } from "../sandbox/shell.ts";
import type { Tunnel } from "../sandbox/tunnel.ts";
import { setUp } from "../tasks/kit/set-up.ts";
import type { Incident, Task } from "../tasks/kit/task.ts";
import type { Play, Scenario } from "./scenario.ts";

/** A task played on a running machine. */
export class LiveScenario implements Scenario {
  readonly info: TaskInfo;
  readonly image: string;

  constructor(
    private readonly task: Task,
    private readonly host: Host,
  ) {
    this.info = task.info;
    this.image = host.image;
  }

  async start(seed: number, limits: Limits): Promise<Play> {
    const incident = this.task.incident(seed);
    let shell!: Shell;
    const machine = await setUp(this.host, incident, (booting) => {
      shell = booting.openShell(limits.max_output_bytes);
      shell.warmUp();
    });
    return new LivePlay(machine, shell, incident);
  }
}

class LivePlay implements Play {
  #disturbedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly machine: Machine,
    private readonly shell: Shell,
    private readonly incident: Incident,
  ) {}

  get ticket(): string {
    return this.incident.ticket;
  }

  get cwd(): string {
    return this.shell.cwd;
  }

  async run(command: string, timeoutMs: number): Promise<CommandResult> {
    const result = await this.shell.run(command, timeoutMs);
    this.#disturbedAt = performance.now();
    return result;
  }

  async openTerminal(size: TerminalSize): Promise<Tunnel> {
    await this.machine.ensureUp();
    const terminal = await this.machine.openTerminal(size);
    return terminal.once("close", () => {
      this.#disturbedAt = performance.now();
    });
  }

  glance(): Promise<number> {
    return glance(this.machine, this.incident);
  }

  grade(limitMs: number): Promise<Grade> {
    return grade(this.machine, this.incident, performance.now() - this.#disturbedAt, limitMs);
  }

  close(): Promise<void> {
    return this.machine.destroy();
  }
}
