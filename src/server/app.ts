import type { Readable } from "node:stream";
import websocket from "@fastify/websocket";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { GymError, invalid, messageOf } from "../protocol/errors.ts";
import type { Gate } from "./access/gate.ts";
import { addConsole } from "./console/routes.ts";
import type { Context } from "./context.ts";
import { asGymError } from "./failures.ts";
import { LEAST_TOKEN_LENGTH, REQUEST_ARRIVAL_MS } from "./limits.ts";
import { endStandardMcp, serveStandardMcp, speaksStandardMcp } from "./mcp/http.ts";
import { readBody } from "./routes/body.ts";
import { DOCS_POLICY, docsPage } from "./routes/docs-page.ts";
import { EPISODE_ROUTES } from "./routes/episodes.ts";
import { INFO_ROUTES } from "./routes/info.ts";
import { openApi } from "./routes/openapi.ts";
import type { Route } from "./routes/route.ts";
import { serveEpisodeSocket, serveMcpSocket } from "./routes/sockets.ts";
import { SPLIT_ROUTES } from "./routes/splits.ts";

const ROUTES = [...EPISODE_ROUTES, ...INFO_ROUTES, ...SPLIT_ROUTES];

/** Puts the routes and sockets on Fastify. Upgrades pass through its hooks like any other request. */
export async function buildApp(context: Context, gate: Gate): Promise<FastifyInstance> {
  const app = Fastify({
    // OpenEnv matches an environment's name in a path whatever its case.
    routerOptions: { caseSensitive: false },
    requestTimeout: REQUEST_ARRIVAL_MS,
    // A stopping server's refusals come from its sessions, in our own shape.
    return503OnClosing: false,
    rewriteUrl: ({ url = "/" }) => gate.routedUrl(url),
    frameworkErrors: (_error, request, reply) => refuseUrl(request, reply),
  });
  app.server.on("connection", (connection) => gate.accept(connection));
  await app.register(websocket, {
    // Compression would cost more than a step does. Channel answers pings, unless the peer has stopped reading.
    options: { maxPayload: context.maxMessageBytes, perMessageDeflate: false, autoPong: false },
    // `ws` has begun to close with the code that names the fault, which terminating would cut off.
    errorHandler: (_error, socket) => socket.close(),
  });
  app.addHook("onRequest", async (request, reply) => gate.admit(request, reply));

  // Every body is read as JSON whatever its label, because `curl -d` labels it as a form.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request: FastifyRequest, body: Readable) => readBody(body, context.maxMessageBytes));
  app.setErrorHandler((error, _request, reply) => sendError(reply, explain(error, context)));
  app.setNotFoundHandler(refuseRoute);

  for (const route of ROUTES) addRoute(app, route, context, gate);
  app.delete("/mcp", (request, reply) => endStandardMcp(request, reply, context));
  addDocs(app, context);
  addSockets(app, context, gate);
  addConsole(app, context, gate);
  return app;
}

function addRoute(app: FastifyInstance, route: Route, context: Context, gate: Gate): void {
  const { method, path, mediaType = "application/json; charset=utf-8", handle, answerFailure } = route;
  const isStandardMcp = ({ headers }: FastifyRequest): boolean => path === "/mcp" && speaksStandardMcp(headers);
  app.route<{ Body: string | undefined }>({
    method,
    url: path,
    handler: async (request, reply) => {
      // One URL gives each client its own answer, which a proxy must not hand to the next.
      reply.header("cache-control", "no-store");
      if (isStandardMcp(request)) return serveStandardMcp(request, reply, gate.clientOf(request), context);
      const { headers, body = "" } = request;
      const answer = await handle({ client: () => gate.clientOf(request), headers, body }, context);
      return reply.type(mediaType).send(answer);
    },
    errorHandler: (cause, request, reply) => {
      const error = explain(cause, context);
      // A request that never got in has not begun to speak the route's protocol.
      if (!answerFailure || !gate.hasAdmitted(request) || isStandardMcp(request)) return sendError(reply, error);
      return reply.code(200).send(answerFailure(error, context));
    },
  });
}

function addDocs(app: FastifyInstance, { gym }: Context): void {
  const description = openApi(ROUTES);
  const page = docsPage(ROUTES, gym.tasks);
  app.get("/openapi.json", async () => description);
  app.get("/docs", (_request, reply) =>
    reply.type("text/html; charset=utf-8").header("content-security-policy", DOCS_POLICY).send(page),
  );
}

function addSockets(app: FastifyInstance, context: Context, gate: Gate): void {
  app.route({
    method: "GET",
    url: "/ws",
    wsHandler: (socket, request) => serveEpisodeSocket(socket, request.query, gate.clientOf(request), context),
    handler: (_request, reply) =>
      sendError(reply, new GymError("SESSION_ERROR", "/ws is a WebSocket, and this request asked for no upgrade.")),
  });
  app.route({
    method: "GET",
    url: "/mcp",
    wsHandler: (socket, request) => serveMcpSocket(socket, gate.clientOf(request), context),
    handler: refuseRoute,
  });
}

function refuseRoute({ method, url }: FastifyRequest, reply: FastifyReply): FastifyReply {
  const [path = ""] = url.split("?");
  const allowed = ROUTES.find((route) => route.path === path)?.method;
  // A longer path may hold a misplaced token.
  const quoted = path.length <= LEAST_TOKEN_LENGTH ? path : "at this path";
  if (!allowed) return sendError(reply, new GymError("NOT_FOUND", `There is no ${method} ${quoted}. See /docs.`));
  reply.header("allow", allowed);
  return sendError(reply, new GymError("METHOD_NOT_ALLOWED", `${path} takes ${allowed}, not ${method}.`));
}

/** Fastify's own message quotes the URL. No hook runs for such a request, so nothing else would end an upgrade. */
function refuseUrl({ raw }: FastifyRequest, reply: FastifyReply): FastifyReply {
  reply.raw.once("finish", () => raw.socket.destroySoon());
  return sendError(reply.header("connection", "close"), invalid("url", "the path is malformed"));
}

/** Gives Fastify's own refusals our codes. */
function explain(error: unknown, { log }: Context): GymError {
  const status = error instanceof Error && "statusCode" in error ? Number(error.statusCode) : 500;
  return status < 500 ? invalid("request", messageOf(error)) : asGymError(error, log);
}

function sendError(reply: FastifyReply, error: GymError): FastifyReply {
  if (error.status === 503) reply.header("retry-after", "1");
  if (error.status === 401) reply.header("www-authenticate", "Bearer");
  const wire = error.toWire();
  const listed = wire.errors ?? [{ type: error.code.toLowerCase(), loc: ["body"], msg: error.message }];
  return reply.code(error.status).send({ ...wire, detail: error.status === 422 ? listed : error.message });
}
