import type { Duplex } from "node:stream";
import { SystemCallFailure, Timeout } from "../sandbox/failures.ts";
import type { Address, Probes } from "../sandbox/machine.ts";
import { LATE } from "../sandbox/waiting.ts";
import { demand } from "./criteria.ts";

const REPLY_TIMEOUT_MS = 3000;
const MOST_REPLY_BYTES = 1 << 20;

/** Whether a connection is taken. Unlike the kernel's tables, this follows links and heeds permissions. */
export async function accepts(probes: Probes, address: Address): Promise<boolean> {
  try {
    (await probes.connect(address)).destroy();
    return true;
  } catch (error) {
    if (error instanceof SystemCallFailure) return false;
    throw error;
  }
}

/** Sends `request`, and gives all that comes back before the other side closes. */
export async function exchange(probes: Probes, address: Address, request: string, timeoutMs?: number): Promise<string> {
  return (await exchangeBytes(probes, address, request, timeoutMs)).toString();
}

/** The same, for a protocol that is not text. */
export async function exchangeBytes(
  probes: Probes,
  address: Address,
  request: string | Uint8Array,
  timeoutMs = REPLY_TIMEOUT_MS,
): Promise<Buffer> {
  const connection = await probes.connect(address);
  try {
    connection.write(request);
    const reply = await probes.clock.within(timeoutMs * probes.slowness, readAll(connection));
    if (reply === LATE) throw new Timeout("the reply");
    return reply;
  } finally {
    connection.destroy();
  }
}

async function readAll(connection: Duplex): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of connection as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    demand(size <= MOST_REPLY_BYTES, "The reply is a flood.");
  }
  return Buffer.concat(chunks);
}

export interface HttpReply {
  readonly status: number;
  readonly body: string;
}

export interface HttpOptions {
  readonly headers?: Readonly<Record<string, string>>;
  /** Stretched on a slow host, as every wait is. */
  readonly timeoutMs?: number;
}

/** GET, or POST if there is a body. HTTP/1.0, so that the reply is never chunked and ends with the connection. */
export async function http(
  probes: Probes,
  address: Address,
  path: string,
  body?: string,
  { headers, timeoutMs }: HttpOptions = {},
): Promise<HttpReply> {
  const fields = {
    Host: "localhost",
    ...(body !== undefined && { "Content-Length": Buffer.byteLength(body) }),
    ...headers,
  };
  const head = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`);
  const request = `${body === undefined ? "GET" : "POST"} ${path} HTTP/1.0\r\n${head.join("")}\r\n${body ?? ""}`;
  const reply = await exchange(probes, address, request, timeoutMs);
  const status = /^HTTP\/1\.[01] (\d{3})/.exec(reply)?.[1];
  const bodyAt = reply.indexOf("\r\n\r\n");
  demand(status && bodyAt >= 0, "The reply is not HTTP.");
  return { status: Number(status), body: reply.slice(bodyAt + 4) };
}
