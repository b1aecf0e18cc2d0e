// MCP's streamable HTTP, on the same /mcp as OpenEnv's dialect.
import type { IncomingHttpHeaders } from "node:http";
import { createMcpHandler } from "@modelcontextprotocol/server";
import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { GymError, invalid } from "../../protocol/errors.ts";
import { ResetRequest } from "../../protocol/reset.ts";
import type { Client } from "../client.ts";
import type { Context } from "../context.ts";
import { parseJson } from "../failures.ts";
import type { Session } from "../sessions/session.ts";
import { chosenSessionId, defaultSessionId } from "../sessions/session-ids.ts";
import { toolServer } from "./tool-server.ts";

const SESSION_HEADER = "mcp-session-id";
/** From this revision on, the protocol has no sessions of its own. */
const SESSIONLESS_REVISION = "2026-07-28";
const STREAMS: readonly string[] = ["subscriptions/listen", "events/stream"];

const Message = z.object({ method: z.string().optional() });
const Query = z.record(z.string(), z.unknown());

/** The standard obliges a client to accept a stream, and OpenEnv's client does not ask for one. */
export const speaksStandardMcp = ({ accept = "" }: IncomingHttpHeaders): boolean =>
  accept.includes("text/event-stream");

export async function serveStandardMcp(
  request: FastifyRequest<{ Body: string | undefined }>,
  reply: FastifyReply,
  client: Client,
  context: Context,
): Promise<FastifyReply> {
  const json = parseJson(request.body ?? "");
  const message = Message.safeParse(json).data;
  if (!message) throw new GymError("SESSION_ERROR", "Send one JSON-RPC message at a time.");
  const { method = "" } = message;
  if (STREAMS.includes(method)) throw new GymError("SESSION_ERROR", "This server has no notifications to stream.");

  const { session_id, ...options } = Query.parse({ ...(request.query as object) });
  const chosen = request.headers["x-session-id"] ?? session_id;
  const id = chosen === undefined ? undefined : chosenSessionId(chosen, context.isPublic);
  const issued = request.headers[SESSION_HEADER];
  let session: Session;
  if (issued !== undefined) session = existing(chosenSessionId(issued, context.isPublic), context);
  else if (!isGreeting(method, request.headers)) session = existing(id ?? defaultSessionId(client), context);
  else {
    const isOwn = id === undefined && method === "initialize";
    session = await greeted(isOwn ? undefined : (id ?? defaultSessionId(client)), options, client, context);
    if (isOwn) reply.header(SESSION_HEADER, session.id);
  }

  const handler = createMcpHandler(() =>
    toolServer(session.opening, (action) => session.stepForTool(action, "tools/call")),
  );
  const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const response = await handler.fetch(new Request("http://rootgym/mcp", { method: "POST", headers }), {
    parsedBody: json,
  });
  // Each answer is one message, so nothing is lost by sending it whole.
  const body = await response.text();
  return reply.code(response.status).headers(Object.fromEntries(response.headers)).send(body);
}

export async function endStandardMcp(
  { headers }: FastifyRequest,
  reply: FastifyReply,
  context: Context,
): Promise<FastifyReply> {
  if (headers[SESSION_HEADER] === undefined) throw invalid("Mcp-Session-Id", "is required");
  await existing(chosenSessionId(headers[SESSION_HEADER], context.isPublic), context).close();
  return reply.code(204).send();
}

/** A client without sessions need not discover, and may begin by asking for the tools. */
function isGreeting(method: string, headers: IncomingHttpHeaders): boolean {
  const isSessionless = String(headers["mcp-protocol-version"] ?? "") >= SESSIONLESS_REVISION;
  return method === "initialize" || method === "server/discover" || (isSessionless && method === "tools/list");
}

/** Only a greeting starts an episode. A tool call that did so could carry on, unawares, on a fresh machine. */
function existing(id: string, { sessions }: Context): Session {
  const session = sessions.find(id);
  if (session) return session;
  throw new GymError(
    "NOT_FOUND",
    "There is no such session. It was closed, forgotten or never made. One starts with initialize or, from the " +
      `revision ${SESSIONLESS_REVISION} on, with server/discover or tools/list.`,
  );
}

/** A session that exists is the trainer's, and is left as it is. A new one starts an episode with the URL's options. */
async function greeted(
  id: string | undefined,
  options: object,
  client: Client,
  { sessions }: Context,
): Promise<Session> {
  const known = id === undefined ? undefined : sessions.find(id);
  if (known) return known;
  const request = resetRequestIn(options);
  const session = sessions.open(client, id);
  try {
    await session.reset(request);
  } catch (error) {
    await session.close();
    throw error;
  }
  return session;
}

/** A query holds only text, and unlike a dataset row it has no reason to hold other keys. */
function resetRequestIn(query: object): object {
  const entries = Object.entries(query).map(([key, text]: [string, unknown]) => {
    const field = new Map<string, z.ZodType>(Object.entries(ResetRequest.shape)).get(key);
    if (!field) throw invalid(key.slice(0, 100), "is not an option of a reset");
    if (key === "stages" && typeof text === "string") return [key, text.split(",")];
    const isLiteral = typeof text === "string" && /^(0|[1-9]\d*|true|false)$/.test(text);
    return [key, isLiteral && !field.safeParse(text).success ? JSON.parse(text) : text];
  });
  return Object.fromEntries(entries);
}
