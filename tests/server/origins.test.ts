import { describe, expect, test } from "vitest";
import { Origins } from "../../src/server/access/origins.ts";
import { Token } from "../../src/server/access/token.ts";
import { Http, INCIDENT, useGym } from "../support/server.ts";
import { knock, LET_IN, refusedWith, statusesFor } from "./knock.ts";

const FRIEND = "https://friend.test";
const serve = useGym();

describe("a browser's request", () => {
  const host = "localhost:8000";

  test.each<[string, Record<string, string>]>([
    ["another site", { origin: "https://evil.test" }],
    ["another port", { origin: "http://localhost:8001" }],
    ["a name that begins like ours", { origin: "http://localhost.evil.test:8000" }],
    ["a name that begins like an allowed one", { origin: `${FRIEND}.evil.test` }],
    ["an allowed name without its TLS", { origin: "http://friend.test" }],
    ["a sandboxed frame or a file", { origin: "null" }],
    ["another site's image", { "sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors" }],
    ["behind a proxy that is not trusted", { origin: "https://gym.test", "x-forwarded-host": "gym.test" }],
  ])("from %s is refused", async (_whence, headers) => {
    expect(await statusesFor(await serve({ allowedOrigins: [FRIEND] }), { host, ...headers })).toEqual(
      refusedWith(403),
    );
  });

  test.each<[string, Record<string, string>]>([
    ["our own page", { origin: `http://${host}` }],
    ["our own page, through TLS", { host: "localhost:443", origin: "https://localhost" }],
    ["our own page, by the proxy's word", { origin: "https://gym.test", "x-forwarded-host": "gym.test" }],
    ["our own page, by the browser's word", { origin: "https://gym.test", "sec-fetch-site": "same-origin" }],
    ["a link or a frame on another site", { "sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate" }],
    ["an allowed site", { origin: FRIEND, "sec-fetch-site": "cross-site" }],
  ])("from %s is served", async (_whence, headers) => {
    const server = await serve({ allowedOrigins: [FRIEND], trustProxy: 1 });
    expect(await statusesFor(server, { host, ...headers })).toEqual(LET_IN);
  });

  test("that is refused does nothing, and cannot be read", async () => {
    const server = await serve();
    const headers = { origin: "https://evil.test", "content-type": "text/plain" };
    const answer = await knock(server, "/reset", { headers, body: INCIDENT });
    expect(JSON.parse(answer.body)).toMatchObject({
      code: "FORBIDDEN",
      message: expect.stringMatching(/--allow-origin/),
    });
    expect(answer.headers).not.toHaveProperty("access-control-allow-origin");
    expect((await new Http(server).state()).episode_id).toBeNull();
  });

  test("from an allowed site passes its preflight, can read replies, and still needs the token", async () => {
    const server = await serve({ allowedOrigins: ["HTTPS://Friend.test:443/"], token: new Token("x".repeat(16)) });
    const readable = { "access-control-allow-origin": FRIEND, vary: "Origin" };
    expect(await knock(server, "/step", { method: "OPTIONS", headers: { origin: FRIEND } })).toMatchObject({
      status: 204,
      headers: { ...readable, "access-control-allow-headers": expect.stringMatching(/Authorization.*X-Session-Id/) },
    });
    expect(await knock(server, "/state", { headers: { origin: FRIEND } })).toMatchObject({
      status: 401,
      headers: readable,
    });
  });
});

describe("the Host header", () => {
  test.each(["evil.test", "evil.test:8000", "127.0.0.1.evil.test", "notlocalhost", "192.0.2.1", "[::1"])(
    "%s is refused on loopback, though the Origin agrees",
    async (host) => {
      const server = await serve();
      expect(await statusesFor(server, { host, origin: `http://${host}` })).toEqual(refusedWith(403));
      expect((await knock(server, "/health", { headers: { host } })).body).toContain("Host: ");
    },
  );

  test.each(["localhost", "LOCALHOST:9", "gym.localhost:9", "127.0.0.2:9", "[::1]:9", "friend.test"])(
    "%s is served on loopback, as through a tunnel or a proxy",
    async (host) => {
      expect(await statusesFor(await serve({ allowedOrigins: [FRIEND] }), { host })).toEqual(LET_IN);
    },
  );

  // With no server, because tests listen only on loopback.
  test("may be anything beyond loopback", () => {
    expect(() => new Origins([], undefined).refuseForeignHost({ host: "node-17:8000" })).not.toThrow();
  });
});
