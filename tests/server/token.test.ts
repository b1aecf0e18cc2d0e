import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { RemoteGym } from "../../src/client/remote-gym.ts";
import { Token } from "../../src/server/access/token.ts";
import { EPISODE_ROUTES } from "../../src/server/routes/episodes.ts";
import { INFO_ROUTES } from "../../src/server/routes/info.ts";
import { Http, INCIDENT, useGym } from "../support/server.ts";
import { knock, LET_IN, refusedWith, statusesFor, UPGRADE } from "./knock.ts";

const SECRET = randomUUID();
const PREFIX = `/t/${SECRET}`;
const BEARER = { authorization: `Bearer ${SECRET}` };

const serveOpenly = useGym();
const serve = () => serveOpenly({ token: new Token(SECRET) });

test.each([
  ["a bearer header", BEARER, ""],
  ["a bearer header in lower case", { authorization: `bearer ${SECRET}` }, ""],
  ["the prefix", {}, PREFIX],
  ["the prefix, beside a header meant for a proxy", { authorization: "Bearer hf_something" }, PREFIX],
])("the token is taken in %s", async (_where, headers, prefix) => {
  expect(await statusesFor(await serve(), headers, prefix)).toEqual(LET_IN);
});

test.each([
  ["nothing", {}, ""],
  ["an empty token", { authorization: "Bearer " }, "/t/"],
  ["the start of the token", { authorization: `Bearer ${SECRET.slice(0, -1)}` }, PREFIX.slice(0, -1)],
  ["more than the token", { authorization: `Bearer ${SECRET}0` }, `${PREFIX}0`],
  ["another scheme", { authorization: `Basic ${SECRET}` }, ""],
  ["a path through /health", {}, "/health/.."],
])("%s is refused", async (_what, headers, prefix) => {
  expect(await statusesFor(await serve(), headers, prefix)).toEqual(refusedWith(401));
});

test("only /health and /ready are open, and a refusal says how to get in", async () => {
  const server = await serve();
  const pages = [
    "/",
    "/docs",
    "/openapi.json",
    "/metrics",
    "/nowhere",
    "/web",
    "/web/main.js",
    "/web/info",
    "/web/watch",
  ].map((path) => ({ method: "GET", path }));
  for (const { method, path } of [...EPISODE_ROUTES, ...INFO_ROUTES, ...pages]) {
    expect((await knock(server, path, { method })).status, path).toBe(["/health", "/ready"].includes(path) ? 200 : 401);
  }
  expect((await knock(server, "/health", { headers: UPGRADE })).status).toBe(401);
  const { headers, body } = await knock(server, "/reset", { body: INCIDENT });
  expect(headers["www-authenticate"]).toBe("Bearer");
  expect(JSON.parse(body)).toMatchObject({ code: "UNAUTHORIZED", message: expect.stringContaining("/t/<token>/") });
});

test("both ways of giving it reach one default episode", async () => {
  const server = await serve();
  await new Http({ url: server.url + PREFIX }).reset({ episode_id: "shared" });
  expect((await knock(server, "/state", { headers: BEARER })).body).toContain('"episode_id":"shared"');
});

test("a browser stays under the prefix, and is told not to pass it on", async () => {
  const { url } = await serve();
  const page = await fetch(`${url}${PREFIX}/`);
  expect([page.url, page.status]).toEqual([`${url}${PREFIX}/web`, 200]);
  expect(page.headers.get("referrer-policy")).toBe("same-origin");
});

test("no reply and no log line holds the token, wherever it was put", async () => {
  const misplaced = [PREFIX, `/${SECRET}/ws`, `/gym${PREFIX}/ws`, `${PREFIX}${PREFIX}/ws`, `/x?token=${SECRET}`];
  const mistaken = ["/", "/nowhere", "/reset", "/ws", "/%zz", "/docs", "/openapi.json"].map((path) => PREFIX + path);
  for (const server of [await serve(), await serveOpenly()]) {
    for (const path of [...misplaced, ...mistaken, `${PREFIX}%zz/ws`]) {
      for (const headers of [{}, BEARER, { ...BEARER, ...UPGRADE }]) {
        expect(JSON.stringify(await knock(server, path, { headers })), path).not.toContain(SECRET);
      }
    }
    expect(server.log.join()).not.toContain(SECRET);
  }
});

test("our client plays with the token in its URL", async () => {
  const gym = await RemoteGym.open((await serve()).url + PREFIX);
  const env = gym.episode();
  await env.reset(INCIDENT);
  expect((await env.step({ command: "echo in" })).observation.stdout).toBe("in\n");
  await gym.close();
});

test("our client names a wrong token as the cause, and quotes it in no failure", async () => {
  const server = await serve();
  const failures = (url: string) =>
    Promise.all(
      [() => RemoteGym.open(url), async () => new RemoteEnv(url, { resetRetries: 0 }).reset()].map((attempt) =>
        attempt().catch(String),
      ),
    );
  const wrong = await failures(`${server.url}${PREFIX}0`);
  expect(wrong).toEqual(Array(2).fill(expect.stringContaining("wants a token")));
  const astray = await failures(`${server.url}${PREFIX}/astray`);
  const malformed = await failures(`ftp://127.0.0.1${PREFIX}`);
  await server.close();
  for (const failure of [...wrong, ...astray, ...malformed, ...(await failures(server.url + PREFIX))]) {
    expect(failure).toMatch(/^GymError/);
    expect(failure).not.toContain(SECRET);
  }
});
