import { messageOf } from "../../protocol/errors.ts";
import type { Clock } from "../clock.ts";
import { HostFailure, MachineFailure } from "../failures.ts";
import { LATE, serverTime, within } from "../waiting.ts";
import { type Channel, failureOf } from "./stream/channel.ts";
import type { Field, Message } from "./stream/message.ts";
import type { Multiplexer } from "./stream/multiplexer.ts";

const WENT_DOWN = new MachineFailure("the machine went down");
const REMOVED = new HostFailure("the machine was removed");

/** Nothing in a machine can delay its keeper for long, so silence past this means that the host is in trouble. */
const PATIENCE_MS = 20_000;

/** Our end of one machine's keeper process: its requests, its jobs, and whether the machine is up. */
export class Keeper {
  readonly #channel: Channel;
  readonly #jobs = new Map<Channel, boolean>();
  readonly #asked: { resolve(reply: Message): void; reject(reason: Error): void }[] = [];
  readonly #gone: Promise<void>;
  #whenDown: (() => void)[] = [];
  #failure: Error | undefined;
  #isUp = false;
  /** How its last boot ended. */
  isSwitchedOff = false;
  #clockOffset = 0;
  #lastJobEndedAt = 0;

  /** `onDown` hears of the end of each boot that `halt` did not ask for. */
  constructor(
    private readonly stream: Multiplexer,
    private readonly onDown: () => void,
  ) {
    this.#channel = stream.open();
    this.#gone = this.#listen();
  }

  get isUp(): boolean {
    return this.#isUp;
  }

  /** How long it has had no job but the shell. */
  get idleMs(): number {
    return [...this.#jobs.values()].includes(false) ? 0 : serverTime() - this.#lastJobEndedAt;
  }

  now(): number {
    return performance.now() + this.#clockOffset;
  }

  async ask(request: readonly Field[]): Promise<Message> {
    if (this.#failure) throw this.#failure;
    this.#channel.send(request);
    return this.patiently(new Promise<Message>((resolve, reject) => this.#asked.push({ resolve, reject })));
  }

  /** Starts a worker. Its channel closes when the machine goes down or, if it has last words to say, boots again. */
  job(request: readonly Field[], { hasLastWords = false } = {}): Channel {
    if (this.#failure) throw this.#failure;
    if (!this.#isUp) throw WENT_DOWN;
    const job = this.stream.open(this.#channel);
    this.#jobs.set(job, hasLastWords);
    void job.ended.then(() => {
      this.#jobs.delete(job);
      this.#lastJobEndedAt = serverTime();
    });
    job.send(request);
    return job;
  }

  async boot(settings: readonly Field[]): Promise<void> {
    this.#closeJobs(WENT_DOWN);
    await this.ask(["boot", ...settings]);
  }

  /** PID 1 keeps the grace period itself, unless the machine is starving it. */
  async halt(graceMs: number, clock: Clock): Promise<void> {
    if (!this.#isUp) return;
    this.#closeJobs(WENT_DOWN);
    const down = new Promise<void>((resolve) => this.#whenDown.push(resolve));
    this.#channel.send(["halt"]);
    if (graceMs > 0 && (await clock.within(graceMs, down)) !== LATE) return;
    this.#channel.send(["kill"]);
    await this.patiently(down);
  }

  /** Resolves once the machine's processes, mounts and cgroups are gone. */
  async remove(): Promise<void> {
    this.lose(REMOVED);
    this.#channel.send(["remove"]);
    await within(PATIENCE_MS, this.#gone);
  }

  async patiently<T>(reply: Promise<T>): Promise<T> {
    if ((await within(PATIENCE_MS, reply)) !== LATE) return reply;
    // A keeper may be stuck by itself. If nothing at all has come, so is the launcher, and it is replaced.
    if (this.stream.silentForMs >= PATIENCE_MS) this.stream.fail(new HostFailure("the launcher does not answer"));
    this.#channel.close(new HostFailure("the machine's keeper does not answer"));
    return reply;
  }

  async #listen(): Promise<void> {
    try {
      for (;;) {
        const message = await this.#channel.next();
        if (message.verb === "up") this.#isUp = this.#failure === undefined;
        if (message.verb === "down") this.#hearDown(message);
        else if (message.verb === "failed") this.#asked.shift()?.reject(failureOf(message));
        else this.#takeReply(message);
      }
    } catch (error) {
      // Whatever ends a keeper, it is out of the machine's reach.
      this.lose(error instanceof HostFailure ? error : new HostFailure(messageOf(error)));
    }
  }

  #hearDown(message: Message): void {
    const wasAsked = this.#whenDown.length > 0;
    this.isSwitchedOff = message.number() === 1;
    this.#goDown(WENT_DOWN);
    if (!wasAsked && !this.#failure) this.onDown();
  }

  /** A guest's clock drifts from ours, so each reply carries the time. */
  #takeReply(reply: Message): void {
    this.#clockOffset = reply.number() - performance.now();
    this.#asked.shift()?.resolve(reply);
  }

  /** Every request from now on fails for this reason. */
  lose(reason: Error): void {
    this.#failure ??= reason;
    this.#closeJobs(this.#failure);
    this.#goDown(this.#failure);
    for (const request of this.#asked.splice(0)) request.reject(this.#failure);
  }

  #goDown(reason: Error): void {
    this.#isUp = false;
    for (const [job, hasLastWords] of this.#jobs) if (!hasLastWords) job.close(reason);
    for (const notify of this.#whenDown.splice(0)) notify();
  }

  #closeJobs(reason: Error): void {
    for (const job of this.#jobs.keys()) job.close(reason);
  }
}
