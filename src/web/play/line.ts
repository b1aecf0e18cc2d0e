import { CLOSE_NORMAL, CLOSE_TAKEN_OVER } from "../../protocol/close-codes.ts";
import type { PlayEvent, PlayRequest } from "../../protocol/console.ts";
import { Remembered } from "../memory.ts";
import { openSocket } from "../server.ts";

export type LineState = "closed" | "connecting" | "open" | "lost" | "taken";

export interface Listener {
  heard(event: PlayEvent | Uint8Array): void;
  changed(state: LineState): void;
}

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 8000;
/** Well within any server's limit on a frame. */
const MOST_KEYS_IN_A_FRAME = 1 << 20;

/** The socket to this tab's machine. It comes back by itself after a break. */
export class Line {
  state: LineState = "closed";
  /** Whoever knows it has the shell, so it is kept out of the address. */
  readonly #session = new Remembered("sessionStorage", "rootgym-session");
  #socket: WebSocket | undefined;
  #retryMs = FIRST_RETRY_MS;
  #retry: number | undefined;

  constructor(private readonly listener: Listener) {
    addEventListener("online", () => this.state === "lost" && this.open());
  }

  get hasSession(): boolean {
    return this.#session.value !== undefined;
  }

  open(): void {
    this.#drop();
    this.#session.value ??= Array.from(crypto.getRandomValues(new Uint32Array(6)), (n) => n.toString(36)).join("-");
    const socket = openSocket(`web/play?session_id=${this.#session.value}`);
    this.#socket = socket;
    if (this.state !== "lost") this.#become("connecting");
    socket.onopen = () => {
      this.#retryMs = FIRST_RETRY_MS;
      this.#become("open");
    };
    socket.onmessage = ({ data }) =>
      this.listener.heard(typeof data === "string" ? JSON.parse(data) : new Uint8Array(data));
    socket.onclose = ({ code }) => {
      if (code === CLOSE_TAKEN_OVER || code === CLOSE_NORMAL)
        return this.#become(code === CLOSE_NORMAL ? "closed" : "taken");
      this.#retry = window.setTimeout(() => this.open(), this.#retryMs);
      this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
      this.#become("lost");
    };
  }

  /** Frees the machine, if the server can be told. */
  leave(): void {
    this.send({ type: "leave" });
    this.#drop();
    this.#session.value = undefined;
    this.state = "closed";
  }

  send(request: PlayRequest): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(request));
  }

  /** False if they are too many. */
  type(keys: Uint8Array<ArrayBuffer>): boolean {
    if (keys.length > MOST_KEYS_IN_A_FRAME) return false;
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(keys);
    return true;
  }

  #drop(): void {
    clearTimeout(this.#retry);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = undefined;
  }

  #become(state: LineState): void {
    this.state = state;
    this.listener.changed(state);
  }
}
