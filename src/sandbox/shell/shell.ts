import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { MachineFailure, Timeout } from "../failures.ts";
import { type Output, takeOutput } from "../launcher/output.ts";
import { program, ROOT_LOGIN } from "../launcher/program.ts";
import type { Channel } from "../launcher/stream/channel.ts";
import type { Message } from "../launcher/stream/message.ts";
import type { CommandResult, Machine, Shell } from "../machine.ts";
import { LATE, serverTime, within } from "../waiting.ts";
import { CURSES_REFUSAL, EditorWatch, NO_TERMINAL } from "./editors.ts";
import { BASH, CUE, LOGIN, type Memo, markOf, parseMemo, restoreCommand, STDIN_FD, stepScript } from "./script.ts";
import { StepProcesses } from "./step-processes.ts";

const HOME = "/root";
/** With an empty TERM, nano and the like give up before they draw a screen. With none, nano guesses one. */
const ENVIRONMENT = { ...ROOT_LOGIN, TERM: "", PAGER: "cat", DEBIAN_FRONTEND: "noninteractive", PS1: "", PS2: "" };

/** As timeout(1) reports it. */
const TIMED_OUT = 124;
const START_TIMEOUT_MS = 1500;
const SIGNAL_GRACE_MS = 200;
const KILL_TIMEOUT_MS = 1000;
/** After it the power is cut. */
const SHUTDOWN_TIMEOUT_MS = 3000;
const MAY_SHUT_DOWN = /\b(reboot|poweroff|halt|shutdown|kexec|(tel)?init [06])\b/;
/** For booting, logging in and stopping what timed out. */
const OVERRUN_MS = 12_000;

const SWITCHED_ON = "The machine powered off. Somebody has switched it on again.";

const notice = (text: string, exitCode: number, timedOut = false): CommandResult => {
  return { stdout: "", stderr: `${text}\n`, truncated: false, exitCode, timedOut };
};

/** The machine went down in the middle of a command. */
class Halted extends MachineFailure {
  constructor(readonly output: Output) {
    super("the machine went down");
  }
}

/** One bash that lasts from step to step, and is replaced with its state when it dies. */
export class Bash implements Shell {
  #job: Channel | undefined;
  #starting: Promise<void> | undefined;
  #isAlive = false;
  #memo: Memo | undefined;
  #stdin: string | undefined;
  #status = 0;
  #steps = 0;

  constructor(
    private readonly machine: Machine,
    private readonly openJob: () => Channel,
  ) {}

  get cwd(): string {
    return this.#memo?.cwd || HOME;
  }

  warmUp(): void {
    // A login that failed is tried again, and then says why.
    this.#starting = this.#start().catch(() => {});
  }

  /** Ends at most OVERRUN_MS after its limit, by the machine's clock. */
  async run(command: string, timeoutMs: number): Promise<CommandResult> {
    if (command.includes("\0")) return notice("bash: a command cannot contain a NUL byte", 2);
    const deadline = serverTime() + timeoutMs + OVERRUN_MS;
    try {
      const result = await this.machine.clock.within(timeoutMs + OVERRUN_MS, this.#attempt(command, timeoutMs));
      if (result === LATE) throw new Timeout("the step");
      return result;
    } catch (error) {
      if (!(error instanceof MachineFailure)) throw error;
      return this.#recover(error, deadline);
    }
  }

  async #attempt(command: string, timeoutMs: number): Promise<CommandResult> {
    await this.#starting;
    this.machine.revivePeers();
    await this.machine.ensureUp();
    const result = await this.#runInLiveShell(Buffer.from(command).toString("latin1"), timeoutMs);
    if (this.machine.init === "systemd" && MAY_SHUT_DOWN.test(command)) await this.#seeShutdownOut(result);
    this.#status = result.exitCode;
    return result;
  }

  /** Under systemd the command returns at once, and the next step would be cut off at some random point. */
  async #seeShutdownOut(output: Output): Promise<void> {
    const state = await this.machine.subject(["systemctl", "is-system-running"]).catch((error: unknown) => {
      if (!(error instanceof MachineFailure)) throw error;
    });
    // Towards the end systemd no longer answers.
    if (state && /^(running|degraded|starting|initializing|maintenance)$/m.test(state.stdout)) return;
    const waitMs =
      (state?.stdout.startsWith("stopping") ? SHUTDOWN_TIMEOUT_MS : KILL_TIMEOUT_MS) * this.machine.slowness;
    const deadline = this.machine.clock.now() + Math.min(waitMs, OVERRUN_MS / 2);
    while (this.machine.isUp && this.machine.clock.now() < deadline) await sleep(5 * this.machine.slowness);
    if (this.machine.isUp && !state?.stdout.startsWith("stopping")) return;
    throw new Halted(output);
  }

  async #runInLiveShell(command: string, timeoutMs: number): Promise<CommandResult> {
    for (let attempt = 0; attempt < 2; attempt++) {
      if (!this.#isAlive || !this.#job?.isOpen) await this.#start();
      const result = await this.#execute(command, timeoutMs);
      if (result) return result;
    }
    throw new MachineFailure("it exits at once");
  }

  async #recover(fault: MachineFailure, deadline: number): Promise<CommandResult> {
    const isHung = fault instanceof Timeout;
    if (isHung) await Promise.all([this.machine.assertHostResponsive(), this.machine.powerOff()]);
    else if (fault instanceof Halted) await this.machine.powerOff();
    else if (await this.#staysUp()) return notice(`No shell can be started: ${fault.message}`, 126);
    this.#memo = undefined;
    const { isSwitchedOff } = this.machine;
    // A boot that is slow, or that the machine spoils, is the next step's problem.
    await within(deadline - serverTime(), this.machine.ensureUp()).catch((error: unknown) => {
      if (!(error instanceof MachineFailure)) throw error;
    });
    if (isHung) return notice("The machine stopped responding, and was rebooted.", TIMED_OUT, true);
    const rebooted = notice(
      isSwitchedOff && this.machine.init === "systemd" ? SWITCHED_ON : "The machine has rebooted.",
      0,
    );
    if (!(fault instanceof Halted)) return rebooted;
    return {
      ...rebooted,
      stdout: fault.output.stdout,
      truncated: fault.output.truncated,
      stderr: fault.output.stderr + rebooted.stderr,
    };
  }

  /** A machine that is going down refuses a new process a moment before it is known to be down. */
  async #staysUp(): Promise<boolean> {
    if (this.machine.isUp) await sleep(SIGNAL_GRACE_MS * this.machine.slowness);
    return this.machine.isUp;
  }

  async #start(): Promise<void> {
    if (!this.#job?.isOpen) {
      this.#job = this.openJob();
      this.#isAlive = false;
      this.#memo = undefined;
      this.#status = 0;
    }
    const job = this.#job;
    // If the profile or the old state ends or hangs the shell, the next one starts bare.
    for (const prelude of [this.#memo ? restoreCommand(this.#memo) : LOGIN, ":"]) {
      job.send(["start", ...program("machine", "main", BASH, { cwd: this.cwd, env: ENVIRONMENT })]);
      await this.#expect(job.receive(), START_TIMEOUT_MS);
      this.#isAlive = true;
      await this.#execute(prelude, START_TIMEOUT_MS * this.machine.slowness);
      if (!this.#isAlive) continue;
      this.#stdin = await this.machine.proc.readLink(`${this.#memo?.pid}/fd/${STDIN_FD}`);
      return;
    }
    throw new MachineFailure("/bin/bash does not run");
  }

  /** Undefined if the shell turned out to be dead, and never began the command. */
  async #execute(command: string, timeoutMs: number): Promise<CommandResult | undefined> {
    const job = this.#job as Channel;
    const step = ++this.#steps;
    job.send(["script", markOf(step), Buffer.from(stepScript(command, this.#status, step), "latin1"), CUE]);
    const pending = job.receive();
    const ending = this.machine.clock.within(timeoutMs, pending);
    const editors = new EditorWatch(this.machine, { pid: this.#memo?.pid, stdin: this.#stdin });
    void editors.until(command, ending);
    const prompt = await ending;
    const timedOut = prompt === LATE;
    const reply = timedOut ? await this.machine.withPriority(() => this.#interrupt(job, pending)) : prompt;

    if (reply.verb !== "done") this.#isAlive = false;
    if (reply.verb === "gone") return undefined;
    const memo = reply.verb === "done" ? this.#remember(reply.bytes()) : undefined;
    const status = memo?.status ?? reply.number();
    if (memo?.isSpoilt && this.#isAlive) {
      job.send(["signal", constants.signals.SIGKILL]);
      await this.#expect(job.receive(), KILL_TIMEOUT_MS);
      this.#isAlive = false;
    }
    const output = takeOutput(reply);
    if (reply.verb === "halted") throw new Halted(output);
    const advice = editors.hasEndedOne || CURSES_REFUSAL.test(output.stderr) ? NO_TERMINAL : "";
    return { ...output, stderr: output.stderr + advice, exitCode: timedOut ? TIMED_OUT : status, timedOut };
  }

  #remember(bytes: Buffer): Memo {
    const memo = parseMemo(bytes);
    const { variables, definitions } = memo.variables === undefined && this.#memo ? this.#memo : memo;
    this.#memo = { ...memo, variables, definitions };
    return memo;
  }

  /** Ctrl-C for the shell and all that this step started; then KILL for those; and last, KILL for the shell. */
  async #interrupt(job: Channel, pending: Promise<Message>): Promise<Message> {
    job.send(["elders"]);
    let ending: Promise<Message> | undefined;
    let message = await this.#expect(pending, KILL_TIMEOUT_MS);
    // The step, and after it the shell, may have ended just now.
    for (; message.verb !== "elders"; message = await this.#expect(job.receive(), KILL_TIMEOUT_MS)) {
      if (message.verb === "gone") this.#isAlive = false;
      ending ??= Promise.resolve(message);
    }
    ending ??= job.receive();
    // Should the machine go down first, the rejection is still heard below.
    ending.catch(() => {});
    const step = new StepProcesses(this.machine, this.#memo?.pid, message.remainingTexts().map(Number));
    const graceMs = SIGNAL_GRACE_MS * this.machine.slowness;

    await this.#expect(step.find(), KILL_TIMEOUT_MS);
    await this.#expect(step.interrupt(), KILL_TIMEOUT_MS);
    await this.machine.clock.within(graceMs, ending);
    await this.#expect(step.killAll(), KILL_TIMEOUT_MS);
    if ((await this.machine.clock.within(graceMs, ending)) === LATE) job.send(["signal", constants.signals.SIGKILL]);
    const reply = await this.#expect(ending, KILL_TIMEOUT_MS);
    // Up to this moment the shell could start more.
    if (reply.verb !== "halted") await this.#expect(step.killAll(), KILL_TIMEOUT_MS);
    return reply;
  }

  async #expect<T>(reply: Promise<T>, timeoutMs: number): Promise<T> {
    const outcome = await this.machine.clock.within(timeoutMs * this.machine.slowness, reply);
    if (outcome === LATE) throw new Timeout("the shell");
    return outcome;
  }
}
