import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { Subnets } from "../../src/server/access/addresses.ts";
import { Token } from "../../src/server/access/token.ts";
import { visitorQuota } from "../../src/server/limits.ts";
import { Http, INCIDENT, Peer, rpcRequest, useGym } from "../support/server.ts";
import { type Knock, knock, refusedWith, statusesFor, UPGRADE } from "./knock.ts";

const EVENTUALLY = { timeout: 30_000 };
const SECRET = randomUUID();
const OTHER = "127.0.0.2";
const quota = visitorQuota(1);
const serve = useGym();

type Server = { url: string };

async function episodeOf(server: Server, visitor: Knock): Promise<unknown> {
  return JSON.parse((await knock(server, "/state", visitor)).body).episode_id;
}

async function statusOf(server: Server, visitor?: Knock): Promise<number> {
  return (await knock(server, "/tasks", visitor)).status;
}

async function dial({ url }: Server): Promise<Socket> {
  const connection = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void connection.destroy());
  await once(connection.resume(), "connect");
  return connection;
}

describe("a visitor's episodes", () => {
  test("include a default one that no other can see, end or name", async () => {
    const server = await serve({ quota });
    const http = new Http(server);
    await http.reset({ episode_id: "mine" });
    expect(await episodeOf(server, { from: OTHER })).toBeNull();
    await knock(server, "/reset", { from: OTHER, body: { ...INCIDENT, episode_id: "theirs" } });
    expect(await episodeOf(server, { from: OTHER })).toBe("theirs");
    await knock(server, "/close", { from: OTHER, body: {} });
    const body = rpcRequest("openenv/session/close", { session_id: "default of 127.0.0.1" });
    expect((await knock(server, "/mcp", { from: OTHER, body })).body).toContain("session_id: Expected");
    expect((await http.state()).episode_id).toBe("mine");
    expect((await http.request("/state")).headers.get("cache-control")).toBe("no-store");
  });

  test("are limited across transports, and leave room for others", async () => {
    const server = await serve({ quota });
    const first = await Peer.playing(server);
    const limited = { code: "CAPACITY_REACHED", message: expect.stringMatching(/Your address.*1 of 1/) };
    const second = await Peer.connect(server);
    expect(await second.refusal("reset", INCIDENT)).toMatchObject(limited);
    expect(await new Http(server, randomUUID()).post("/reset", INCIDENT)).toMatchObject({ status: 503, json: limited });
    expect((await new Http(server).rpc("openenv/session/create")).error?.message).toEqual(limited.message);
    await (await Peer.connect(server, "/ws", { localAddress: OTHER })).reset();

    await first.reset();
    first.socket.close();
    await first.closed;
    await second.reset();
  });

  test("are limited in a burst", async () => {
    const server = await serve({ quota: visitorQuota(2) });
    const resets = Array.from({ length: 8 }, () => new Http(server, randomUUID()).post("/reset", INCIDENT));
    expect((await Promise.all(resets)).filter(({ status }) => status === 200)).toHaveLength(2);
  });
});

describe("X-Session-Id", () => {
  test.each(["1", "my-session", "a".repeat(40), "abcdefghijklmnopqrstuvwxyz", "00000000-0000-0000-0000-000000000001"])(
    "%s is refused as guessable",
    async (id) => {
      const http = new Http(await serve({ quota }), id);
      const refusal = { status: 422, json: { message: expect.stringMatching(/^X-Session-Id: .*guess.*UUID/) } };
      expect(await http.post("/reset", INCIDENT)).toMatchObject(refusal);
      expect(await http.request("/state")).toMatchObject(refusal);
    },
  );

  test("that is random is taken, and follows its holder to another address", async () => {
    const server = await serve({ quota: visitorQuota(3) });
    for (const id of [randomUUID(), randomBytes(16).toString("hex"), randomBytes(16).toString("base64url")]) {
      await new Http(server, id).reset({ episode_id: id });
      expect(await episodeOf(server, { from: OTHER, headers: { "x-session-id": id } })).toBe(id);
    }
  });
});

describe("a visitor at its limit", () => {
  test("of sessions loses its own oldest, and nobody else's", async () => {
    const server = await serve({ quota: { ...quota, sessions: 2 }, maxSessions: 3 });
    const bystander = await Peer.connect(server, "/ws", { localAddress: OTHER });
    const oldest = await Peer.connect(server);
    for (let more = 0; more < 4; more++) await Peer.connect(server);
    expect(await oldest.closed).toBe(1000);
    await bystander.reset();
  });

  test.each([undefined, 1])("of open requests is told so, with trustProxy %s", async (trustProxy) => {
    const server = await serve({ quota: { ...quota, requests: 2 }, trustProxy });
    for (let request = 0; request < 5; request++) expect((await new Http(server).request("/state")).status).toBe(200);
    const [peer] = [await Peer.connect(server), await Peer.connect(server)];
    expect(await statusesFor(server, {})).toEqual(refusedWith(503));
    expect((await knock(server, "/tasks")).body).toContain("2 requests and WebSockets");
    expect((await knock(server, "/health")).status).toBe(200);
    expect(await statusOf(server, { from: OTHER })).toBe(200);
    peer.socket.terminate();
    await expect.poll(() => statusOf(server), EVENTUALLY).toBe(200);
  });

  test("of open requests gets them all back when it abandons a pipeline", async () => {
    const server = await serve({ quota: { ...quota, requests: 3 } });
    await new Http(server).reset();
    const body = JSON.stringify({ action: { command: "sleep 999" } });
    const pipeline = await dial(server);
    pipeline.write(`POST /step HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`.repeat(3));
    await expect.poll(() => statusOf(server), EVENTUALLY).toBe(503);
    pipeline.resetAndDestroy();
    await expect.poll(() => statusOf(server), EVENTUALLY).toBe(200);
    for (let socket = 0; socket < 3; socket++) await Peer.connect(server);
  });

  test("of silent connections has the next one dropped", async () => {
    const server = await serve({ quota: { ...quota, connections: 2 } });
    const [first] = [await dial(server), await dial(server)];
    await expect(statusOf(server)).rejects.toThrow(/ECONNRESET|EPIPE|hang up/);
    expect(await statusOf(server, { from: OTHER })).toBe(200);
    first.destroy();
    await expect.poll(() => statusOf(server), EVENTUALLY).toBe(200);
  });

  test("of connections is not a proxy, which carries many", async () => {
    const server = await serve({ quota: { ...quota, connections: 1 }, trustProxy: 1 });
    await dial(server);
    expect(await statusOf(server)).toBe(200);
  });
});

test("an upgrade with a malformed path does not keep its connection", async () => {
  const connection = await dial(await serve({ quota }));
  const headers = Object.entries({ host: "localhost", ...UPGRADE }).map(([name, value]) => `${name}: ${value}\r\n`);
  connection.write(`GET /%zz HTTP/1.1\r\n${headers.join("")}\r\n`);
  await expect.poll(() => connection.closed, EVENTUALLY).toBe(true);
});

test("on a public server the token lifts every quota, and a wrong one is refused", async () => {
  const server = await serve({
    quota: { episodes: 1, sessions: 1, requests: 2, connections: 2 },
    token: new Token(SECRET),
  });
  const operator = { url: `${server.url}/t/${SECRET}` };
  for (let episode = 0; episode < 3; episode++) await Peer.playing(operator);
  await new Http(operator).reset();
  expect(await episodeOf(server, { from: OTHER })).toBeNull();
  await Peer.playing(server);
  expect(await statusOf(server, { from: "127.0.0.3", headers: { authorization: "Bearer stale" } })).toBe(401);
});

describe("X-Forwarded-For", () => {
  const proxies = new Subnets(["127.0.0.1", "10.0.0.0/8"]);

  test.each([
    ["is ignored unless asked for", undefined, "192.0.2.1", "192.0.2.2", true],
    ["tells clients apart", 1, "192.0.2.1", "192.0.2.2", false],
    ["cannot be forged to become another client", 1, "192.0.2.1", "192.0.2.1, 192.0.2.2", false],
    ["cannot be forged to become a new client", 1, "192.0.2.1", "192.0.2.9, 192.0.2.1", true],
    ["cannot be forged from a private address", 1, "10.0.0.1", "192.0.2.9, 10.0.0.1", true],
    ["is read past a count of proxies", 2, "192.0.2.1, 10.0.0.1", "192.0.2.9, 192.0.2.1, 10.0.0.2", true],
    ["is read no less far than the count", 2, "192.0.2.1, 10.0.0.1", "192.0.2.2, 10.0.0.1", false],
    ["is read past named proxies", proxies, "192.0.2.1", "192.0.2.9, 192.0.2.1, 10.0.0.2, 10.0.0.3", true],
    ["is believed of named proxies", proxies, "192.0.2.1, 10.0.0.1", "192.0.2.2, 10.0.0.1", false],
    ["is not believed of others", new Subnets(["10.0.0.0/8"]), "192.0.2.1", "192.0.2.2", true],
    ["makes no client out of nonsense", 1, "unknown", "192.0.2.1, other", true],
    ["ignores ports", 1, "192.0.2.1:1", "192.0.2.1:2", true],
    ["groups IPv6 by /64", 1, "2001:db8:0:1::1", "[2001:0DB8:0:1:ffff:0:0:2]:443", true],
    ["tells one /64 from the next", 1, "2001:db8:0:1::1", "2001:db8::1:0:0:1", false],
    ["knows IPv4 spelled as IPv6", 1, "192.0.2.1", "::ffff:192.0.2.1", true],
    ["does not put all IPv4 in one /64", 1, "::ffff:192.0.2.1", "::ffff:192.0.2.2", false],
  ])("%s", async (_claim, trustProxy, first, second, isOneClient) => {
    const server = await serve({ quota, trustProxy });
    const body = rpcRequest("openenv/session/create");
    const takeSlot = (list: string) => knock(server, "/mcp", { body, headers: { "x-forwarded-for": list } });
    expect((await takeSlot(first)).body).toContain("session_id");
    expect((await takeSlot(second)).body).toContain(isOneClient ? "Your address is at its limit" : "session_id");
  });
});
