import { createHash, timingSafeEqual } from "node:crypto";
import { GymError } from "../../protocol/errors.ts";
import { LEAST_TOKEN_LENGTH, MOST_TOKEN_LENGTH } from "../limits.ts";

const PREFIX = /^\/t\/([^/?]*)(?=\/)/;
const BEARER = /^Bearer +(.*)$/i;
const HOW = 'Send it as "Authorization: Bearer <token>", or begin the path with /t/<token>/.';

/** The server's password. Only its digest is kept, so nothing can print it. */
export class Token {
  readonly #digest: Buffer;

  constructor(secret: string) {
    const problem = problemWith(secret);
    if (problem) throw new Error(`The token ${problem}. Make one with: openssl rand -hex 16`);
    this.#digest = digestOf(secret);
  }

  /**
   * Whether the request carries the token. One that offers only wrong ones is refused. One right offer is enough,
   * since the Authorization header may be meant for a proxy.
   */
  isIn(url: string, authorization = ""): boolean {
    const offers = [PREFIX.exec(url)?.[1], BEARER.exec(authorization)?.[1]].filter((offer) => offer !== undefined);
    // Digests are all of one length, so the time taken does not tell the token's either.
    if (offers.some((offer) => timingSafeEqual(digestOf(offer), this.#digest))) return true;
    if (offers.length > 0) throw new GymError("UNAUTHORIZED", `The token is wrong. ${HOW}`);
    return false;
  }
}

export function missingToken(): GymError {
  return new GymError("UNAUTHORIZED", `This server needs its token. ${HOW}`);
}

export function withoutTokenPrefix(url: string): string {
  return url.replace(PREFIX, "");
}

function problemWith(secret: string): string | undefined {
  if (secret.length < LEAST_TOKEN_LENGTH || secret.length > MOST_TOKEN_LENGTH) {
    return `must be ${LEAST_TOKEN_LENGTH} to ${MOST_TOKEN_LENGTH} characters long`;
  }
  return /^[\w.~-]+$/.test(secret) ? undefined : "goes in URLs, so it may hold only letters, digits and - . _ ~";
}

function digestOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
