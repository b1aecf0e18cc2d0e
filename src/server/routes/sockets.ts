import type { WebSocket } from "ws";
import { CLOSE_GOING_AWAY, CLOSE_NORMAL } from "../../protocol/close-codes.ts";
import { GymError, parse } from "../../protocol/errors.ts";
import { type ReplyFrame, RequestFrame } from "../../protocol/frames.ts";
import { SessionParams } from "../../protocol/mcp.ts";
import type { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { asGymError, parseJson } from "../failures.ts";
import { answerRpc, rpcFailure } from "../mcp/rpc.ts";
import type { Session } from "../sessions/session.ts";
import { takeStep } from "../sessions/tool-steps.ts";
import { type Answer, Channel, type Frame } from "./channel.ts";

const FRAME_TYPES: readonly unknown[] = RequestFrame.shape.type.options;
const attachedSockets = new WeakMap<Session, WebSocket>();

/** `/ws`: OpenEnv's frames, on a session that dies with the socket or, given `?session_id=`, on one that outlives it. */
export function serveEpisodeSocket(socket: WebSocket, query: unknown, client: Client, context: Context): void {
  try {
    const { session_id } = parse(SessionParams, query, "query");
    const session = session_id ? borrowSession(session_id, context) : ownSession(socket, client, context);
    attachedSockets.set(session, socket);
    converse(socket, session, (frame) => answerFrame(frame, session, context), context);
  } catch (error) {
    const { code, message } = asGymError(error, context.log);
    const refusal = code === "VALIDATION_ERROR" ? new GymError("SESSION_ERROR", message) : error;
    refuse(socket, errorFrame(refusal, context));
  }
}

/** `/mcp`: bare JSON-RPC frames, on a session that dies with the socket. */
export function serveMcpSocket(socket: WebSocket, client: Client, context: Context): void {
  try {
    const session = ownSession(socket, client, context).startOnFirstTool();
    const answer: Answer = async (frame) => {
      try {
        return await answerRpc(decode(frame), { socketSession: session }, context);
      } catch (error) {
        return rpcFailure(null, error, context);
      }
    };
    converse(socket, session, answer, context);
  } catch (error) {
    refuse(socket, rpcFailure(null, error, context));
  }
}

export function ownSession(socket: WebSocket, client: Client, { sessions }: Context): Session {
  const session = sessions.open(client);
  socket.once("close", () => void session.close());
  return session;
}

function borrowSession(id: string, { sessions }: Context): Session {
  const session = sessions.get(id);
  const attached = attachedSockets.get(session);
  if (attached && attached.readyState === attached.OPEN) {
    throw new GymError("SESSION_ERROR", `session_id: ${JSON.stringify(id)} already has a socket`);
  }
  return session;
}

export function converse(socket: WebSocket, { closed }: Session, answer: Answer, context: Context): void {
  const channel = new Channel(socket, answer, context);
  const end = () => channel.end(closeCodeOf(closed.reason));
  closed.addEventListener("abort", end);
  socket.once("close", () => closed.removeEventListener("abort", end));
}

export function closeCodeOf(reason: GymError): number {
  return reason.code === "EPISODE_LOST" ? CLOSE_GOING_AWAY : CLOSE_NORMAL;
}

export function refuse(socket: WebSocket, reply: unknown): void {
  socket.send(JSON.stringify(reply));
  socket.close(CLOSE_NORMAL);
}

async function answerFrame(frame: Frame, session: Session, context: Context): Promise<ReplyFrame | undefined> {
  try {
    const { type, data } = parseFrame(decode(frame));
    switch (type) {
      case "step":
        return { type: "observation", data: await takeStep(session, data) };
      case "reset":
        return { type: "observation", data: await session.reset(data) };
      case "state":
        return { type: "state", data: await session.state() };
      case "mcp":
        return { type: "mcp", data: await answerRpc(data, { socketSession: session }, context) };
      case "close":
        return undefined;
    }
  } catch (error) {
    return errorFrame(error, context);
  }
}

function decode({ bytes, isBinary }: Frame): unknown {
  if (isBinary) throw new GymError("SESSION_ERROR", "A frame must be text, not binary.");
  return parseJson(bytes.toString());
}

function parseFrame(json: unknown): RequestFrame {
  if (typeof json !== "object" || json === null || Array.isArray(json)) {
    throw new GymError("SESSION_ERROR", 'A frame must be a JSON object, such as {"type":"reset"}.');
  }
  const type = "type" in json ? json.type : undefined;
  if (!FRAME_TYPES.includes(type)) {
    const given = typeof type === "string" ? `, not ${JSON.stringify(type.slice(0, 100))}` : "";
    throw new GymError("UNKNOWN_TYPE", `type: expected one of ${FRAME_TYPES.join(", ")}${given}`);
  }
  return parse(RequestFrame, json, "frame");
}

function errorFrame(error: unknown, { log }: Context): ReplyFrame {
  return { type: "error", data: asGymError(error, log).toWire() };
}
