import type { IncomingHttpHeaders } from "node:http";
import { GymError } from "../../protocol/errors.ts";
import { LOOPBACK } from "./addresses.ts";

/** An origin as browsers spell it. */
export function parseOrigin(text: string): string {
  const url = webUrl(text);
  if (url && url.href === `${url.origin}/` && !url.host.includes("*")) return url.origin;
  throw new Error(
    "Expected an origin, such as https://example.org or http://localhost:5173, with no path or wildcard.",
  );
}

/** Keeps the web pages that a user has open from reaching the server through their browser. */
export class Origins {
  readonly #allowed: ReadonlySet<string>;
  readonly #hostnames: ReadonlySet<string> | undefined;

  /** `loopbackName` is what the server was told to listen on, if that is loopback. */
  constructor(allowed: readonly string[], loopbackName: string | undefined) {
    this.#allowed = new Set(allowed.map(parseOrigin));
    if (loopbackName === undefined) return;
    const allowedNames = [...this.#allowed].map((origin) => new URL(origin).hostname);
    this.#hostnames = new Set(["localhost", loopbackName.toLowerCase(), ...allowedNames]);
  }

  get allowed(): string[] {
    return [...this.#allowed];
  }

  /** Whether the operator has let this foreign origin in. */
  allows(origin: string | undefined): origin is string {
    return origin !== undefined && this.#allowed.has(origin);
  }

  /** A site that points its own name at 127.0.0.1 becomes our origin to a browser. Only its Host gives it away. */
  refuseForeignHost({ host }: IncomingHttpHeaders): void {
    if (!this.#hostnames || host === undefined) return;
    const name = webUrl(`http://${host}`)?.hostname ?? "";
    if (this.#hostnames.has(name) || name.endsWith(".localhost") || LOOPBACK.has(name.replace(/^\[|\]$/g, ""))) return;
    throw new GymError(
      "FORBIDDEN",
      "Host: this server is on loopback, and answers only to loopback names. " +
        "If a proxy gives it another, serve with --allow-origin and that address.",
    );
  }

  refuseForeignPage(headers: IncomingHttpHeaders, originalHost: string | undefined): void {
    if (this.allows(headers.origin) || !isFromForeignPage(headers, originalHost)) return;
    throw new GymError(
      "FORBIDDEN",
      "Origin: pages of other sites are refused. To let one in, serve with --allow-origin.",
    );
  }
}

function isFromForeignPage(headers: IncomingHttpHeaders, originalHost: string | undefined): boolean {
  const { origin, host, "sec-fetch-site": site, "sec-fetch-mode": mode } = headers;
  if (site === "same-origin") return false;
  // Images and scripts are fetched with no Origin. So are links and frames, which may lead here from anywhere.
  if (origin === undefined) return (site === "cross-site" || site === "same-site") && mode !== "navigate";
  const page = webUrl(origin);
  // The scheme is the page's own, because TLS ends at a proxy.
  return !page || ![host, originalHost].some((ours) => ours && webUrl(`${page.protocol}//${ours}`)?.host === page.host);
}

function webUrl(text: string): URL | undefined {
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}
