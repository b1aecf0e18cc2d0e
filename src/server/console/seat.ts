import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { Logins } from "../../episode/logins.ts";
import { planEpisode } from "../../episode/plan.ts";
import type { Incident, PlayRequest, ScreenSize, Standing } from "../../protocol/console.ts";
import { GymError, invalid, messageOf } from "../../protocol/errors.ts";
import { MOST_STEPS } from "../../protocol/limits.ts";
import { Briefing, SUBMIT_NO_FAULT, Verdict } from "../../protocol/step.ts";
import type { Context } from "../context.ts";
import { asGymError } from "../failures.ts";
import { DRAINING } from "../sessions/capacity.ts";
import type { Session } from "../sessions/session.ts";
import { Display } from "./display.ts";
import { hostTerminal, type Terminal } from "./terminal.ts";

/** A page is told how long it may idle at most this often. */
const IDLE_NOTICE_MS = 1000;
/** Each new terminal forks the server, and a refused submit could ask for one without end. */
const RETURN_PAUSE_MS = 250;

/** A person's only steps are submits. */
const unlimited = (reset: object): object => ({ ...reset, max_steps: MOST_STEPS });

interface Game {
  readonly incident: Incident;
  readonly briefing: Briefing;
}

/** A person's episode at a terminal. It outlives any one page, and ends with its session. */
export class Seat {
  readonly display = new Display();
  #standing: Standing = { phase: "empty" };
  #size: ScreenSize = { rows: 24, columns: 80 };
  #terminal: Terminal | undefined;
  #logins: Logins | undefined;
  #idleToldAt = 0;

  constructor(
    private readonly session: Session,
    private readonly context: Context,
  ) {
    session.closed.addEventListener("abort", () => this.#lose(session.closed.reason));
    session.onReclaimed = (reason) => this.#lose(reason);
  }

  attach(socket: WebSocket): void {
    this.display.attach(socket);
    this.#stand(this.#standing);
  }

  type(keys: Buffer): void {
    if (!this.#terminal || keys.length === 0) return;
    const most = this.context.gym.rules.limits.max_command_bytes;
    if (this.#terminal.backlog + keys.length > most) {
      throw invalid("keys", `were dropped, since at most ${most} bytes may wait for the machine to read them`);
    }
    this.#terminal.type(keys);
    this.session.touch();
    if (performance.now() - this.#idleToldAt > IDLE_NOTICE_MS) this.#tellIdle();
  }

  obey(request: PlayRequest): void {
    switch (request.type) {
      case "start":
        if (this.#standing.phase === "starting" || this.#standing.phase === "grading") {
          throw new GymError("EXECUTION_ERROR", `The machine is still ${this.#standing.phase}.`);
        }
        if (this.#standing.phase === "playing") this.#vetReplacement(unlimited(request.reset));
        this.#size = request.size;
        void this.#start(unlimited(request.reset));
        break;
      case "resize":
        this.#size = request.size;
        this.display.resized(request.size);
        this.#terminal?.resize(request.size);
        break;
      case "drawn":
        this.display.drawn(request.bytes);
        break;
      case "submit":
        if (this.#standing.phase !== "playing") throw new GymError("EXECUTION_ERROR", "No episode is under way.");
        void this.#submit(this.#standing, request.noFault ? SUBMIT_NO_FAULT : "submit");
        break;
      case "stay":
        this.session.touch();
        this.#tellIdle();
        break;
      case "leave":
        this.#stand({ phase: "empty" });
        void this.session.close();
    }
  }

  async #start(reset: object): Promise<void> {
    this.#stand({ phase: "starting" });
    await this.#logOut();
    try {
      const { observation } = await this.session.reset(reset);
      const { task_name, seed, options } = await this.session.state();
      if (task_name === null || seed === null || !options) throw new Error("A reset left no episode.");
      this.display.clear(this.#size);
      void this.#play({ incident: { task: task_name, seed, options }, briefing: Briefing.parse(observation) });
    } catch (error) {
      this.#stand({ phase: "empty", error: asGymError(error, this.context.log).toWire() });
    }
  }

  /** A start that would be refused must leave the machine, its shell and its screen as they are. */
  #vetReplacement(reset: object): void {
    try {
      if (this.context.capacity.isDraining) throw DRAINING;
      planEpisode(reset, this.context.gym.rules);
    } catch (error) {
      this.display.redraw();
      this.#stand(this.#standing);
      throw error;
    }
  }

  async #play({ incident, briefing }: Game): Promise<void> {
    const logins = new Logins((size) => this.session.openTerminal(size), this.#size);
    this.#logins = logins;
    const isCurrent = (): boolean => this.#logins === logins;
    logins.on("error", (error) => isCurrent() && this.#fail(error));
    try {
      const terminal = await hostTerminal(logins, this.#size);
      if (!isCurrent()) return void terminal.output.destroy();
      this.#terminal = terminal;
      this.#stand({ phase: "playing", incident, briefing });
      await this.display.follow(terminal.output);
      if (isCurrent()) await this.#submit({ incident, briefing }, logins.command);
    } catch (error) {
      if (isCurrent()) this.#fail(error);
    }
  }

  async #submit({ incident, briefing }: Game, command: string): Promise<void> {
    this.#stand({ phase: "grading", incident, briefing });
    // Grading allows the machine time to settle, counted from the moment that the terminal closed.
    await this.#logOut();
    try {
      const { observation, done } = await this.session.step({ command });
      if (done) return this.#stand({ phase: "graded", incident, briefing, verdict: Verdict.parse(observation) });
      // A diagnosis was locked or refused, and play goes on.
      this.display.print(Buffer.from(`\n${observation.stdout}${observation.stderr}`.replaceAll("\n", "\r\n")));
      await sleep(RETURN_PAUSE_MS);
      if (this.#standing.phase === "grading") void this.#play({ incident, briefing });
    } catch (error) {
      this.#lose(asGymError(error, this.context.log));
    }
  }

  async #logOut(): Promise<void> {
    const [logins, terminal] = [this.#logins, this.#terminal];
    this.#logins = this.#terminal = undefined;
    terminal?.output.destroy();
    if (logins && !logins.closed) await new Promise((closed) => logins.once("close", closed).destroy());
  }

  /** Without a terminal the machine is of no use, so it is freed. */
  #fail(error: unknown): void {
    const reason = new GymError("EPISODE_LOST", `The episode was lost, and has no score: ${messageOf(error)}`);
    this.context.log(reason.message);
    void this.session.close(reason);
  }

  #lose(reason: GymError): void {
    void this.#logOut();
    const [standing, error] = [this.#standing, reason.toWire()];
    if (standing.phase === "starting") this.#stand({ phase: "empty", error });
    if (standing.phase === "playing" || standing.phase === "grading")
      this.#stand({ ...standing, phase: "lost", error });
  }

  #stand(standing: Standing): void {
    this.#standing = standing;
    this.display.tell({ type: "standing", standing });
    if (standing.phase === "playing") this.#tellIdle();
  }

  #tellIdle(): void {
    this.#idleToldAt = performance.now();
    const idleS = (performance.now() - this.session.lastUsed) / 1000;
    this.display.tell({ type: "idle", secondsLeft: this.context.gym.rules.limits.idle_timeout_s - idleS });
  }
}
