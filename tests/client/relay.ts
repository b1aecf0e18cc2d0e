import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";

const PREFIX = "/gyms/secret";

export interface Relay {
  readonly url: string;
  /** Every frame that clients have sent. */
  readonly requests: string[];
  /** Is given the server's next frame, in place of the client. */
  tamper?: (frame: string, client: WebSocket) => void;
  /** The HTTP statuses to refuse the next upgrades with. */
  readonly refusals: number[];
}

/** A proxy that serves a real server under a path prefix, and can misbehave as networks do. It lasts for a test. */
export async function startRelay(target: string): Promise<Relay> {
  const server = createServer(async (request, response) => {
    if (request.url !== `${PREFIX}/tasks`) return response.writeHead(404).end();
    return response.end(await (await fetch(`${target}/tasks`)).text());
  });
  const sockets = new WebSocketServer({
    server,
    path: `${PREFIX}/ws`,
    verifyClient: (_, decide) => decide(relay.refusals.length === 0, relay.refusals.shift()),
  });
  sockets.on("connection", (client) => {
    const upstream = new WebSocket(`${target.replace("http", "ws")}/ws`).on("error", () => client.terminate());
    const opened = new Promise((resolve) => upstream.once("open", resolve));
    client.on("message", (frame) => {
      relay.requests.push(frame.toString());
      void opened.then(() => upstream.send(frame.toString()));
    });
    upstream.on("message", (frame) => {
      const { tamper } = relay;
      relay.tamper = undefined;
      if (tamper) tamper(frame.toString(), client);
      else client.send(frame.toString());
    });
    client.on("close", () => upstream.terminate());
    upstream.on("close", () => client.close());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const relay: Relay = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${PREFIX}`,
    requests: [],
    refusals: [],
  };
  onTestFinished(() => {
    for (const client of sockets.clients) client.terminate();
    server.close().closeAllConnections();
  });
  return relay;
}
