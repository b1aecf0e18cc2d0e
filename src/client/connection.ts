import { once } from "node:events";
import WebSocket from "ws";
import { z } from "zod";
import { ERROR_CODES, type ErrorCode, GymError } from "../protocol/errors.ts";
import { ReplyFrame } from "../protocol/frames.ts";
import type { Address } from "./address.ts";
import { MOST_BODY_BYTES, networkProblem, parseJson } from "./http.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 5_000;

const ErrorData = z.looseObject({ code: z.string(), message: z.string() });

/** What a request must be answered with. */
export interface Expected<Data> {
  readonly type: ReplyFrame["type"];
  readonly data: z.ZodType<Data>;
  readonly withinMs: number;
}

/**
 * One WebSocket, carrying one request at a time. Frames have no ids, so after a late, unasked or malformed one nothing
 * could pair replies with requests again: each of those ends the connection for good.
 */
export class Connection {
  readonly #socket: WebSocket;
  readonly #opened: Promise<unknown>;
  #waiting: { resolve(frame: ReplyFrame): void; reject(error: GymError): void } | undefined;
  #ended: GymError | undefined;

  constructor(address: Address) {
    const url = address.route("/ws");
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url, {
      handshakeTimeout: CONNECT_TIMEOUT_MS,
      maxPayload: MOST_BODY_BYTES,
      perMessageDeflate: false,
    });
    this.#socket = socket;
    this.#opened = new Promise((resolve) => socket.once("open", resolve));

    let failure = (why: string) => new GymError("FACTORY_ERROR", `Cannot connect to ${address}: ${why}`);
    socket.on("open", () => {
      failure = lost;
    });
    socket.on("unexpected-response", (_, { statusCode }) => this.end(refusedUpgrade(address, statusCode ?? 0)));
    socket.on("error", (error) => this.end(failure(networkProblem(error))));
    socket.on("close", (code, reason) => this.end(failure(`the connection closed (${`${code} ${reason}`.trim()})`)));
    socket.on("message", (text) => this.#receive(text.toString()));
  }

  get alive(): boolean {
    return this.#ended === undefined;
  }

  async request<Data>(message: object, expected: Expected<Data>): Promise<Data> {
    const frame = await this.#exchange(JSON.stringify(message), expected.withinMs);
    if (frame.type === "error") throw this.#errorIn(frame);
    if (frame.type !== expected.type) throw this.end(lost(`the server's reply was not of type ${expected.type}`));
    const { data, error } = expected.data.safeParse(frame.data);
    if (!error) return data;
    const problems = error.issues.slice(0, 3).map(({ path, message }) => `${path.join(".") || "data"}: ${message}`);
    throw this.end(lost(`the server's ${expected.type} is malformed (${problems.join("; ")})`));
  }

  /** Cuts the socket. The first reason given is what the request under way and every later one fail with. */
  end(reason: GymError): GymError {
    this.#socket.terminate();
    return this.#refuseRequests(reason);
  }

  /** Asks the server to free the machine, and waits for it to hang up. */
  async close(reason: GymError): Promise<void> {
    // A close frame would queue behind a running command, which a cut socket stops at once.
    if (this.#socket.readyState === WebSocket.OPEN && !this.#waiting) {
      this.#refuseRequests(reason);
      this.#socket.send(JSON.stringify({ type: "close" }));
      await once(this.#socket, "close", { signal: AbortSignal.timeout(CLOSE_TIMEOUT_MS) }).catch(() => {});
    }
    this.end(reason);
  }

  async #exchange(text: string, withinMs: number): Promise<ReplyFrame> {
    if (this.#ended) throw this.#ended;
    const timer = setTimeout(() => this.end(lost(`the server did not reply within ${withinMs / 1000} s`)), withinMs);
    try {
      return await new Promise<ReplyFrame>((resolve, reject) => {
        this.#waiting = { resolve, reject };
        void this.#opened.then(() => this.#socket.send(text));
      });
    } finally {
      clearTimeout(timer);
    }
  }

  #receive(text: string): void {
    const frame = ReplyFrame.safeParse(parseJson(text)).data;
    const waiting = this.#waiting;
    if (!frame) {
      this.end(lost("the server sent something that is not a frame of the protocol"));
    } else if (!waiting) {
      this.end(lost(frame.type === "error" ? this.#errorIn(frame).message : "the server sent a frame unasked"));
    } else {
      this.#waiting = undefined;
      waiting.resolve(frame);
    }
  }

  #errorIn(frame: ReplyFrame): GymError {
    const data = ErrorData.safeParse(frame.data).data;
    if (!data) return this.end(lost("the server sent a malformed error"));
    const { code, message, retryable: _, ...extra } = data;
    if (Object.hasOwn(ERROR_CODES, code)) return new GymError(code as ErrorCode, message, extra);
    return new GymError("SESSION_ERROR", `${code}: ${message}`, extra);
  }

  #refuseRequests(reason: GymError): GymError {
    this.#ended ??= reason;
    this.#waiting?.reject(this.#ended);
    this.#waiting = undefined;
    return this.#ended;
  }
}

export function lost(why: string): GymError {
  return new GymError("EPISODE_LOST", `The episode was lost, and has no score: ${why}`);
}

function refusedUpgrade(address: Address, status: number): GymError {
  const refusal = address.refusal(status);
  if (refusal) return refusal;
  const code = status >= 500 || status === 429 ? "FACTORY_ERROR" : "SESSION_ERROR";
  return new GymError(code, `${address} answered HTTP ${status} instead of opening a WebSocket on /ws`);
}
