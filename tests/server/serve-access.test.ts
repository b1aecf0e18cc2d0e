import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Proxies } from "../../src/server/access/proxies.ts";
import { UrlFile } from "../../src/server/url-file.ts";
import { openGym } from "../support/gym.ts";
import { SANDBOX } from "../support/privileges.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { Http, INCIDENT, Peer, ServeProcess } from "../support/server.ts";
import { knock, LET_IN, refusedWith, statusesFor } from "./knock.ts";

const SECRET = randomUUID();

const [, ...DOCKER_CMD]: string[] = JSON.parse(readFileSync("Dockerfile", "utf8").split("\nCMD ").at(-1) ?? "");
/** What OpenEnv's from_docker_image gets, but on loopback. */
const CONTAINER_FLAGS = [...DOCKER_CMD, "--host", "127.0.0.1"];

// Builds the image if need be, and checks that this host's machines are sandboxed.
beforeAll(async () => (await openGym()).close());

test.each([
  ["--token", ["--token", SECRET], {}],
  ["ROOTGYM_TOKEN", [], { ROOTGYM_TOKEN: SECRET }],
  ["ROOTGYM_TOKEN under --trusted-network", ["--trusted-network"], { ROOTGYM_TOKEN: SECRET }],
  ["ROOTGYM_TOKEN under the container's command", CONTAINER_FLAGS, { ROOTGYM_TOKEN: SECRET }],
])("%s guards the server, and is written nowhere", async (_how, flags, env) => {
  const urlFile = join(scratchDirectory(), "url");
  const serve = new ServeProcess([...flags, "--url-file", urlFile], env);
  const server = await serve.listening();
  expect(await statusesFor(server, {})).toEqual(refusedWith(401));
  expect(await statusesFor(server, {}, `/t/${SECRET}`)).toEqual(LET_IN);
  expect(serve.stdout).toContain("token required");
  expect(serve.stdout + serve.stderr + readFileSync(urlFile, "utf8")).not.toContain(SECRET);
});

test.each([
  ["--token hunter2", /token must be 16 to 256 characters/],
  ["--token=", /token must be 16 to 256 characters/],
  ["--token hunter2/hunter2/hunter2", /token goes in URLs/],
  ["--max-episodes-per-client 3", /needs --public/],
  ["--token-or-quota --trusted-network", /cannot be used with/],
  ["--trust-proxy 0", /--trust-proxy.*from 1 to 16/],
  ["--trust-proxy 10.0.0.0/33", /--trust-proxy.*nor a subnet/],
  ["--allow-origin *", /--allow-origin.*Expected an origin/],
  ["--allow-origin https://friend.test/page", /--allow-origin.*no path/],
  ["--url-file /no/such/directory/url", /--url-file: cannot write.*ENOENT/],
])("%s is refused with its cause", async (flags, cause) => {
  const serve = new ServeProcess(flags.split(" "));
  expect(await serve.exited).toBe(1);
  expect(serve.stderr).toMatch(cause);
  expect(serve.stderr).not.toContain("hunter2");
});

test.each([
  ["a token", ["--token", SECRET]],
  ["--public", ["--public", "--sandbox", SANDBOX]],
  ["--token-or-quota", ["--token-or-quota"]],
])("%s allows an address beyond loopback", async (_what, flags) => {
  // The unknown task stops the server before it listens, so that this test exposes nothing.
  const serve = new ServeProcess(["--host", "0.0.0.0", "--task", "no-such-task", ...flags]);
  await serve.exited;
  expect(serve.stderr).toMatch(/^rootgym: .*no task "no-such-task"/);
});

test("with no token, the container's command gives an address two machines", async () => {
  const server = await new ServeProcess(CONTAINER_FLAGS).listening();
  await Peer.playing(server);
  await Peer.playing(server);
  await expect(Peer.playing(server)).rejects.toThrow("2 of 2");
});

describe("--public", () => {
  test("takes the vm host, even as root", { timeout: 300_000 }, async () => {
    const serve = new ServeProcess(["--public"]);
    await serve.listening();
    await expect.poll(() => serve.stdout).toContain("public, 2 for each client) with the vm sandbox");
  });

  test("tightens the limits, and warns of a shared kernel", async () => {
    const serve = new ServeProcess(["--public", "--sandbox", SANDBOX]);
    const server = await serve.listening();
    const http = new Http(server);
    expect((await http.reset()).observation.limits).toMatchObject({ idle_timeout_s: 300, max_command_bytes: 65_536 });
    expect((await http.post("/step", "x".repeat(2 ** 21))).status).toBe(413);
    await Peer.playing(server);
    await expect(Peer.playing(server)).rejects.toThrow("2 of 2");
    expect(serve.stderr.includes("this host's own kernel")).toBe(SANDBOX === "native");
  });

  test("yields to the flags that are given", async () => {
    const flags = `--idle-timeout 1800 --sandbox ${SANDBOX} --public --max-episodes-per-client 1 --trust-proxy
                   --allow-origin https://a.test --allow-origin https://b.test`;
    const server = await new ServeProcess(flags.split(/\s+/)).listening();
    expect((await (await Peer.connect(server)).reset()).observation.limits?.idle_timeout_s).toBe(1800);
    await expect(Peer.playing(server)).rejects.toThrow("1 of 1");
    const headers = { "x-forwarded-for": "192.0.2.1", origin: "https://a.test" };
    expect((await knock(server, "/reset", { headers, body: INCIDENT })).status).toBe(200);
  });
});

// With no server, because tests connect only from loopback.
test("a count of proxies covers no peer on the internet", () => {
  const peers = ["10.1.2.3", "::ffff:172.17.0.1", "fd00::1", "192.0.2.1", "2001:db8::1"];
  expect(peers.map((peer) => new Proxies(1).includes(peer))).toEqual([true, true, true, false, false]);
});

describe("--url-file", () => {
  test("appears once the server answers, and goes when it stops", async () => {
    const directory = scratchDirectory();
    const path = join(directory, "url");
    const serve = new ServeProcess(["--url-file", path]);
    await expect.poll(() => existsSync(path), { timeout: 100_000, interval: 5 }).toBe(true);
    const text = readFileSync(path, "utf8");
    expect((await knock({ url: text.trim() }, "/health")).status).toBe(200);
    expect(text).toBe(`${(await serve.listening()).url}\n`);
    serve.child.kill("SIGTERM");
    expect(await serve.exited).toBe(0);
    expect(readdirSync(directory)).toEqual([]);
  });

  test("that a killed server left does not outlast a failed start", async () => {
    const path = join(scratchDirectory(), "url");
    writeFileSync(path, "http://127.0.0.1:1\n");
    expect(await new ServeProcess(["--url-file", path, "--task", "no-such-task"]).exited).toBe(1);
    expect(existsSync(path)).toBe(false);
  });

  test("replaces nothing but a regular file", async () => {
    await expect(UrlFile.claim(scratchDirectory())).rejects.toThrow("not a regular file");
  });

  test("names the host when the server is on every address, and is left to a successor", async () => {
    const path = join(scratchDirectory(), "url");
    const first = await UrlFile.claim(path);
    await first.write("http://[::]:8001");
    await (await UrlFile.claim(path)).write("http://0.0.0.0:8002");
    await first.remove();
    expect(readFileSync(path, "utf8")).toBe(`http://${hostname()}:8002\n`);
  });
});
