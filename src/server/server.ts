import { lookup } from "node:dns/promises";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import type { FastifyInstance } from "fastify";
import type { Gym } from "../episode/gym.ts";
import { messageOf } from "../protocol/errors.ts";
import { buildApp } from "./app.ts";
import { Capacity } from "./capacity.ts";
import { DEFAULT_KEEPALIVE_S, DEFAULT_MAX_EPISODES, GOODBYE_MS, maxMessageBytes, SPARE_SESSIONS } from "./limits.ts";
import { Sessions } from "./sessions.ts";

export interface ServerOptions {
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
  /** Is told of lost and reclaimed episodes, and of our own bugs. */
  readonly log?: (line: string) => void;
}

export interface Server {
  readonly url: string;
  /** Ends every episode with an error and stops listening. The gym stays open. */
  close(): Promise<void>;
}

export async function startServer({
  gym,
  host = "127.0.0.1",
  port = 8000,
  maxEpisodes = DEFAULT_MAX_EPISODES,
  maxSessions = maxEpisodes + SPARE_SESSIONS,
  keepaliveS = DEFAULT_KEEPALIVE_S,
  log = console.error,
}: ServerOptions): Promise<Server> {
  const { idle_timeout_s, max_command_bytes } = gym.rules.limits;
  const rules = { capacity: new Capacity(maxEpisodes), idleTimeoutS: idle_timeout_s, log };
  const sessions = new Sessions(gym, rules, maxSessions);
  const app = await buildApp({ gym, sessions, keepaliveS, maxMessageBytes: maxMessageBytes(max_command_bytes), log });
  // A session may use a WebSocket and an HTTP connection, and a full server must still be able to say so.
  app.server.maxConnections = 2 * maxSessions + SPARE_SESSIONS;
  const connections = trackConnections(app);

  await listen(app, host, port);
  let closing: Promise<void> | undefined;
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`,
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

async function listen(app: FastifyInstance, host: string, port: number): Promise<void> {
  try {
    // Given "localhost", Fastify would open a second listener, outside our limits.
    await app.listen({ host: (await lookup(host)).address, port });
  } catch (error) {
    await app.close();
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") {
      throw new Error(`Port ${port} on ${host} is taken. Choose another with --port, or any free one with --port 0.`);
    }
    throw new Error(`Cannot listen on ${host}, port ${port}: ${messageOf(error)}`);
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
