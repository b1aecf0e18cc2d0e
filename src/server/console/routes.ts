import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { ConsoleInfo } from "../../protocol/console.ts";
import { GymError, parse } from "../../protocol/errors.ts";
import type { Gate } from "../access/gate.ts";
import type { Context } from "../context.ts";
import { consoleAssets } from "./assets.ts";
import { DeskRoute } from "./desk-route.ts";
import { servePlaySocket } from "./play-socket.ts";
import { serveReplaySocket } from "./replay-socket.ts";

const WatchQuery = z.object({ episode: z.coerce.number().int().optional() });

/** No script but ours, and no way for it to turn text into markup. xterm.js writes style sheets of its own. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
];

/** The page is at /web and its files below that, so that every address in it can be relative. */
export function addConsole(app: FastifyInstance, context: Context, gate: Gate): void {
  // A Space is framed by another site. On a private server such a frame could borrow its user's clicks.
  const framing = context.isPublic ? [] : [["frame-ancestors 'self'", ...gate.allowedOrigins].join(" ")];
  const policy = [...POLICY, ...framing].join("; ");
  for (const [name, asset] of consoleAssets()) {
    app.get(name === "index.html" ? "/web" : `/web/${name}`, (request, reply) =>
      asset.send(request, reply.header("content-security-policy", policy)),
    );
  }
  app.get("/", (_request, reply) => reply.redirect("web"));
  app.get("/web/", (_request, reply) => reply.redirect("../web"));

  app.get("/web/info", (_request, reply) => uncached(reply).send(infoOf(context, gate)));
  app.get("/web/watch", (request, reply) => {
    if (gate.clientOf(request).quota) throw new GymError("UNAUTHORIZED", "On a public server, Watch needs the token.");
    return uncached(reply).send(context.watch.look(parse(WatchQuery, request.query, "query").episode));
  });
  const desk = new DeskRoute(context.gym);
  app.get("/web/desk", async (request, reply) => {
    const answer = await desk.answer(request.query, gate.clientOf(request), () => !request.socket.destroyed);
    return uncached(reply).send(answer);
  });
  app.route({
    method: "GET",
    url: "/web/play",
    wsHandler: (socket, request) => servePlaySocket(socket, request.query, gate.clientOf(request), context),
    handler: refusePlainRequest,
  });
  app.route({
    method: "GET",
    url: "/web/replay",
    wsHandler: (socket, request) => serveReplaySocket(socket, gate.clientOf(request), context),
    handler: refusePlainRequest,
  });
}

function infoOf({ gym, isPublic, oracle }: Context, gate: Gate): ConsoleInfo {
  const tasks = gym.rules.scenarios.all.map(({ info, refusal, desk }) => ({
    ...info,
    refusal,
    hasRecords: desk !== undefined,
  }));
  return { tasks, sandbox: gym.sandbox.kind, spoilers: oracle !== undefined, isPublic, isLocked: gate.isLocked };
}

function uncached(reply: FastifyReply): FastifyReply {
  return reply.header("cache-control", "no-store");
}

function refusePlainRequest({ routeOptions }: FastifyRequest): never {
  throw new GymError("SESSION_ERROR", `${routeOptions.url} is a WebSocket, and this request asked for no upgrade.`);
}
