import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { CLOSE_NORMAL, CLOSE_TAKEN_OVER } from "../../protocol/close-codes.ts";
import type { PlayEvent, ScreenSize } from "../../protocol/console.ts";
import { MOST_UNSENT_BYTES } from "../limits.ts";
import { MOST_OUTPUT_BYTES_PER_S, MOST_UNDRAWN_BYTES } from "./limits.ts";
import { type Piece, Screen } from "./screen.ts";

/** Shorter waits are saved up, since a timer cannot keep them. */
const LEAST_WAIT_MS = 20;

/** Whichever page shows an episode now, and the screen that the next one will find. */
export class Display {
  #socket: WebSocket | undefined;
  #screen: Screen | undefined;
  #undrawn = 0;
  #onRoom = (): void => {};

  isOn(socket: WebSocket): boolean {
    return socket === this.#socket;
  }

  attach(socket: WebSocket): void {
    this.#socket?.close(CLOSE_TAKEN_OVER);
    this.#socket = socket;
    this.redraw();
  }

  hangUp(): void {
    this.#socket?.close(CLOSE_NORMAL);
  }

  /** Starts a new screen or, with no size, has none. */
  clear(size?: ScreenSize): void {
    this.#screen = size && new Screen(size);
    this.redraw();
  }

  /** The page has resized itself already. */
  resized(size: ScreenSize): void {
    this.#screen?.add(size);
  }

  tell(event: PlayEvent): void {
    this.#send(JSON.stringify(event));
  }

  print(output: Buffer): void {
    this.#screen?.add(output);
    this.#show(output);
  }

  drawn(bytes: number): void {
    this.#undrawn = Math.max(0, this.#undrawn - bytes);
    this.#onRoom();
  }

  /** Prints a stream no faster than the page draws it. With no page, a flood stops where a page would have fallen behind. */
  async follow(output: Readable): Promise<void> {
    let due = 0;
    output.once("close", () => this.#onRoom());
    for await (const bytes of output as AsyncIterable<Buffer>) {
      this.print(bytes);
      due = Math.max(due, performance.now()) + (1000 * bytes.length) / MOST_OUTPUT_BYTES_PER_S;
      if (due - performance.now() > LEAST_WAIT_MS) await sleep(due - performance.now());
      while (this.#undrawn > MOST_UNDRAWN_BYTES && !output.destroyed) {
        await new Promise<void>((wake) => {
          this.#onRoom = wake;
        });
      }
    }
  }

  /** Sends the whole screen. */
  redraw(): void {
    this.#undrawn = 0;
    this.tell({ type: "blank" });
    for (const piece of this.#screen?.replay() ?? []) this.#show(piece);
    this.tell({ type: "live" });
    this.#onRoom();
  }

  #show(piece: Piece): void {
    if (!Buffer.isBuffer(piece)) this.tell({ type: "size", size: piece });
    else {
      this.#undrawn += piece.length;
      this.#send(piece);
    }
  }

  #send(frame: string | Buffer): void {
    const socket = this.#socket;
    if (!socket || socket.readyState !== socket.OPEN) return;
    // A page never gets this far ahead. A peer that acknowledges what it has not read does.
    if (socket.bufferedAmount > MOST_UNSENT_BYTES) socket.terminate();
    else socket.send(frame);
  }
}
