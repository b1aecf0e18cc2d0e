import { z } from "zod";
import { GymError, parse } from "../../protocol/errors.ts";
import { Closed, Repeatable, ResetBody, StepBody } from "../../protocol/http.ts";
import { RpcRequest, RpcResponse } from "../../protocol/mcp.ts";
import { NO_EPISODE, State } from "../../protocol/state.ts";
import { StepResult } from "../../protocol/step.ts";
import type { Context } from "../context.ts";
import { parseJson } from "../failures.ts";
import { answerRpc, rpcFailure } from "../mcp/rpc.ts";
import type { Session } from "../sessions/session.ts";
import { chosenSessionId, defaultSessionId, isNameable } from "../sessions/session-ids.ts";
import { isToolAction, takeStep } from "../sessions/tool-steps.ts";
import type { HttpRequest, Route } from "./route.ts";

/** The action is checked further on, where it is the same for every transport. */
const StepEnvelope = StepBody.extend({
  action: z.looseObject({}, 'Expected an object, as in {"action":{"command":"ls"}}'),
});

export const EPISODE_ROUTES: readonly Route[] = [
  {
    method: "POST",
    path: "/reset",
    summary: "Start an episode, discarding the one under way",
    inSession: true,
    body: ResetBody,
    reply: StepResult,
    handle(request, context) {
      const options = jsonBody(request);
      const { request_id } = parse(Repeatable, options, "body");
      const session = context.sessions.open(request.client(), sessionId(request, context));
      return once(session, request_id, `reset ${request.body}`, () => session.reset(options));
    },
  },
  {
    method: "POST",
    path: "/step",
    summary: "Run a command, or submit",
    inSession: true,
    body: StepBody,
    reply: StepResult,
    handle(request, context) {
      const { action, timeout_s, request_id } = parse(StepEnvelope, jsonBody(request), "body");
      if (!isToolAction(action)) action.timeout_s ??= timeout_s;
      const session = sessionInUse(request, context);
      return once(session, request_id, `step ${request.body}`, () => takeStep(session, action));
    },
  },
  {
    method: "GET",
    path: "/state",
    summary: "The episode's task, seed, options and progress",
    inSession: true,
    reply: State,
    handle: (request, context) => context.sessions.find(sessionId(request, context))?.state() ?? NO_EPISODE,
  },
  {
    method: "POST",
    path: "/close",
    summary: "Free the episode's machine without grading it",
    inSession: true,
    reply: Closed,
    async handle(request, context): Promise<Closed> {
      const session = context.sessions.find(sessionId(request, context));
      await session?.close();
      return { closed: session !== undefined };
    },
  },
  {
    method: "POST",
    path: "/mcp",
    summary: "The tools bash and submit, over JSON-RPC in OpenEnv's dialect of MCP",
    inSession: true,
    body: RpcRequest,
    reply: RpcResponse,
    handle(request, context) {
      const caller = { client: request.client(), httpSession: () => sessionInUse(request, context) };
      return answerRpc(parseJson(request.body), caller, context);
    },
    answerFailure: (error, context) => rpcFailure(null, error, context),
  },
];

function jsonBody({ body }: HttpRequest): unknown {
  return body.trim() === "" ? {} : (parseJson(body) ?? {});
}

function sessionId({ headers, client }: HttpRequest, { isPublic }: Context): string {
  const header = headers["x-session-id"];
  return header === undefined ? defaultSessionId(client()) : chosenSessionId(header, isPublic);
}

function sessionInUse(request: HttpRequest, context: Context): Session {
  const id = sessionId(request, context);
  const session = context.sessions.find(id);
  if (session) return session;
  const where = isNameable(id) ? ` for X-Session-Id ${JSON.stringify(id)}` : "";
  throw new GymError("EXECUTION_ERROR", `There is no episode under way${where}. Reset first.`);
}

function once(session: Session, id: string | null | undefined, request: string, run: () => Promise<unknown>): unknown {
  return id ? session.replays.once(id, request, run) : run();
}
