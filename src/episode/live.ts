import { type Grade, glance, grade } from "../graders/grade.ts";
import type { Limits } from "../protocol/limits.ts";
import type { EpisodeOptions } from "../protocol/state.ts";
import { answerOf, saysNoFault } from "../protocol/step.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import { Starvation } from "../sandbox/failures.ts";
import type { Files } from "../sandbox/files.ts";
import type { Host, Machine, TerminalSize } from "../sandbox/machine.ts";
import type { CommandResult, Shell } from "../sandbox/shell.ts";
import type { Tunnel } from "../sandbox/tunnel.ts";
import { LATE, serverTime, within } from "../sandbox/waiting.ts";
import { setUp } from "../tasks/kit/set-up.ts";
import { type Incident, refusalOn, type Task } from "../tasks/kit/task.ts";
import { heedAnswer } from "./answer.ts";
import { assessorOf, LiveExaminer } from "./examiner.ts";
import { readAnswer } from "./read-answer.ts";
import type { Ending, Play, Scenario } from "./scenario.ts";
import { type Spare, Spares } from "./spares.ts";
import { Turnstile } from "./turnstile.ts";

const PLACES_PER_CORE = 3;
/** A grading's is by its machine's clock, so it does not run out because the host is busy. */
const LEASE_MS = { start: 3000, grade: 1000 };
const START_PATIENCE_MS = 45_000;
/** A grading that cannot have this long is not begun. */
const LEAST_GRADING_MS = 3000;

/** Starts and gradings have one each, so that a batch being started cannot hold up one being graded. */
const turnstiles = new WeakMap<Host, Record<"start" | "grade", Turnstile>>();

function turnstilesOf(host: Host): Record<"start" | "grade", Turnstile> {
  const make = (leaseMs: number): Turnstile =>
    new Turnstile(host.cores * Math.ceil(PLACES_PER_CORE / host.slowness), leaseMs * host.slowness);
  const pair = turnstiles.get(host) ?? { start: make(LEASE_MS.start), grade: make(LEASE_MS.grade) };
  turnstiles.set(host, pair);
  return pair;
}

/** A task played on a running machine. */
export class LiveScenario implements Scenario {
  readonly info: TaskInfo;
  readonly image: string;
  readonly refusal: string | undefined;

  constructor(
    private readonly task: Task,
    private readonly host: Host,
    private readonly spares = new Spares<Play & Spare>(),
  ) {
    this.info = task.info;
    this.image = host.image;
    this.refusal = refusalOn(host, task);
  }

  start(seed: number, limits: Limits, options: EpisodeOptions): Promise<Play> {
    const key = JSON.stringify([this.info.id, seed, limits, options]);
    return this.spares.take(key, () => this.#setUp(seed, limits, options));
  }

  async #setUp(seed: number, limits: Limits, options: EpisodeOptions): Promise<LivePlay> {
    const incident = this.task.incident(seed, options);
    let shell!: Shell;
    const gates = turnstilesOf(this.host);
    const machine = await gates.start.pass(START_PATIENCE_MS, () =>
      setUp(this.host, incident, (booting) => {
        shell = booting.openShell(limits.max_output_bytes);
        shell.warmUp();
      }),
    );
    const { stages = ["mitigation"] } = options;
    const key = stages.includes("diagnosis") ? incident.key : undefined;
    const examiner = key && new LiveExaminer(machine, assessorOf(incident, key));
    const graded = stages.includes("mitigation") ? incident : { ...incident, checks: [] };
    return new LivePlay(machine, shell, graded, gates.grade, this.task.isFalseAlarm ?? false, examiner);
  }
}

class LivePlay implements Play {
  #disturbedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly machine: Machine,
    private readonly shell: Shell,
    private readonly incident: Incident,
    private readonly turnstile: Turnstile,
    private readonly isFalseAlarm: boolean,
    readonly examiner?: LiveExaminer,
  ) {}

  get ticket(): string {
    return this.incident.ticket;
  }

  get isUp(): boolean {
    return this.machine.isUp;
  }

  get files(): Files {
    return this.machine.files;
  }

  get cwd(): string {
    return this.shell.cwd;
  }

  async run(command: string, timeoutMs: number): Promise<CommandResult> {
    const result = await this.shell.run(command, timeoutMs);
    this.#disturbedAt = performance.now();
    this.examiner?.assessor.witness(`${result.stdout}\n${result.stderr}`, command);
    return result;
  }

  async openTerminal(size: TerminalSize): Promise<Tunnel> {
    await this.machine.ensureUp();
    const terminal = await this.machine.openTerminal(size);
    this.examiner?.assessor.witnessAll();
    return terminal.once("close", () => {
      this.#disturbedAt = performance.now();
    });
  }

  glance(): Promise<number> {
    return glance(this.machine, this.incident);
  }

  async grade({ last, answer }: Ending, limitMs: number, leftMs: number): Promise<Grade> {
    const replyBy = serverTime() + leftMs;
    // Time spent in the queue comes out of the machine's, so that one that stalls still gets its verdict.
    const gradeNow = (): Promise<Grade> => {
      const ownMs = Math.max(limitMs / 2, Math.min(limitMs, replyBy - serverTime()));
      return grade(this.machine, this.incident, performance.now() - this.#disturbedAt, ownMs);
    };
    const found = await within(leftMs, this.turnstile.pass(leftMs - LEAST_GRADING_MS, gradeNow, this.machine.clock));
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
