// The console's two sockets, without a browser.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import WebSocket from "ws";
import type { PlayEvent, PlayRequest, ReplayReplies, Standing } from "../../src/protocol/console.ts";
import type { WireError } from "../../src/protocol/errors.ts";
import { INCIDENT, Peer } from "../support/server.ts";

export const EVENTUALLY = { timeout: 100_000, interval: 20 };
export const SIZE = { rows: 24, columns: 80 };

export class Player {
  readonly socket: WebSocket;
  readonly closed: Promise<number>;
  readonly errors: WireError[] = [];
  /** Every text frame. */
  readonly events: PlayEvent[] = [];
  standing: Standing | undefined;
  screen = "";
  /** Whether it acknowledges output. */
  isDrawing = true;

  private constructor(
    url: string,
    readonly id: string,
    host?: string,
  ) {
    this.socket = new WebSocket(`${url.replace("http", "ws")}/web/play?session_id=${id}${host ? `&host=${host}` : ""}`);
    this.closed = new Promise((resolve) => this.socket.once("close", resolve));
    this.socket.on("message", (bytes: Buffer, isBinary) => {
      if (!isBinary) return this.#hear(JSON.parse(bytes.toString()));
      this.screen += bytes.toString("latin1");
      if (this.isDrawing) this.send({ type: "drawn", bytes: bytes.length });
    });
    onTestFinished(() => this.socket.terminate());
  }

  static async connect({ url }: { url: string }, id: string = randomUUID(), host?: string): Promise<Player> {
    const player = new Player(url, id, host);
    await once(player.socket, "open");
    return player;
  }

  /** A player at the prompt of INCIDENT. */
  static async playing(server: { url: string }, options: object = {}): Promise<Player> {
    const player = await Player.connect(server);
    player.start(options);
    await player.sees(/root@\S+# /);
    return player;
  }

  send(request: PlayRequest): void {
    this.socket.send(JSON.stringify(request));
  }

  start(options: object = {}): void {
    this.send({ type: "start", reset: { ...INCIDENT, ...options }, size: SIZE });
  }

  type(keys: string): void {
    this.socket.send(Buffer.from(keys));
  }

  /** Waits for the pattern, and forgets all before its end. */
  async sees(pattern: RegExp): Promise<RegExpExecArray | null> {
    await expect.poll(() => this.screen, EVENTUALLY).toMatch(pattern);
    const match = pattern.exec(this.screen);
    this.screen = this.screen.slice((match?.index ?? 0) + (match?.[0].length ?? 0));
    return match;
  }

  stands(standing: object): Promise<void> {
    return expect.poll(() => this.standing, EVENTUALLY).toMatchObject(standing);
  }

  #hear(event: PlayEvent): void {
    this.events.push(event);
    if (event.type === "standing") this.standing = event.standing;
    if (event.type === "error") this.errors.push(event.error);
    if (event.type === "blank") this.screen = "";
  }
}

export async function replayer(server: { url: string }) {
  const peer = await Peer.connect(server, "/web/replay");
  return async <Type extends keyof ReplayReplies>(type: Type, data?: unknown): Promise<ReplayReplies[Type]> => {
    peer.send({ type, data });
    const reply = (await peer.next()) as { data: ReplayReplies[Type]; error?: WireError };
    if (reply.error) throw new Error(`${reply.error.code}: ${reply.error.message}`);
    return reply.data;
  };
}
