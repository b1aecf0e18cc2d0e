import type { WebSocket } from "ws";
import { CLOSE_NORMAL } from "../../protocol/close-codes.ts";
import type { Context } from "../context.ts";
import { MOST_UNSENT_BYTES, MOST_WAITING_REQUESTS } from "../limits.ts";

export interface Frame {
  readonly bytes: Buffer;
  readonly isBinary: boolean;
}

/** Gives the reply as a JSON value, or undefined to hang up. Never rejects. */
export type Answer = (frame: Frame) => Promise<unknown>;

const isBackedUp = (socket: WebSocket): boolean => socket.bufferedAmount > MOST_UNSENT_BYTES;

/** Pings keep proxies from cutting a quiet socket. Pongs are not awaited: a trainer busy generating sends none. */
export function keepAlive(socket: WebSocket, everyS: number): void {
  socket.on("ping", (payload) => {
    if (!isBackedUp(socket)) socket.pong(payload);
  });
  if (everyS === 0) return;
  const timer = setInterval(() => {
    if (!isBackedUp(socket)) socket.ping();
  }, everyS * 1000).unref();
  socket.once("close", () => clearInterval(timer));
}

/**
 * Answers a WebSocket's frames one at a time, each exactly once and in order: they carry no ids, so a client takes
 * the next frame for its answer. A peer that sends too far ahead, or stops reading, is held back and not dropped.
 */
export class Channel {
  readonly #queue: Frame[] = [];
  #queuedBytes = 0;
  #answering = false;
  #closeCode: number | undefined;

  constructor(
    private readonly socket: WebSocket,
    private readonly answer: Answer,
    private readonly context: Context,
  ) {
    socket.on("message", (bytes: Buffer, isBinary) => this.#receive({ bytes, isBinary }));
    keepAlive(socket, context.keepaliveS);
  }

  /** Hangs up once the frames already received have been answered. */
  end(code: number): void {
    this.#closeCode ??= code;
    if (!this.#answering) this.#hangUp(this.#closeCode);
  }

  get #isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  get #isFull(): boolean {
    return this.#queue.length >= MOST_WAITING_REQUESTS || this.#queuedBytes >= this.context.maxMessageBytes;
  }

  #receive(frame: Frame): void {
    if (this.#closeCode !== undefined || !this.#isOpen) return;
    this.#queue.push(frame);
    this.#queuedBytes += frame.bytes.length;
    if (this.#isFull) this.socket.pause();
    if (!this.#answering) void this.#answerQueue();
  }

  async #answerQueue(): Promise<void> {
    this.#answering = true;
    for (let frame = this.#queue.shift(); frame && this.#isOpen; frame = this.#queue.shift()) {
      this.#queuedBytes -= frame.bytes.length;
      if (this.socket.isPaused && !this.#isFull) this.socket.resume();
      const reply = await this.answer(frame);
      if (reply === undefined) this.#hangUp(CLOSE_NORMAL);
      else if (isBackedUp(this.socket))
        await new Promise((flushed) => this.socket.send(JSON.stringify(reply), flushed));
      else this.socket.send(JSON.stringify(reply));
    }
    this.#answering = false;
    if (this.#closeCode !== undefined) this.#hangUp(this.#closeCode);
  }

  #hangUp(code: number): void {
    // A paused socket would never read the peer's half of the closing handshake.
    this.socket.resume();
    this.socket.close(code);
  }
}
