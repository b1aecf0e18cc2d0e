import { once } from "node:events";
import { type IncomingHttpHeaders, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";

export interface Knock {
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: unknown;
  /** Any address of 127.0.0.0/8, to be another client. */
  readonly from?: string;
}

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

/** The headers that ask for a WebSocket. */
export const UPGRADE = {
  connection: "Upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": Buffer.alloc(16).toString("base64"),
};

/** One request, with exactly this path and these headers: `fetch` would tidy the one and overrule the other. */
export async function knock({ url }: { url: string }, path: string, options: Knock = {}): Promise<Answer> {
  const { body, headers, from, method = body === undefined ? "GET" : "POST" } = options;
  const outgoing = request(url, { path, method, headers, localAddress: from, agent: false });
  outgoing.on("upgrade", (incoming, socket) => {
    socket.destroy();
    outgoing.emit("response", incoming);
  });
  const [incoming] = (await once(outgoing.end(JSON.stringify(body)), "response")) as [IncomingMessage];
  const status = incoming.statusCode ?? 0;
  return { status, headers: incoming.headers, body: status === 101 ? "" : await text(incoming) };
}

/** The statuses that these headers get over HTTP, over MCP and on each WebSocket. */
export function statusesFor(server: { url: string }, headers: Record<string, string>, prefix = ""): Promise<number[]> {
  const answers = [
    knock(server, `${prefix}/state`, { headers }),
    knock(server, `${prefix}/mcp`, { headers, body: {} }),
    knock(server, `${prefix}/ws`, { headers: { ...UPGRADE, ...headers } }),
    knock(server, `${prefix}/mcp`, { headers: { ...UPGRADE, ...headers } }),
  ];
  return Promise.all(answers.map(async (answer) => (await answer).status));
}

export const LET_IN = [200, 200, 101, 101];

export function refusedWith(status: number): number[] {
  return LET_IN.map(() => status);
}
