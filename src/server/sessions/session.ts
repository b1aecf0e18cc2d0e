import pLimit from "p-limit";
import type { Episode } from "../../episode/episode.ts";
import type { Prospect } from "../../episode/terminal/hand-in.ts";
import type { Outcome, Purpose } from "../../protocol/console.ts";
import type { Debrief, SiteMap } from "../../protocol/debrief.ts";
import { GymError, messageOf, RESET_ADVICE } from "../../protocol/errors.ts";
import type { State } from "../../protocol/state.ts";
import { Action, isSubmit, type Observation, type StepResult } from "../../protocol/step.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { Files } from "../../sandbox/files.ts";
import type { TerminalSize, Tunnel } from "../../sandbox/tunnel.ts";
import type { Client } from "../client.ts";
import { MOST_WAITING_REQUESTS } from "../limits.ts";
import type { Capacity } from "./capacity.ts";
import { Ledger, type Via } from "./ledger.ts";
import { type Monitor, outcomeOf } from "./monitor.ts";
import { Replays } from "./replays.ts";
import type { Watch, Watched } from "./watch.ts";

export interface SessionRules {
  readonly capacity: Capacity;
  readonly monitor: Monitor;
  readonly watch: Watch;
  readonly idleTimeoutS: number;
  readonly log: (line: string) => void;
}

/** A tool call's step. The first of an episode brings the ticket, which some MCP clients can get no other way. */
export interface ToolStep extends StepResult {
  readonly ticket: string | undefined;
}

/** One client's seat: an Episode that needs a slot to hold a machine, and loses it by idling. */
export class Session {
  readonly replays = new Replays();
  lastUsed = performance.now();
  /** What the last reset showed. */
  opening: Observation | undefined;
  /** Of the episodes that it starts from now on. */
  purpose: Purpose | undefined;
  /** Hears that the episode is about to be discarded for idling. */
  onReclaimed: (reason: GymError) => void = () => {};

  readonly #closing = new AbortController();
  readonly #idleTimer: NodeJS.Timeout;
  readonly #inTurn = pLimit(1);
  #waiting = 0;
  #ledger = new Ledger();
  #untoldTicket: string | undefined;
  /** The episode whose end the monitor and the watch are still to hear of. */
  #unended: { readonly start: State; readonly watched: Watched } | undefined;
  #reclaimed = false;
  #startsItself = false;

  constructor(
    readonly id: string,
    /** Whose quota it counts against, whoever uses it later. */
    readonly owner: Client,
    private readonly episode: Episode,
    private readonly rules: SessionRules,
  ) {
    this.#idleTimer = setTimeout(() => this.#reclaim(), rules.idleTimeoutS * 1000).unref();
  }

  /** Aborts when the session is closed, with the error that its requests get from then on. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  get hasSlot(): boolean {
    return this.rules.capacity.isHeldBy(this);
  }

  get isDormant(): boolean {
    return this.#waiting === 0 && !this.hasSlot;
  }

  /** MCP has no reset, so a session made for it starts its first episode, and no other, on the first tool call. */
  startOnFirstTool(): this {
    this.#startsItself = true;
    return this;
  }

  /** Takes a slot ahead of the first reset. */
  reserve(): Promise<void> {
    return this.#serve(() => this.#takeSlot());
  }

  reset(request: unknown): Promise<StepResult> {
    return this.#serve(() => {
      this.#startsItself = false;
      return this.#reset(request);
    });
  }

  step(action: unknown): Promise<StepResult> {
    return this.#serve(() => {
      const { lastWord } = this.#ledger;
      if (lastWord && isSubmit(Action.safeParse(action).data?.command ?? "")) return lastWord;
      return this.#step(action, "step");
    });
  }

  stepForTool(action: Action, via: Exclude<Via, "step">): Promise<ToolStep> {
    return this.#serve(async () => {
      if (this.#startsItself) await this.#reset({});
      this.#startsItself = false;
      const result = await this.#step(action, via);
      const ticket = this.#untoldTicket;
      this.#untoldTicket = undefined;
      return { ...result, ticket };
    });
  }

  state(): Promise<State> {
    return this.#serve(() => this.episode.state());
  }

  /** Is no sign of life, since a machine that keeps rebooting has its terminal opened again and again. */
  openTerminal(size: TerminalSize): Promise<Tunnel> {
    if (this.#unended) this.#unended.watched.isAtTerminal = true;
    return this.#inTurn(() => this.episode.openTerminal(size));
  }

  /** Is no sign of life either, since a machine can print submits without end. */
  preview(command: string): Promise<Prospect> {
    return this.#inTurn(() => this.episode.preview(command));
  }

  files(host?: string): Promise<Files | undefined> {
    return this.#serve(() => this.episode.files(host));
  }

  map(): Promise<SiteMap | undefined> {
    return this.#serve(() => this.episode.map());
  }

  debrief(): Promise<Debrief | undefined> {
    return this.#serve(() => this.episode.debrief());
  }

  /** Starts the idle time afresh. */
  touch(): void {
    this.lastUsed = performance.now();
    if (!this.closed.aborted) this.#idleTimer.refresh();
  }

  /** Does not wait its turn: a running command is cut short, and gets `reason`. Never rejects. */
  close(reason = new GymError("EXECUTION_ERROR", "The session was closed.")): Promise<void> {
    clearTimeout(this.#idleTimer);
    this.#closing.abort(reason);
    this.#end(reason.code === "EPISODE_LOST" ? "lost" : "ungraded");
    return this.#freeMachine();
  }

  #admit(task: TaskInfo): Promise<void> {
    return this.#takeSlot(this.rules.capacity.slotsFor(task));
  }

  async #takeSlot(slots?: number): Promise<void> {
    await this.rules.capacity.take(this, slots);
    if (!this.closed.aborted) return;
    this.rules.capacity.release(this);
    throw this.closed.reason;
  }

  async #reset(request: unknown): Promise<StepResult> {
    const start = performance.now();
    try {
      await this.#takeSlot();
      const result = await this.episode.reset(request, (task) => this.#admit(task));
      this.rules.monitor.took("reset", start);
      this.#forgetEpisode();
      this.#end("ungraded");
      this.#begin(await this.episode.state());
      if (this.closed.aborted) this.#end("ungraded");
      this.opening = result.observation;
      this.#untoldTicket = result.observation.ticket;
      return result;
    } catch (error) {
      // A client that overlooks the failure must not take the last episode's score for the next one's.
      if (!(error instanceof GymError && error.code === "VALIDATION_ERROR")) this.#forgetEpisode();
      if (!(await this.#hasMachine())) this.#end("ungraded");
      return this.#fail(error);
    }
  }

  async #step(action: unknown, via: Via): Promise<StepResult> {
    if (this.#reclaimed) throw new GymError("EPISODE_LOST", `${this.#whyReclaimed} ${RESET_ADVICE}`);
    const start = performance.now();
    const tellWatch = this.#unended && this.rules.watch.stepping(this.#unended.watched, action);
    try {
      const result = await this.episode.step(action);
      tellWatch?.(result.observation);
      this.rules.monitor.took(result.done ? "grading" : "step", start);
      if (result.done) this.#end(outcomeOf(result.observation), result.observation.score);
      if (result.done && !this.closed.aborted) this.rules.capacity.release(this);
      return this.#ledger.record(result, via);
    } catch (error) {
      tellWatch?.();
      return this.#fail(error);
    }
  }

  /** Gives the slot back if the failure left no machine. */
  async #fail(error: unknown): Promise<never> {
    const code = error instanceof GymError ? error.code : "INTERNAL_ERROR";
    this.rules.monitor.failed(code);
    if (code === "EPISODE_LOST") this.#end("lost");
    if (!this.closed.aborted && this.hasSlot && !(await this.#hasMachine())) {
      this.rules.capacity.release(this);
      if (error instanceof GymError && error.retryable) this.rules.log(error.message);
    }
    throw error;
  }

  async #hasMachine(): Promise<boolean> {
    const { episode_id, done } = await this.episode.state();
    return episode_id !== null && !done;
  }

  get #whyReclaimed(): string {
    return `The episode was discarded after ${this.rules.idleTimeoutS} s idle, and has no score.`;
  }

  #begin(start: State): void {
    const { task_name: task, seed, options } = start;
    if (task === null || seed === null || !options) return;
    this.#unended = { start, watched: this.rules.watch.began({ task, seed, options }, this.purpose) };
  }

  #end(outcome: Outcome, score: number | null = null): void {
    if (!this.#unended) return;
    const { start, watched } = this.#unended;
    this.#unended = undefined;
    this.rules.watch.ended(watched, outcome, score);
    const { episode_id, task_name, task_version, seed } = start;
    this.rules.monitor.ended({ episode_id, task_name, task_version, seed, outcome, score, steps: watched.steps });
  }

  #forgetEpisode(): void {
    this.#ledger = new Ledger();
    this.#reclaimed = false;
    this.replays.forget();
  }

  #reclaim(): void {
    // The request under way will restart the timer.
    if (this.#waiting > 0) return;
    this.replays.forget();
    if (!this.hasSlot) return;
    void this.#inTurn(async () => {
      if (await this.#hasMachine()) {
        this.#reclaimed = true;
        this.onReclaimed(new GymError("EPISODE_LOST", this.#whyReclaimed));
        this.#end("ungraded");
        this.rules.log(`Discarded an episode that was idle for ${this.rules.idleTimeoutS} s.`);
      }
      await this.#freeMachine();
    });
  }

  #freeMachine(): Promise<void> {
    const teardown = this.episode.close().catch((error) => {
      this.rules.log(`A machine could not be destroyed: ${messageOf(error)}`);
    });
    return this.rules.capacity.releaseAfter(this, teardown);
  }

  async #serve<T>(request: () => T | Promise<T>): Promise<T> {
    if (this.#waiting >= MOST_WAITING_REQUESTS) {
      throw new GymError("CAPACITY_REACHED", `${MOST_WAITING_REQUESTS} requests of this session are already waiting.`);
    }
    this.#waiting += 1;
    try {
      const result = await this.#inTurn(() => {
        this.closed.throwIfAborted();
        return request();
      });
      // What a command printed while its machine was being destroyed is not an observation.
      this.closed.throwIfAborted();
      return result;
    } catch (error) {
      throw this.closed.aborted ? this.closed.reason : error;
    } finally {
      this.#waiting -= 1;
      this.touch();
    }
  }
}
