import type { Readable, Writable } from "node:stream";
import { HostFailure } from "../../failures.ts";
import { Channel } from "./channel.ts";
import { encodeFrames, type Frame, FrameType, HEADER_BYTES } from "./frame.ts";
import { encodeMessage, type Field, Message } from "./message.ts";

/** Our end of the one byte stream to a launcher. It does not know where the stream leads. */
export class Multiplexer {
  /** The launcher's reply to the settings. */
  readonly greeting: Promise<Message>;
  readonly #channels = new Map<number, Channel>();
  readonly #unsent: Frame[] = [];
  #greeter: { resolve(message: Message): void; reject(reason: Error): void } | undefined;
  #unread: Buffer = Buffer.alloc(0);
  #lastId = 0;
  #heardAt = 0;
  #failure: Error | undefined;

  constructor(
    input: Readable,
    private readonly output: Writable,
    settings: readonly Field[],
  ) {
    this.greeting = new Promise((resolve, reject) => {
      this.#greeter = { resolve, reject };
    });
    input.on("data", (chunk: Buffer) => this.#read(chunk));
    input.on("close", () => this.fail(new HostFailure("the launcher has exited")));
    for (const stream of [input, output]) {
      stream.on("error", (error) => this.fail(new HostFailure(`the launcher has exited (${error.message})`)));
    }
    output.write(encodeMessage(["settings", ...settings]));
  }

  get isAlive(): boolean {
    return this.#failure === undefined;
  }

  get silentForMs(): number {
    return performance.now() - this.#heardAt;
  }

  /** A channel to a new machine's keeper or, given that channel, to a new worker of that machine. */
  open(machine?: Channel): Channel {
    do this.#lastId = (this.#lastId % 0xffff_ffff) + 1;
    while (this.#channels.has(this.#lastId));
    const id = this.#lastId;
    const channel = new Channel(id, this.#write);
    void channel.ended.then(() => this.#channels.delete(id));
    if (this.#failure) {
      channel.end(this.#failure);
    } else {
      this.#channels.set(id, channel);
      this.#write({ type: FrameType.open, channel: id, argument: machine?.id });
    }
    return channel;
  }

  /** Ends every channel, and the stream, which makes the launcher remove all its machines. */
  fail(reason: Error): void {
    if (this.#failure) return;
    this.#failure = reason;
    this.#greeter?.reject(reason);
    for (const channel of this.#channels.values()) channel.end(reason);
    this.output.end();
  }

  /** Frames written in one turn of the event loop share a system call. */
  readonly #write = (frame: Frame): void => {
    if (this.#unsent.push(frame) > 1) return;
    setImmediate(() => {
      const frames = this.#unsent.splice(0);
      if (!this.#failure) this.output.write(encodeFrames(frames));
    });
  };

  #read(chunk: Buffer): void {
    this.#heardAt = performance.now();
    this.#unread = this.#unread.length === 0 ? chunk : Buffer.concat([this.#unread, chunk]);
    try {
      while (this.#greeter ? this.#takeGreeting() : this.#takeFrame());
    } catch (error) {
      this.fail(new HostFailure(`the launcher's stream is corrupt: ${error}`));
    }
  }

  /** Takes a header whose last word is the size of what follows, and that too. */
  #take(headerBytes: number): Buffer | undefined {
    if (this.#unread.length < headerBytes) return undefined;
    const size = headerBytes + this.#unread.readUInt32LE(headerBytes - 4);
    if (this.#unread.length < size) return undefined;
    const taken = this.#unread.subarray(0, size);
    this.#unread = this.#unread.subarray(size);
    return taken;
  }

  #takeGreeting(): boolean {
    const greeting = this.#take(4);
    if (!greeting) return false;
    this.#greeter?.resolve(new Message(greeting.subarray(4)));
    this.#greeter = undefined;
    return true;
  }

  #takeFrame(): boolean {
    const frame = this.#take(HEADER_BYTES);
    if (!frame) return false;
    const type = frame.readUInt32LE(0);
    const channel = this.#channels.get(frame.readUInt32LE(4));
    if (type === FrameType.data) channel?.takeData(frame.subarray(HEADER_BYTES));
    else if (type === FrameType.credit) channel?.takeCredit(frame.readUInt32LE(8));
    else if (type === FrameType.close) channel?.takeClose();
    else throw new Error(`frame of type ${type}`);
    return true;
  }
}
