import { type ErrorCode, GymError, invalid, messageOf, parse } from "../../protocol/errors.ts";
import { CallParams, RPC_CODES, RpcId, RpcRequest, type RpcResponse, SessionParams } from "../../protocol/mcp.ts";
import type { Observation } from "../../protocol/step.ts";
import type { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { asGymError } from "../failures.ts";
import type { Session } from "../sessions/session.ts";
import { actionFor, toolResult, toolsOf } from "../sessions/tools.ts";

/** Whose episode a request without `session_id` acts on: the socket's, or the one that HTTP's headers select. */
export type Caller =
  { readonly socketSession: Session } | { readonly client: Client; readonly httpSession: () => Session };

type Method = (params: Record<string, unknown>, caller: Caller, context: Context) => Promise<unknown>;

const METHODS = new Map<string, Method>([
  ["openenv/session/create", createSession],
  ["openenv/session/close", closeSession],
  ["tools/list", listTools],
  ["tools/call", callTool],
]);

const RPC_CODE_OF: Partial<Record<ErrorCode, number>> = {
  INVALID_JSON: RPC_CODES.parseError,
  SESSION_ERROR: RPC_CODES.invalidRequest,
  TOO_LARGE: RPC_CODES.invalidRequest,
  UNKNOWN_TYPE: RPC_CODES.methodNotFound,
  VALIDATION_ERROR: RPC_CODES.invalidParams,
  CAPACITY_REACHED: RPC_CODES.atCapacity,
};

/** JSON-RPC in OpenEnv's dialect of MCP, on any transport. Never rejects. */
export async function answerRpc(json: unknown, caller: Caller, context: Context): Promise<RpcResponse> {
  try {
    const { method, params, id = null } = parseRequest(json);
    const run = METHODS.get(method);
    if (!run) {
      const known = [...METHODS.keys()].join(", ");
      throw new GymError("UNKNOWN_TYPE", `method: expected one of ${known}, not ${JSON.stringify(method)}`);
    }
    return { jsonrpc: "2.0", id, result: await run(params ?? {}, caller, context) };
  } catch (error) {
    return rpcFailure(idOf(json), error, context);
  }
}

export function rpcFailure(id: RpcId, error: unknown, { log }: Context): RpcResponse {
  const { message, ...data } = asGymError(error, log).toWire();
  return { jsonrpc: "2.0", id, error: { code: RPC_CODE_OF[data.code] ?? RPC_CODES.internalError, message, data } };
}

function parseRequest(json: unknown): RpcRequest {
  if (Array.isArray(json)) throw new GymError("INVALID_JSON", "Batches are not supported: send one request at a time.");
  try {
    return parse(RpcRequest, json, "request");
  } catch (error) {
    throw new GymError("SESSION_ERROR", `Not a JSON-RPC 2.0 request. ${messageOf(error)}`);
  }
}

function idOf(json: unknown): RpcId {
  return typeof json === "object" && json !== null && "id" in json ? (RpcId.safeParse(json.id).data ?? null) : null;
}

function namedSession(params: unknown, { sessions }: Context): Session | undefined {
  const { session_id } = parse(SessionParams, params, "params");
  return session_id ? sessions.get(session_id) : undefined;
}

async function createSession(_params: unknown, caller: Caller, { sessions }: Context): Promise<unknown> {
  if ("socketSession" in caller) return { session_id: caller.socketSession.id };
  const session = sessions.open(caller.client).startOnFirstTool();
  try {
    await session.reserve();
  } catch (error) {
    await session.close();
    throw error;
  }
  return { session_id: session.id };
}

async function closeSession(params: unknown, caller: Caller, context: Context): Promise<unknown> {
  const session = namedSession(params, context);
  if (!session) throw invalid("session_id", "is required");
  if ("socketSession" in caller && caller.socketSession === session) {
    throw new GymError("SESSION_ERROR", "A socket cannot close its own session. Close the socket.");
  }
  await session.close();
  return { session_id: session.id, closed: true };
}

/** Tools may be listed before there is an episode, and a bad call is refused before the lack of one is. */
function openingOf(params: unknown, caller: Caller, context: Context): Observation | undefined {
  const named = namedSession(params, context);
  try {
    return (named ?? ownSession(caller)).opening;
  } catch (error) {
    if (error instanceof GymError) return undefined;
    throw error;
  }
}

const ownSession = (caller: Caller): Session =>
  "socketSession" in caller ? caller.socketSession : caller.httpSession();

async function listTools(params: unknown, caller: Caller, context: Context): Promise<unknown> {
  return { tools: toolsOf(openingOf(params, caller, context)) };
}

async function callTool(params: unknown, caller: Caller, context: Context): Promise<unknown> {
  const call = parse(CallParams, params, "params");
  const action = actionFor(call.name, call.arguments, openingOf(params, caller, context));
  const session = namedSession(params, context) ?? ownSession(caller);
  return toolResult(await session.stepForTool(action, "tools/call"));
}
