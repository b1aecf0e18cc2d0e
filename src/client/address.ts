import { GymError, invalid } from "../protocol/errors.ts";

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

  /** Explains a status that turns us away. The reply's own words are not used, since a proxy's may quote the URL. */
  refusal(status: number): GymError | undefined {
    if (status === 401) {
      return new GymError(
        "UNAUTHORIZED",
        `${this} wants a token, and the URL has none or a wrong one. Use ${this}/t/<token>`,
      );
    }
    if (status !== 403) return undefined;
    const advice = "A rootgym server on loopback answers to another name only if it is given with --allow-origin.";
    return new GymError("FORBIDDEN", `${this} answered HTTP 403. ${advice}`);
  }

  /** Only the origin, since the rest may hold a token. */
  toString(): string {
    return this.#base.origin;
  }
}
