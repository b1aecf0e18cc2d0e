import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import WebSocket from "ws";
import type { Gym, GymOptions } from "../../src/episode/gym.ts";
import { WireError } from "../../src/protocol/errors.ts";
import { ReplyFrame } from "../../src/protocol/frames.ts";
import { RpcResponse } from "../../src/protocol/mcp.ts";
import { State } from "../../src/protocol/state.ts";
import { StepResult } from "../../src/protocol/step.ts";
import { type Server, type ServerOptions, startServer } from "../../src/server/server.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { openGym } from "./gym.ts";

export const INCIDENT = { task: "ssh-strictmodes", seed: 7 };

/** The commands that repair INCIDENT. */
export const REPAIR: readonly string[] = TASKS.get(INCIDENT.task).incident(INCIDENT.seed).solutions[0]?.commands ?? [];

export interface TestServer extends Server {
  /** What the server has logged. */
  readonly log: string[];
}

/** Opens a gym for the enclosing suite. The function returned starts a server on it, for the length of one test. */
export function useGym(options?: GymOptions): (options?: Partial<ServerOptions>) => Promise<TestServer> {
  let gym: Gym;
  beforeAll(async () => {
    gym = await openGym(options);
  });
  afterAll(() => gym?.close());
  return async (options) => {
    const log: string[] = [];
    const server = await startServer({ gym, port: 0, log: (line) => log.push(line), ...options });
    onTestFinished(() => server.close());
    return { ...server, log };
  };
}

/** A bare WebSocket client, which shows every frame exactly as the server sent it. */
export class Peer {
  /** Resolves with the close code. */
  readonly closed: Promise<number>;
  readonly unread: unknown[] = [];
  #wake = () => {};

  private constructor(readonly socket: WebSocket) {
    this.closed = new Promise((resolve) => socket.once("close", resolve));
    socket.on("message", (text) => this.unread.push(JSON.parse(text.toString())));
    for (const event of ["message", "close", "error"]) socket.on(event, () => this.#wake());
  }

  static async connect({ url }: { url: string }, path = "/ws", options?: WebSocket.ClientOptions): Promise<Peer> {
    const peer = new Peer(new WebSocket(url.replace("http", "ws") + path, options));
    onTestFinished(() => peer.socket.terminate());
    await once(peer.socket, "open");
    return peer;
  }

  /** A peer whose episode of INCIDENT is under way. */
  static async playing(server: { url: string }, options: object = {}): Promise<Peer> {
    const peer = await Peer.connect(server);
    await peer.reset(options);
    return peer;
  }

  send(frame: unknown): void {
    this.socket.send(JSON.stringify(frame));
  }

  async next(): Promise<unknown> {
    while (this.unread.length === 0) {
      if (this.socket.readyState === WebSocket.CLOSED) throw new Error(`The socket closed with ${await this.closed}.`);
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    return this.unread.shift();
  }

  /** The next frame's data, which must be of this type. */
  async read(type: ReplyFrame["type"]): Promise<unknown> {
    const frame = ReplyFrame.parse(await this.next());
    if (frame.type !== type) throw new Error(`Expected a frame of type ${type}: ${JSON.stringify(frame)}`);
    return frame.data;
  }

  ask(type: string, data: unknown, replyType: ReplyFrame["type"]): Promise<unknown> {
    this.send({ type, data });
    return this.read(replyType);
  }

  async reset(options: object = {}): Promise<StepResult> {
    return StepResult.parse(await this.ask("reset", { ...INCIDENT, ...options }, "observation"));
  }

  async step(command: string): Promise<StepResult> {
    return StepResult.parse(await this.ask("step", { command }, "observation"));
  }

  async stdout(command: string): Promise<string> {
    return (await this.step(command)).observation.stdout;
  }

  async state(): Promise<State> {
    return State.parse(await this.ask("state", undefined, "state"));
  }

  async refusal(type: string, data?: unknown): Promise<WireError> {
    return WireError.parse(await this.ask(type, data, "error"));
  }
}

export interface HttpReply {
  readonly status: number;
  readonly headers: Headers;
  readonly json: unknown;
}

/** A bare HTTP client, for the default episode or a private one. */
export class Http {
  constructor(
    private readonly server: { url: string },
    private readonly sessionId?: string,
  ) {}

  async request(path: string, init: RequestInit = {}): Promise<HttpReply> {
    const headers = new Headers(init.headers);
    if (this.sessionId !== undefined) headers.set("X-Session-Id", this.sessionId);
    const response = await fetch(this.server.url + path, { ...init, headers });
    return { status: response.status, headers: response.headers, json: await response.json() };
  }

  post(path: string, body: unknown = {}): Promise<HttpReply> {
    const headers = { "content-type": "application/json" };
    return this.request(path, { method: "POST", headers, body: JSON.stringify(body) });
  }

  reset(options: object = {}): Promise<StepResult> {
    return this.#result("/reset", { ...INCIDENT, ...options });
  }

  step(command: string, envelope: object = {}): Promise<StepResult> {
    return this.#result("/step", { action: { command }, ...envelope });
  }

  async stdout(command: string, envelope: object = {}): Promise<string> {
    return (await this.step(command, envelope)).observation.stdout;
  }

  async state(): Promise<State> {
    return State.parse((await this.request("/state")).json);
  }

  async rpc(method: string, params?: object): Promise<RpcResponse> {
    return RpcResponse.parse((await this.post("/mcp", rpcRequest(method, params))).json);
  }

  async #result(path: string, body: object): Promise<StepResult> {
    const { status, json } = await this.post(path, body);
    if (status !== 200) throw new Error(`${path} answered ${status}: ${JSON.stringify(json)}`);
    return StepResult.parse(json);
  }
}

export function rpcRequest(method: string, params?: object): object {
  return { jsonrpc: "2.0", id: 1, method, params };
}

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** The built `rootgym serve`, in a process of its own that ends with the test. */
export class ServeProcess {
  readonly child: ChildProcess;
  /** Resolves with the exit status, or the signal's name. */
  readonly exited: Promise<number | string>;
  stdout = "";
  stderr = "";

  constructor(flags: string[], env: NodeJS.ProcessEnv = {}, cli = CLI) {
    const child = spawn(process.execPath, [cli, "serve", "--port", "0", ...flags], { env: { ...process.env, ...env } });
    this.child = child;
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
    }
    this.exited = once(child, "close").then(([status, signal]) => status ?? signal);
    onTestFinished(async () => {
      child.kill("SIGTERM");
      await this.exited;
    });
  }

  /** Waits for the start-up line. */
  listening(): Promise<{ url: string }> {
    return new Promise((resolve, reject) => {
      const look = () => {
        const url = /http:\/\/\S+(?=\s)/.exec(this.stdout)?.[0];
        if (url) resolve({ url });
      };
      look();
      this.child.stdout?.on("data", look);
      void this.exited.then((status) => reject(new Error(`serve ended with ${status}: ${this.stderr}`)));
    });
  }
}
