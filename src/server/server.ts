import { lookup } from "node:dns/promises";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import type { Gym } from "../episode/gym.ts";
import type { Agent } from "../inference/agent.ts";
import { messageOf } from "../protocol/errors.ts";
import { LOOPBACK } from "./access/addresses.ts";
import { Gate } from "./access/gate.ts";
import { Origins } from "./access/origins.ts";
import { Proxies, type ProxyTrust } from "./access/proxies.ts";
import type { Token } from "./access/token.ts";
import { buildApp } from "./app.ts";
import {
  DEFAULT_KEEPALIVE_S,
  DRAIN_LINGER_MS,
  GOODBYE_MS,
  maxMessageBytes,
  type Quota,
  SPARE_SESSIONS,
} from "./limits.ts";
import { Capacity } from "./sessions/capacity.ts";
import { type Ending, Monitor } from "./sessions/monitor.ts";
import { Sessions } from "./sessions/sessions.ts";
import { Watch } from "./sessions/watch.ts";

export interface AccessOptions {
  /** Every request needs it, unless the server is public. There it lifts the quota. */
  readonly token?: Token;
  /** Makes the server public: anyone may play, and each address may hold this much. */
  readonly quota?: Quota;
  readonly trustProxy?: ProxyTrust;
  /** Sites whose pages may use the server. */
  readonly allowedOrigins?: readonly string[];
}

export interface ServerOptions extends AccessOptions {
  readonly gym: Gym;
  readonly host?: string;
  /** 0 takes any free port. */
  readonly port?: number;
  /** Machines alive at once. */
  readonly maxEpisodes?: number;
  /** Sessions, with a machine or without. */
  readonly maxSessions?: number;
  /** Seconds between WebSocket pings; 0 sends none. */
  readonly keepaliveS?: number;
  /** Gives the console reference solutions to show. */
  readonly oracle?: Agent;
  /** Is told of lost and reclaimed episodes, and of our own bugs. */
  readonly log?: (line: string) => void;
  readonly onEnding?: (ending: Ending) => void;
}

export interface Server {
  readonly url: string;
  /** Starts no more episodes, and resolves once those under way have ended or the time is up. */
  drain(limitMs: number): Promise<void>;
  /** Ends every episode with an error and stops listening. The gym stays open. */
  close(): Promise<void>;
}

export async function startServer({
  gym,
  host = "127.0.0.1",
  port = 8000,
  maxEpisodes = gym.sandbox.capacity,
  maxSessions = maxEpisodes + SPARE_SESSIONS,
  keepaliveS = DEFAULT_KEEPALIVE_S,
  log = console.error,
  onEnding = () => {},
  oracle,
  token,
  quota,
  trustProxy,
  allowedOrigins = [],
}: ServerOptions): Promise<Server> {
  // Given "localhost", Fastify would open a second listener, outside our limits.
  const { address } = await lookup(host).catch((error) => {
    throw cannotListen(host, port, error);
  });
  const origins = new Origins(allowedOrigins, LOOPBACK.has(address) ? host : undefined);
  const gate = new Gate({ token, quota, origins, proxies: new Proxies(trustProxy) });

  const { idle_timeout_s, max_command_bytes } = gym.rules.limits;
  const capacity = new Capacity(maxEpisodes);
  const monitor = new Monitor(capacity, onEnding);
  const watch = new Watch(capacity);
  const rules = { capacity, monitor, watch, idleTimeoutS: idle_timeout_s, log };
  const sessions = new Sessions(gym, rules, maxSessions);
  const isPublic = quota !== undefined;
  const app = await buildApp(
    {
      gym,
      sessions,
      capacity,
      monitor,
      watch,
      oracle,
      isPublic,
      keepaliveS,
      maxMessageBytes: maxMessageBytes(max_command_bytes, isPublic),
      log,
    },
    gate,
  );
  // A session may use a WebSocket and an HTTP connection, and a full server must still be able to say so.
  app.server.maxConnections = 2 * maxSessions + SPARE_SESSIONS;
  const connections = trackConnections(app);

  await app.listen({ host: address, port }).catch(async (error) => {
    await app.close();
    throw cannotListen(host, port, error);
  });
  let closing: Promise<void> | undefined;
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`,
    drain: (limitMs) => drain(capacity, limitMs),
    close: () => (closing ??= stop(app, sessions, connections)),
  };
}

function trackConnections(app: FastifyInstance): Set<Socket> {
  const connections = new Set<Socket>();
  app.server.on("connection", (connection) => {
    connections.add(connection);
    connection.once("close", () => connections.delete(connection));
    // Finds a peer that has vanished, even when pings are off.
    connection.setKeepAlive(true, 60_000);
  });
  return connections;
}

function cannotListen(host: string, port: number, error: unknown): Error {
  if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") {
    return new Error(`Port ${port} on ${host} is taken. Choose another with --port, or any free one with --port 0.`);
  }
  return new Error(`Cannot listen on ${host}, port ${port}: ${messageOf(error)}`);
}

async function drain(capacity: Capacity, limitMs: number): Promise<void> {
  capacity.isDraining = true;
  const deadline = performance.now() + limitMs;
  for (let end = Math.min(deadline, performance.now() + DRAIN_LINGER_MS); performance.now() < end; await sleep(50)) {
    if (capacity.taken > 0) end = Math.min(deadline, performance.now() + DRAIN_LINGER_MS);
  }
}

async function stop(app: FastifyInstance, sessions: Sessions, connections: Set<Socket>): Promise<void> {
  // Sessions go first, so that requests under way are answered before their connections close.
  await sessions.stop();
  const impatience = setTimeout(() => {
    for (const connection of connections) connection.destroy();
  }, GOODBYE_MS);
  await app.close();
  clearTimeout(impatience);
}
