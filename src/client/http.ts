import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { messageOf } from "../protocol/errors.ts";

export const MOST_BODY_BYTES = 16 * 1024 * 1024;

/**
 * A `fetch` whose only time limit is its signal: Node's own gives up when headers take over 300 s, as a slow model's
 * do. It resolves once the whole body is in, so the signal covers that too. It follows no redirect, so a key reaches
 * only the host that it was meant for.
 */
export async function patientFetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const body = Buffer.from(await request.arrayBuffer());
  const send = request.url.startsWith("https:") ? httpsRequest : httpRequest;
  const outgoing = send(request.url, {
    method: request.method,
    headers: Object.fromEntries(request.headers),
    signal: init?.signal ?? undefined,
  });
  // A failure after the headers also surfaces while the body is read.
  outgoing.on("error", () => {}).end(body);
  const [incoming] = (await once(outgoing, "response")) as [IncomingMessage];
  const answer = await readBody(incoming).catch((error: unknown) => {
    throw init?.signal?.aborted ? init.signal.reason : error;
  });
  const headers = Object.entries(incoming.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(answer.length > 0 ? answer : null, { status: incoming.statusCode, headers });
}

async function readBody(incoming: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MOST_BODY_BYTES) throw new Error(`the reply is over the limit of ${MOST_BODY_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A host with several addresses fails with an AggregateError, whose own message is empty. */
export function networkProblem(error: unknown): string {
  return error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error);
}

/** Undefined if `text` is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
