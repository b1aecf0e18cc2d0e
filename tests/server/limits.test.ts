import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { Http, INCIDENT, Peer, type TestServer, useGym } from "../support/server.ts";

function reclaimed(server: TestServer, episodes: number): Promise<unknown> {
  return vi.waitUntil(() => server.log.filter((line) => line.includes("idle")).length === episodes, 30_000);
}

describe("capacity", () => {
  const serve = useGym();

  test("is shared by all transports, and a refused client may try again on the same socket", async () => {
    const server = await serve({ maxEpisodes: 2 });
    const http = new Http(server);
    await Promise.all([http.reset(), Peer.playing(server)]);
    const late = await Peer.connect(server);
    const full = { code: "CAPACITY_REACHED", retryable: true, active_sessions: 2, max_sessions: 2 };
    expect(await late.refusal("reset", INCIDENT)).toMatchObject(full);
    expect(await new Http(server, "late").post("/reset", INCIDENT)).toMatchObject({ status: 503, json: full });

    await http.reset();
    await http.post("/close");
    await late.reset();
  });

  test("admits no more than its limit from a burst", async () => {
    const server = await serve({ maxEpisodes: 3 });
    const resets = Array.from({ length: 12 }, (_, id) => new Http(server, `${id}`).post("/reset", INCIDENT));
    const statuses = (await Promise.all(resets)).map(({ status }) => status);
    expect(statuses.sort()).toEqual([...Array(3).fill(200), ...Array(9).fill(503)]);
  });

  test("is not used by a socket with no episode, a refused reset or a finished episode", async () => {
    const server = await serve({ maxEpisodes: 1 });
    await Peer.connect(server);
    await (await Peer.connect(server)).refusal("reset", { task: "no-such-task" });
    await (await Peer.playing(server)).step("submit");
    await Peer.playing(server);
  });

  test("is still used by an episode whose next reset was refused", async () => {
    const server = await serve({ maxEpisodes: 1 });
    await (await Peer.playing(server)).refusal("reset", { seed: -1 });
    await expect(Peer.playing(server)).rejects.toThrow("CAPACITY_REACHED");
  });

  test.each([
    ["between steps", { type: "state" }],
    ["in a command", { type: "step", data: { command: "sleep 999" } }],
    ["in grading", { type: "step", data: { command: "submit" } }],
    ["in a reset", { type: "reset", data: INCIDENT }],
  ])("comes back at once from a client that hangs up %s", async (_when, lastFrame) => {
    const server = await serve({ maxEpisodes: 1 });
    for (let round = 0; round < 5; round++) {
      const peer = await Peer.playing(server);
      peer.send(lastFrame);
      peer.socket.close();
      await peer.closed;
    }
    expect(server.log).toEqual([]);
  });

  test("for sessions is made by dropping the least recently used one that has no machine", async () => {
    const server = await serve({ maxSessions: 3 });
    const playing = await Peer.playing(server);
    const [recent, stale] = [await Peer.connect(server), await Peer.connect(server)];
    await recent.state();
    const newest = await Peer.playing(server);
    expect(await stale.closed).toBe(1000);

    await recent.reset();
    expect(await (await Peer.connect(server)).read("error")).toMatchObject({ code: "CAPACITY_REACHED" });
    for (const peer of [playing, recent, newest]) expect(await peer.stdout("echo here")).toBe("here\n");
  });
});

describe("an idle episode", () => {
  const serve = useGym({ limits: { idle_timeout_s: 2 } });
  const lost = { code: "EPISODE_LOST", message: expect.stringContaining("2 s idle") };

  test("gives its slot back, though its client went silent without closing", async () => {
    const server = await serve({ maxEpisodes: 2 });
    for (const silent of await Promise.all([Peer.playing(server), Peer.playing(server)])) silent.socket.pause();
    await reclaimed(server, 2);
    await Promise.all([Peer.playing(server), Peer.playing(server)]);
  });

  test("is an error on every later step, never a fresh machine or a 0, until a reset", async () => {
    const server = await serve();
    const http = new Http(server);
    const [peer] = await Promise.all([Peer.playing(server), http.reset()]);
    await reclaimed(server, 2);
    for (const command of ["ls", "submit"]) {
      expect(await peer.refusal("step", { command })).toMatchObject(lost);
      expect(await http.post("/step", { action: { command } })).toMatchObject({ status: 410, json: lost });
    }
    expect((await http.rpc("tools/call", { name: "submit" })).error).toMatchObject({ data: { code: lost.code } });
    await peer.reset();
    expect(await peer.stdout("echo back")).toBe("back\n");
  });

  test("is not one that is busy with a long command", async () => {
    const peer = await Peer.playing(await serve());
    expect(await peer.stdout("sleep 3; echo awake")).toBe("awake\n");
    expect(await peer.stdout("echo still")).toBe("still\n");
  });
});

describe("keepalive", () => {
  const serve = useGym();

  test("never drops a client for its missing pongs", async () => {
    const peer = await Peer.connect(await serve({ keepaliveS: 0.02 }), "/ws", { autoPong: false });
    await peer.reset();
    await peer.step("kept=yes");
    for (let ping = 0; ping < 20; ping++) await once(peer.socket, "ping");
    expect(await peer.stdout("echo $kept")).toBe("yes\n");
  });

  test("can be switched off, for tunnels that discard control frames", async () => {
    const peer = await Peer.connect(await serve({ keepaliveS: 0 }));
    const pinged = vi.fn();
    peer.socket.on("ping", pinged);
    await peer.reset();
    await peer.step("sleep 0.5");
    expect(pinged).not.toHaveBeenCalled();
  });
});

describe("the limits in the reset observation", () => {
  const limits = { command_timeout_s: 1, grading_timeout_s: 30, max_command_bytes: 100 };
  const serve = useGym({ limits });

  test("are the ones enforced, whatever the action asks for", async () => {
    const peer = await Peer.connect(await serve());
    expect((await peer.reset()).observation.limits).toMatchObject(limits);
    for (const action of [{ command: "sleep 999" }, { command: "sleep 5", timeout_s: 999 }]) {
      expect(await peer.ask("step", action, "observation")).toMatchObject({ observation: { timed_out: true } });
    }
    expect((await peer.step("#".repeat(100))).observation).toMatchObject({ exit_code: 0, timed_out: false });
    expect((await peer.refusal("step", { command: "#".repeat(101) })).message).toContain("the limit is 100");
  });
});
