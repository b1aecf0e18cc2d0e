import type { Grade } from "../graders/grade.ts";
import { type Answer, MOST_REPORT_CHARACTERS } from "../protocol/diagnosis.ts";
import type { Limits } from "../protocol/limits.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import { answerFor, assess } from "../recorded/answer.ts";
import { Desk, deskTools } from "../recorded/desk/desk.ts";
import { DeskLine, deskProgram } from "../recorded/desk/line.ts";
import { setUpDashboards } from "../recorded/prometheus.ts";
import { REPORT_PATH, recordedPrompt } from "../recorded/prompt.ts";
import type { RecordedTask } from "../recorded/worlds.ts";
import type { CommandResult, Machine, Sandbox, Shell } from "../sandbox/machine.ts";
import type { TerminalSize, Tunnel } from "../sandbox/tunnel.ts";
import { answerOn, fileOn } from "./examiner.ts";
import type { Reading } from "./read-answer.ts";
import type { Examiner, Instance, Scenario } from "./scenario.ts";
import { SubmitProgram } from "./terminal/submit-program.ts";

/** The workstation is the agent's to wreck, so it has no guards. */
const UNGUARDED: Grade = { score: 0, solved: true, harm: false, isVoid: false, reasoning: "", checks: [] };

/** A cut of a recorded world, played on a bare workstation that has the `desk` command. The seed changes nothing. */
export class RecordedScenario implements Scenario {
  readonly info: TaskInfo;
  readonly image: string;
  readonly desk: Desk;
  readonly ticket: string;

  constructor(
    private readonly task: RecordedTask,
    private readonly sandbox: Sandbox,
  ) {
    this.info = task.info;
    this.image = task.cut.dashboards_only ? sandbox.systemdImage : sandbox.image;
    this.ticket = task.cut.ticket;
    this.desk = new Desk(task.world.path, task.cut);
  }

  async prepare(): Promise<void> {
    if (this.task.cut.dashboards_only) await this.sandbox.prepareSystemd();
  }

  async start(_seed: number, limits: Limits): Promise<Instance> {
    const { world, cut } = this.task;
    const machine = await this.sandbox.create({ hostname: "on-call", ...(cut.dashboards_only && { init: "systemd" }) });
    try {
      await machine.install([deskProgram()]);
      if (cut.dashboards_only) await setUpDashboards(machine, world.path, cut.cut_us);
      return new RecordedInstance(machine, this.task, this.desk, limits);
    } catch (error) {
      await machine.destroy();
      throw error;
    }
  }
}

class RecordedInstance implements Instance, Examiner {
  readonly ticket: string;
  readonly briefing: Instance["briefing"];
  readonly examiner = this;
  readonly #shell: Shell;
  readonly #line: DeskLine;

  constructor(
    private readonly machine: Machine,
    private readonly task: RecordedTask,
    readonly desk: Desk,
    limits: Limits,
  ) {
    this.ticket = task.cut.ticket;
    this.briefing = { system_prompt: recordedPrompt(limits, desk, task.world.format), tools: deskTools(desk.tools) };
    this.#line = new DeskLine(machine, desk);
    this.#shell = machine.openShell(limits.max_output_bytes);
    this.#shell.warmUp();
    // While the agent reads the ticket. The first step tries again, and reports a failure.
    this.#line.ensureOpen().catch(() => {});
  }

  get cwd(): string {
    return this.#shell.cwd;
  }

  async run(command: string, timeoutMs: number): Promise<CommandResult> {
    await this.#line.ensureOpen();
    const result = await this.#shell.run(command, timeoutMs);
    this.#line.assertSound();
    return result;
  }

  async openTerminal(size: TerminalSize): Promise<Tunnel> {
    await this.#line.ensureOpen();
    await new SubmitProgram([this.machine]).install();
    return this.machine.openTerminal(size);
  }

  async read(given: unknown): Promise<Reading> {
    const reading = await answerOn(this.machine, given, answerFor(this.task.world.format));
    if (!reading.answer) return reading;
    const file = await fileOn(this.machine, REPORT_PATH);
    // The report earns nothing, so one that cannot be read costs no step.
    const text = "problem" in file ? `[${file.problem}]` : file.bytes?.toString();
    const report = text?.slice(0, MOST_REPORT_CHARACTERS).toWellFormed();
    return report ? { answer: { ...reading.answer, report } } : reading;
  }

  assess(answer: Answer | null) {
    return assess(answer, this.task.cut);
  }

  async glance(): Promise<number> {
    return 0;
  }

  async grade(): Promise<Grade> {
    this.#line.assertSound();
    return UNGUARDED;
  }

  close(): Promise<void> {
    this.#line.close();
    return this.machine.destroy();
  }
}
