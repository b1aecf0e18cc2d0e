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
    return new LivePlay(machine, shell, incident, limits);
  }
}

class LivePlay implements Play {
  #disturbedAt = 0;

  constructor(
    private readonly machine: Machine,
    private readonly shell: Shell,
    private readonly incident: Incident,
    private readonly limits: Limits,
  ) {}

  get ticket(): string {
    return this.incident.ticket;
  }

  get cwd(): string {
    return this.shell.cwd;
  }

  async run(command: string, timeoutMs: number): Promise<CommandResult> {
    const result = await this.shell.run(command, timeoutMs);
    this.#disturbedAt = this.machine.now();
    return result;
  }

  async openTerminal(size: TerminalSize): Promise<Tunnel> {
    if (!this.machine.isUp) await this.machine.reboot();
    const terminal = await this.machine.openTerminal(size);
    return terminal.once("close", () => {
      this.#disturbedAt = this.machine.now();
    });
  }

  glance(): Promise<number> {
    return glance(this.machine, this.incident);
  }

  grade(): Promise<Grade> {
    return grade(this.machine, this.incident, this.#disturbedAt, this.limits.grading_timeout_s * 1000);
  }

  close(): Promise<void> {
    return this.machine.destroy();
  }
}
