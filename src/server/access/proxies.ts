import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { PRIVATE, type Subnets } from "./addresses.ts";

/** How many proxies stand in front of the server, or which addresses they have. */
export type ProxyTrust = number | Subnets;

/** Reads the X-Forwarded headers, as far as proxies that the operator vouches for wrote them. */
export class Proxies {
  constructor(private readonly trust: ProxyTrust = 0) {}

  /** A count names no address, so it covers only private ones: a stranger who finds the port is no proxy. */
  includes(peer: string): boolean {
    return typeof this.trust === "number" ? this.trust > 0 && PRIVATE.has(peer) : this.trust.has(peer);
  }

  /** Each proxy appends the address it heard from. Whatever lies to the left of those, the client wrote itself. */
  clientAddress(request: IncomingMessage): string {
    const { trust } = this;
    const hops = this.#forwarded(request, "for").map(withoutPort);
    const address = typeof trust === "number" ? hops.at(-trust) : hops.findLast((hop) => !trust.has(hop));
    return address && isIP(address) ? address : (request.socket.remoteAddress ?? "");
  }

  /** The Host that the client sent, if a proxy has replaced it. No web page can set this header. */
  originalHost(request: IncomingMessage): string | undefined {
    return this.#forwarded(request, "host")[0];
  }

  #forwarded({ socket, headers }: IncomingMessage, what: "for" | "host"): string[] {
    const list = headers[`x-forwarded-${what}`];
    if (typeof list !== "string" || !this.includes(socket.remoteAddress ?? "")) return [];
    return list.split(",").map((entry) => entry.trim());
  }
}

function withoutPort(hop: string): string {
  return /^\[(.+)\](?::\d+)?$/.exec(hop)?.[1] ?? /^([\d.]+):\d+$/.exec(hop)?.[1] ?? hop;
}
