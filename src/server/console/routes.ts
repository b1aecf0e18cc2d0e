import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Scenario } from "../../episode/scenario.ts";
import type { ConsoleInfo } from "../../protocol/console.ts";
import { GymError, messageOf, parse } from "../../protocol/errors.ts";
import { Levers } from "../../protocol/reset.ts";
import { FALSE_ALARM_SUFFIX } from "../../tasks/catalogue/false-alarm.ts";
import type { Gate } from "../access/gate.ts";
import type { Context } from "../context.ts";
import { consoleAssets } from "./assets.ts";
import { DeskRoute } from "./desk-route.ts";
import { servePlaySocket, standingOf } from "./play-socket.ts";
import { serveReplaySocket } from "./replay-socket.ts";
import { sendTokenPage } from "./token-page.ts";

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
    app.get(name === "index.html" ? "/web" : `/web/${name}`, { errorHandler: askForToken }, (request, reply) =>
      asset.send(request, reply.header("content-security-policy", policy)),
    );
  }
  app.get("/", { errorHandler: askForToken }, (_request, reply) => reply.redirect("web"));
  app.get("/web/", { errorHandler: askForToken }, (_request, reply) => reply.redirect("../web"));

  app.get("/web/info", (_request, reply) => uncached(reply).send(infoOf(context, gate)));
  app.get("/web/seat", (request, reply) => uncached(reply).send(standingOf(request.query, context)));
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

/** Whatever it throws goes on to the server's usual handler. */
function askForToken(error: unknown, { headers, originalUrl }: FastifyRequest, reply: FastifyReply): FastifyReply {
  const isBrowser = headers.accept?.includes("text/html");
  if (!(error instanceof GymError && error.code === "UNAUTHORIZED" && isBrowser)) throw error;
  return sendTokenPage(reply, originalUrl.startsWith("/t/"));
}

function infoOf({ gym, capacity, isPublic, oracle }: Context, gate: Gate): ConsoleInfo {
  const refusalOf = ({ info, refusal }: Scenario): string | undefined => {
    try {
      capacity.slotsFor(info);
      return refusal;
    } catch (error) {
      return refusal ?? messageOf(error).replace(/^task: /, "");
    }
  };
  const tasks = gym.rules.scenarios.all.map((scenario) => ({
    ...scenario.info,
    refusal: refusalOf(scenario),
    hasRecords: scenario.desk !== undefined,
    isFalseAlarm: scenario.info.id.endsWith(FALSE_ALARM_SUFFIX),
    software: scenario.software ?? [],
  }));
  const defaults = { ...Levers.parse(gym.rules.defaults), stages: gym.rules.defaults.stages };
  const spoilers = oracle !== undefined;
  return { tasks, defaults, sandbox: gym.sandbox.kind, spoilers, isPublic, isLocked: gate.isLocked };
}

function uncached(reply: FastifyReply): FastifyReply {
  return reply.header("cache-control", "no-store");
}

function refusePlainRequest({ routeOptions }: FastifyRequest): never {
  throw new GymError("SESSION_ERROR", `${routeOptions.url} is a WebSocket, and this request asked for no upgrade.`);
}
