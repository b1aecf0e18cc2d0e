import type { Socket } from "node:net";
import type { FastifyReply, FastifyRequest } from "fastify";
import { type Client, OPERATOR } from "../client.ts";
import type { Quota } from "../limits.ts";
import { subscriberOf } from "./addresses.ts";
import { VisitorConnections } from "./connections.ts";
import type { Origins } from "./origins.ts";
import type { Proxies } from "./proxies.ts";
import { missingToken, type Token, withoutTokenPrefix } from "./token.ts";

export interface GateRules {
  readonly token: Token | undefined;
  /** Given on a public server, where whoever comes without the token is a visitor. */
  readonly quota: Quota | undefined;
  readonly origins: Origins;
  readonly proxies: Proxies;
}

/** For probes and balancers, which have no token. */
const OPEN_ROUTES: readonly unknown[] = ["/health", "/ready"];

const PREFLIGHT_HEADERS = {
  "access-control-allow-methods": "GET, POST, DELETE",
  "access-control-allow-headers":
    "Authorization, Content-Type, X-Session-Id, Mcp-Session-Id, Mcp-Protocol-Version, Mcp-Method, Mcp-Name",
  "access-control-max-age": "600",
};

/** Decides who gets in, and as whom. Every request passes here before its body is read or its socket upgraded. */
export class Gate {
  readonly #visitors: VisitorConnections | undefined;
  readonly #clients = new WeakMap<FastifyRequest, Client>();

  constructor(private readonly rules: GateRules) {
    this.#visitors = rules.quota && new VisitorConnections(rules.quota);
  }

  /** Whether nobody gets in without the token. */
  get isLocked(): boolean {
    return this.rules.token !== undefined && !this.rules.quota;
  }

  get allowedOrigins(): string[] {
    return this.rules.origins.allowed;
  }

  accept(connection: Socket): void {
    if (!this.rules.proxies.includes(connection.remoteAddress ?? "")) this.#visitors?.accept(connection);
  }

  /** The URL that routes are matched against. */
  routedUrl(url: string): string {
    return this.rules.token ? withoutTokenPrefix(url) : url;
  }

  /** Throws the refusal, if there is one. Gives the reply if it has answered the request itself. */
  admit(request: FastifyRequest, reply: FastifyReply): FastifyReply | undefined {
    const { origins, proxies } = this.rules;
    const { headers } = request;
    // A page's address may hold the token, which a link to another site must not take along.
    reply.headers({ "referrer-policy": "same-origin", "x-content-type-options": "nosniff", vary: "Origin" });
    origins.refuseForeignHost(headers);
    origins.refuseForeignPage(headers, proxies.originalHost(request.raw));
    if (origins.allows(headers.origin)) {
      reply.headers({
        "access-control-allow-origin": headers.origin,
        "access-control-expose-headers": "Mcp-Session-Id",
      });
      // Browsers ask first, and without the token.
      if (request.method === "OPTIONS") return reply.code(204).headers(PREFLIGHT_HEADERS).send();
    }
    const isHealthCheck = OPEN_ROUTES.includes(request.routeOptions.url) && !request.ws;
    if (!isHealthCheck) this.#clients.set(request, this.#identify(request, reply));
    return undefined;
  }

  hasAdmitted(request: FastifyRequest): boolean {
    return this.#clients.has(request);
  }

  clientOf(request: FastifyRequest): Client {
    const client = this.#clients.get(request);
    if (!client) throw missingToken();
    return client;
  }

  #identify({ raw, originalUrl, headers }: FastifyRequest, reply: FastifyReply): Client {
    const { token, quota, proxies } = this.rules;
    if (token?.isIn(originalUrl, headers.authorization)) {
      this.#visitors?.exempt(raw.socket);
      return OPERATOR;
    }
    if (quota) {
      const name = subscriberOf(proxies.clientAddress(raw));
      this.#visitors?.begin(name, raw, reply.raw);
      return { name, quota };
    }
    if (token) throw missingToken();
    return OPERATOR;
  }
}
