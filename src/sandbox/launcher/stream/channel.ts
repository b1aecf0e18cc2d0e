import { constants } from "node:os";
import { HostFailure, MachineFailure } from "../../failures.ts";
import { type Frame, FrameType, MOST_FRAME_BYTES, WINDOW_BYTES } from "./frame.ts";
import { encodeMessage, type Field, type Message, MessageSplitter } from "./message.ts";

/** The ways in which a machine can keep a job from starting: no processes, memory or terminals left, or being down. */
const MACHINE_ERRORS: ReadonlySet<number> = new Set(
  (["EAGAIN", "ENOMEM", "ENOSPC", "ESRCH"] as const).map((code) => constants.errno[code]),
);

const CANCELLED = new MachineFailure("cancelled");
const ENDED_UNASKED = new HostFailure("a process of the launcher's ended unexpectedly");

/** A "failed" message as the error it stands for. */
export function failureOf(failed: Message): Error {
  const message = failed.fromTheStart();
  return MACHINE_ERRORS.has(message.number()) ? new MachineFailure(message.text()) : new HostFailure(message.text());
}

interface Reader {
  resolve(message: Message): void;
  reject(reason: Error): void;
}

/** One conversation on the stream. A channel that nobody reads holds up only itself. */
export class Channel {
  readonly #splitter = new MessageSplitter();
  readonly #inbox: Message[] = [];
  readonly #readers: Reader[] = [];
  readonly #outbox: Buffer[] = [];
  #onFlushed: (() => void)[] = [];
  #credit = WINDOW_BYTES;
  #unacknowledged = 0;
  #endReason: Error | undefined;
  #lastFailure: Message | undefined;
  #markEnded = (): void => {};
  readonly ended = new Promise<void>((resolve) => {
    this.#markEnded = resolve;
  });

  constructor(
    readonly id: number,
    private readonly write: (frame: Frame) => void,
  ) {}

  get isOpen(): boolean {
    return this.#endReason === undefined;
  }

  send(fields: readonly Field[]): void {
    if (!this.isOpen) return;
    this.#outbox.push(encodeMessage(fields));
    this.#flush();
  }

  /** Resolves when everything sent so far is on the stream, or never will be. */
  flushed(): Promise<void> {
    return this.#outbox.length === 0 ? Promise.resolve() : new Promise((resolve) => this.#onFlushed.push(resolve));
  }

  /** The next message of any kind. Several readers are served in the order they asked. */
  next(): Promise<Message> {
    const message = this.#inbox.shift();
    this.#acknowledge();
    if (message) return Promise.resolve(message);
    if (this.#endReason) return Promise.reject(this.#endReason);
    return new Promise((resolve, reject) => this.#readers.push({ resolve, reject }));
  }

  /** Like `next`, but rejects on a "failed" message. */
  async receive(): Promise<Message> {
    const message = await this.next();
    if (message.verb === "failed") throw failureOf(message);
    return message;
  }

  /** Cancels the job. Whoever waits on it is told `reason`. */
  close(reason: Error = CANCELLED): void {
    if (this.isOpen) this.write({ type: FrameType.close, channel: this.id });
    this.end(reason);
  }

  takeData(payload: Buffer): void {
    for (const message of this.#splitter.push(payload)) {
      this.#lastFailure = message.verb === "failed" ? message : undefined;
      const reader = this.#readers.shift();
      if (reader) reader.resolve(message);
      else this.#inbox.push(message);
    }
    this.#unacknowledged += payload.length;
    this.#acknowledge();
  }

  takeCredit(bytes: number): void {
    this.#credit += bytes;
    this.#flush();
  }

  /** If a worker's last word was a failure, that is also the answer to every request that was queued behind it. */
  takeClose(): void {
    this.end(this.#lastFailure ? failureOf(this.#lastFailure) : ENDED_UNASKED);
  }

  end(reason: Error): void {
    if (!this.isOpen) return;
    this.#endReason = reason;
    this.#outbox.length = 0;
    this.#flush();
    for (const reader of this.#readers.splice(0)) reader.reject(reason);
    this.#markEnded();
  }

  #acknowledge(): void {
    if (this.#inbox.length > 0 || this.#unacknowledged < WINDOW_BYTES / 2 || !this.isOpen) return;
    this.write({ type: FrameType.credit, channel: this.id, argument: this.#unacknowledged });
    this.#unacknowledged = 0;
  }

  #flush(): void {
    for (let first = this.#outbox[0]; first && this.#credit > 0; first = this.#outbox[0]) {
      const size = Math.min(first.length, this.#credit, MOST_FRAME_BYTES);
      this.write({
        type: FrameType.data,
        channel: this.id,
        payload: size === first.length ? first : first.subarray(0, size),
      });
      this.#credit -= size;
      if (size === first.length) this.#outbox.shift();
      else this.#outbox[0] = first.subarray(size);
    }
    if (this.#outbox.length === 0) for (const notify of this.#onFlushed.splice(0)) notify();
  }
}
