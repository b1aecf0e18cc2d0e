import { Duplex } from "node:stream";
import type { Channel } from "./launcher/stream/channel.ts";

export interface TerminalSize {
  readonly rows: number;
  readonly columns: number;
}

type Callback = (error?: Error | null) => void;

/** A socket or a terminal in a machine, as a stream. Each direction waits for its reader. */
export class Tunnel extends Duplex {
  /** Of a terminal's program, once the stream has ended. */
  exitCode: number | undefined;
  #lastSize: TerminalSize | undefined;

  constructor(private readonly channel: Channel) {
    super({ allowHalfOpen: false });
  }

  /** Of the sizes that wait behind input which the machine does not read, only the last is kept. */
  resize(size: TerminalSize): void {
    const isWaiting = this.#lastSize !== undefined;
    this.#lastSize = size;
    if (isWaiting) return;
    this.channel.send(["resize", size.rows, size.columns]);
    void this.channel.flushed().then(() => {
      const last = this.#lastSize;
      this.#lastSize = undefined;
      if (last && last !== size) this.resize(last);
    });
  }

  override _read(): void {
    this.channel.receive().then(
      (message) => {
        if (message.verb === "exited") this.exitCode = message.number();
        this.push(message.verb === "data" ? message.bytes() : null);
      },
      (error: Error) => this.destroy(error),
    );
  }

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: Callback): void {
    this.channel.send(["data", chunk]);
    void this.channel.flushed().then(() => done());
  }

  override _final(done: Callback): void {
    this.channel.send(["end"]);
    done();
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.channel.close();
    done(error);
  }
}
