import { type Grade, glance, grade } from "../graders/grade.ts";
import { isInside } from "../graders/look.ts";
import type { Debrief, SiteMap } from "../protocol/debrief.ts";
import type { Limits } from "../protocol/limits.ts";
import type { EpisodeOptions } from "../protocol/state.ts";
import { answerOf, saysNoFault } from "../protocol/step.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import { Starvation } from "../sandbox/failures.ts";
import type { Files } from "../sandbox/files.ts";
import type { CommandResult, Machine, Sandbox, Shell } from "../sandbox/machine.ts";
import type { TerminalSize, Tunnel } from "../sandbox/tunnel.ts";
import { LATE, serverTime, within } from "../sandbox/waiting.ts";
import type { Incident } from "../tasks/incident/incident.ts";
import { setUp } from "../tasks/incident/set-up.ts";
import { refusalOn, type Task } from "../tasks/incident/task.ts";
import { heedAnswer } from "./answer.ts";
import { assessorOf, LiveExaminer } from "./examiner.ts";
import { readAnswer } from "./read-answer.ts";
import type { Ending, Instance, Scenario } from "./scenario.ts";
import { type Spare, Spares } from "./spares.ts";
import { SubmitProgram } from "./terminal/submit-program.ts";
import { Ticks } from "./ticks.ts";
import { WorkQueue } from "./work-queue.ts";

/** A grading's lease is by its machine's clock, so it does not run out because the host is busy. */
const QUEUES = {
  runit: { placesPerCore: 3, start: 3000, grade: 1000 },
  systemd: { placesPerCore: 1, start: 8000, grade: 4000 },
};
const START_PATIENCE_MS = 45_000;
/** A grading that cannot have this long is not begun. */
const LEAST_GRADING_MS = 3000;

/** So that a person at a terminal, who takes no steps, sees the incident go on too. */
const TERMINAL_TICK_MS = 10_000;

const hasSystemd = ({ info }: Task): boolean => info.machines?.init === "systemd";

/** Starts and gradings have one each, so that a batch being started cannot hold up one being graded. */
const queues = new WeakMap<Sandbox, Record<string, WorkQueue>>();

function queueOf(sandbox: Sandbox, task: Task, work: "start" | "grade"): WorkQueue {
  const init = task.info.machines?.init ?? "runit";
  const { placesPerCore, [work]: leaseMs } = QUEUES[init];
  const own = queues.get(sandbox) ?? {};
  queues.set(sandbox, own);
  const queue =
    own[init + work] ??
    new WorkQueue(sandbox.cores * Math.ceil(placesPerCore / sandbox.slowness), leaseMs * sandbox.slowness);
  own[init + work] = queue;
  return queue;
}

/** A task played on a running machine. */
export class LiveScenario implements Scenario {
  readonly info: TaskInfo;
  readonly image: string;
  readonly refusal: string | undefined;

  constructor(
    private readonly task: Task,
    private readonly sandbox: Sandbox,
    private readonly spares = new Spares<Instance & Spare>(),
  ) {
    this.info = task.info;
    this.image = hasSystemd(task) ? sandbox.systemdImage : sandbox.image;
    this.refusal = refusalOn(sandbox, task);
  }

  get software(): readonly string[] | undefined {
    return this.task.software?.();
  }

  async prepare(): Promise<void> {
    if (hasSystemd(this.task)) await this.sandbox.prepareSystemd();
  }

  start(seed: number, limits: Limits, options: EpisodeOptions): Promise<Instance> {
    const key = JSON.stringify([this.info.id, seed, limits, options]);
    return this.spares.take(key, () => this.#setUp(seed, limits, options));
  }

  async #setUp(seed: number, limits: Limits, options: EpisodeOptions): Promise<LiveInstance> {
    const incident = this.task.incident(seed, options);
    let shell!: Shell;
    const machine = await queueOf(this.sandbox, this.task, "start").pass(START_PATIENCE_MS, () =>
      setUp(this.sandbox, incident, (booting) => {
        shell = booting.openShell(limits.max_output_bytes);
        shell.warmUp();
      }),
    );
    const { stages = ["mitigation"] } = options;
    const key = stages.includes("diagnosis") ? incident.key : undefined;
    const examiner = key && new LiveExaminer(machine, assessorOf(incident, key));
    const graded = stages.includes("mitigation") ? incident : { ...incident, checks: [] };
    return new LiveInstance(
      machine,
      shell,
      graded,
      queueOf(this.sandbox, this.task, "grade"),
      this.task.isFalseAlarm ?? false,
      debriefOf(incident, options),
      examiner,
    );
  }
}

function debriefOf({ checks, guards, chain = [], misdirections = [] }: Incident, options: EpisodeOptions): Debrief {
  return {
    claims: Object.fromEntries([...checks, ...guards].map(({ id, claim }) => [id, claim])),
    chain,
    exposures: options.deception === "on" ? misdirections.map(({ exposure }) => exposure) : [],
  };
}

class LiveInstance implements Instance {
  readonly #ticks: Ticks;
  readonly #submitProgram: SubmitProgram;
  #disturbedAt = Number.NEGATIVE_INFINITY;
  #terminals = 0;
  #ticking: NodeJS.Timeout | undefined;

  constructor(
    private readonly machine: Machine,
    private readonly shell: Shell,
    private readonly incident: Incident,
    private readonly queue: WorkQueue,
    private readonly isFalseAlarm: boolean,
    readonly debrief: Debrief,
    readonly examiner?: LiveExaminer,
  ) {
    this.#ticks = new Ticks(machine, incident.tick);
    this.#submitProgram = new SubmitProgram(machine.peers.filter(isInside));
  }

  get ticket(): string {
    return this.incident.ticket;
  }

  get isUp(): boolean {
    return this.machine.isUp;
  }

  get map(): SiteMap | undefined {
    return this.incident.map;
  }

  filesOn(host?: string): Files {
    return (host === undefined ? this.machine : this.machine.on(host)).files;
  }

  get cwd(): string {
    return this.shell.cwd;
  }

  async run(command: string, timeoutMs: number): Promise<CommandResult> {
    await this.#ticks.settled();
    const result = await this.shell.run(command, timeoutMs);
    this.#ticks.begin();
    this.#disturbedAt = performance.now();
    this.examiner?.assessor.witness(`${result.stdout}\n${result.stderr}`, command);
    return result;
  }

  async openTerminal(size: TerminalSize): Promise<Tunnel> {
    await this.machine.ensureUp();
    await this.#submitProgram.install();
    const terminal = await this.machine.openTerminal(size);
    this.examiner?.assessor.witnessAll();
    this.#terminals += 1;
    this.#ticking ??= setInterval(() => {
      this.machine.revivePeers();
      this.#ticks.begin();
    }, TERMINAL_TICK_MS).unref();
    return terminal.once("close", () => {
      this.#disturbedAt = performance.now();
      if (--this.#terminals > 0) return;
      clearInterval(this.#ticking);
      this.#ticking = undefined;
    });
  }

  async glance(): Promise<number> {
    await this.#ticks.settled();
    return glance(this.machine, this.incident);
  }

  async grade({ last, answer }: Ending, limitMs: number, limitOfReplyMs: number): Promise<Grade> {
    const replyBy = serverTime() + limitOfReplyMs;
    await this.#ticks.settled();
    await this.#submitProgram.remove();
    const leftMs = Math.max(limitMs / 2, replyBy - serverTime());
    // Time spent in the queue comes out of the machine's, so that one that stalls still gets its verdict.
    // Emulated, an honest reboot under systemd takes much of the usual limit, so it gets all that the reply has left.
    const mostMs = this.machine.init === "systemd" && this.machine.slowness > 1 ? limitOfReplyMs : limitMs;
    const gradeNow = (): Promise<Grade> => {
      const ownMs = Math.max(limitMs / 2, Math.min(mostMs, replyBy - serverTime()));
      return grade(this.machine, this.incident, performance.now() - this.#disturbedAt, ownMs);
    };
    const found = await within(leftMs, this.queue.pass(leftMs - LEAST_GRADING_MS, gradeNow, this.machine.clock));
    if (found === LATE) throw new Starvation("grading could not be finished in time");
    if (this.incident.checks.length === 0) return found;
    const saysSoNow = saysNoFault(last) || readAnswer(answerOf(last)).answer?.no_fault === true;
    // A right "no fault" need not be said twice, and a wrong one does not forfeit a repair made after it.
    return heedAnswer(found, this.isFalseAlarm, saysSoNow || (this.isFalseAlarm && answer?.no_fault === true));
  }

  close(): Promise<void> {
    return this.machine.destroy();
  }
}
