import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { GymError } from "../../protocol/errors.ts";
import type { Quota } from "../limits.ts";
import { subscriberOf } from "./addresses.ts";

/** Keeps one visitor from taking all of a public server's connections. */
export class VisitorConnections {
  readonly #connections = new Tally();
  readonly #requests = new Tally();
  readonly #releaseOfConnection = new WeakMap<Socket, Release>();
  readonly #releasesOfRequests = new WeakMap<Socket, Set<Release>>();

  constructor(private readonly quota: Quota) {}

  /** Counts a TCP connection, which may never send a request. A proxy's belong to no one visitor. */
  accept(connection: Socket): void {
    const release = this.#connections.take(subscriberOf(connection.remoteAddress ?? ""), this.quota.connections);
    if (!release) return void connection.destroy();
    this.#releaseOfConnection.set(connection, release);
    connection.once("close", release);
  }

  /** The connection has turned out to be the operator's. */
  exempt(connection: Socket): void {
    this.#releaseOfConnection.get(connection)?.();
  }

  /** Counts a request until it is answered, and a WebSocket until it closes. */
  begin(visitor: string, { socket }: IncomingMessage, response: ServerResponse): void {
    const { requests } = this.quota;
    const release = this.#requests.take(visitor, requests);
    if (!release) {
      const message = `Your address has ${requests} requests and WebSockets open, which is this server's limit.`;
      throw new GymError("CAPACITY_REACHED", message);
    }
    const releases = this.#releasesOn(socket).add(release);
    response.once("close", () => {
      releases.delete(release);
      release();
    });
  }

  /** A response that is queued behind another never hears that its connection has closed. */
  #releasesOn(connection: Socket): Set<Release> {
    const known = this.#releasesOfRequests.get(connection);
    if (known) return known;
    const releases = new Set<Release>();
    this.#releasesOfRequests.set(connection, releases);
    connection.once("close", () => {
      for (const release of releases) release();
    });
    return releases;
  }
}

/** Calling it again does no harm. */
type Release = () => void;

/** How many of something each holder has. It forgets a holder that has none. */
class Tally {
  readonly #held = new Map<string, Set<Release>>();

  /** Undefined if the holder is at its limit. */
  take(holder: string, limit: number): Release | undefined {
    const held = this.#held.get(holder) ?? new Set();
    if (held.size >= limit) return undefined;
    const release = () => {
      if (held.delete(release) && held.size === 0) this.#held.delete(holder);
    };
    this.#held.set(holder, held.add(release));
    return release;
  }
}
