// The way to the server that served this page, under whatever path prefix it has.
import type { WireError } from "../protocol/errors.ts";

const BASE = new URL(".", location.href);

/** Fit to be passed on: a token in the path is left out. */
export const SHAREABLE_BASE = BASE.href.replace(/\/t\/[^/]+\/$/, "/");

export class ServerError extends Error {
  constructor(readonly wire: Pick<WireError, "message"> & Partial<WireError>) {
    super(wire.message);
  }
}

export const UNREACHABLE = "The server cannot be reached.";
const PATIENCE_MS = 20_000;

export async function ask<Reply>(path: string, token?: string): Promise<Reply> {
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const response = await fetch(new URL(path, BASE), { headers, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new ServerError({ message: UNREACHABLE });
  });
  // A proxy's error page is no JSON.
  const body = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body;
  throw new ServerError(body?.message ? body : { message: `${UNREACHABLE} The answer had status ${response.status}.` });
}

export function openSocket(path: string): WebSocket {
  const socket = new WebSocket(new URL(path, BASE).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  return socket;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
