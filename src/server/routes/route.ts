import type { IncomingHttpHeaders } from "node:http";
import type { z } from "zod";
import type { Client } from "../client.ts";
import type { Context } from "../context.ts";

export interface HttpRequest {
  /** Throws on the routes that are open to all. */
  readonly client: () => Client;
  readonly headers: IncomingHttpHeaders;
  /** Unparsed, and empty if there was none. */
  readonly body: string;
}

/** An HTTP route with its documentation, so that /openapi.json and /docs cannot drift from what is served. */
export interface Route {
  readonly method: "GET" | "POST";
  readonly path: string;
  readonly summary: string;
  /** Whether `X-Session-Id` selects the episode that it acts on. */
  readonly inSession?: boolean;
  readonly body?: z.ZodType;
  readonly reply: z.ZodType;
  /** Of the reply, if that is not JSON. */
  readonly mediaType?: string;
  /** Gives a JSON value, or text. */
  handle(request: HttpRequest, context: Context): unknown;
  /** Gives a failure as a reply with status 200, for protocols that report errors in the body. */
  answerFailure?(error: unknown, context: Context): unknown;
}
