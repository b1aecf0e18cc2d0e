import { invalid } from "../protocol/errors.ts";

/** Where a gym's server is. Its routes hang below the URL's path, so that a proxy's prefix survives. */
export class Address {
  readonly #base: URL;

  constructor(url: string) {
    const spelled = (url.includes("://") ? url : `http://${url}`).trim().replace(/^ws/i, "http");
    const base = URL.canParse(spelled) ? new URL(spelled) : undefined;
    if (base?.protocol !== "http:" && base?.protocol !== "https:") {
      throw invalid("url", "expected an http, https, ws or wss URL, such as http://127.0.0.1:8000");
    }
    base.hash = "";
    this.#base = base;
  }

  route(path: `/${string}`): URL {
    const url = new URL(this.#base);
    url.pathname = url.pathname.replace(/(\/ws)?\/*$/, "") + path;
    return url;
  }

  /** Only the origin, since the rest may hold a token. */
  toString(): string {
    return this.#base.origin;
  }
}
