import { CLOSE_NORMAL, CLOSE_TAKEN_OVER } from "../../protocol/close-codes.ts";
import type { PlayEvent, PlayRequest } from "../../protocol/console.ts";
import { openSocket } from "../server.ts";
import type { TabSession } from "./sessions.ts";

export type LineState = "closed" | "connecting" | "open" | "lost" | "taken";

export interface Listener {
  heard(event: PlayEvent | Uint8Array): void;
  changed(state: LineState): void;
}

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 8000;
/** A browser does not notice a network that drops all traffic. Pings are counted, since a hidden tab's timers are slow. */
const PING_MS = 3000;
const MOST_UNANSWERED_PINGS = 3;
/** Well within any server's limit on a frame. */
const MOST_KEYS_IN_A_FRAME = 1 << 20;

/** The socket to one terminal of this tab's machine. It comes back by itself after a break. */
export class Line {
  state: LineState = "closed";
  #socket: WebSocket | undefined;
  #retryMs = FIRST_RETRY_MS;
  #retry: number | undefined;
  #pinging: number | undefined;
  #unanswered = 0;

  /** With no `host`, the main terminal. */
  constructor(
    private readonly session: TabSession,
    private readonly listener: Listener,
    private readonly host?: string,
  ) {}

  open(): void {
    this.#drop();
    const query = new URLSearchParams({ session_id: this.session.ensure(), ...(this.host && { host: this.host }) });
    const socket = openSocket(`web/play?${query}`);
    [this.#socket, this.#unanswered] = [socket, 0];
    this.#pinging = window.setInterval(() => this.#ping(), PING_MS);
    if (this.state !== "lost") this.#become("connecting");
    socket.onopen = () => {
      this.#retryMs = FIRST_RETRY_MS;
      this.#become("open");
    };
    socket.onmessage = ({ data }) => {
      this.#unanswered = 0;
      this.listener.heard(typeof data === "string" ? JSON.parse(data) : new Uint8Array(data));
    };
    socket.onclose = ({ code }) => {
      if (code !== CLOSE_TAKEN_OVER && code !== CLOSE_NORMAL) return this.#lose();
      this.#drop();
      this.#become(code === CLOSE_NORMAL ? "closed" : "taken");
    };
  }

  /** The machine stays. */
  close(): void {
    this.#drop();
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

  #ping(): void {
    if (this.#unanswered++ < MOST_UNANSWERED_PINGS) this.send({ type: "ping" });
    else this.#lose();
  }

  #lose(): void {
    this.#drop();
    this.#retry = window.setTimeout(() => this.open(), this.#retryMs);
    this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
    this.#become("lost");
  }

  #drop(): void {
    clearTimeout(this.#retry);
    clearInterval(this.#pinging);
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
