import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openGym } from "../support/gym.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { Http, INCIDENT, Peer, ServeProcess } from "../support/server.ts";
import { childrenOf, footprintOf, holdingsOf, remainsOf } from "./footprint.ts";

const EVENTUALLY = { timeout: 30_000 };
const SPARES = 4;

// Builds the image if need be, and checks that this host's machines are sandboxed.
beforeAll(async () => (await openGym()).close());

async function start(flags: string[] = [], env?: NodeJS.ProcessEnv) {
  const serve = new ServeProcess(flags, env);
  return { serve, pid: serve.child.pid as number, ...(await serve.listening()) };
}

/** An episode in the middle of a command, with a daemon that ignores SIGTERM. */
async function busyPeer(server: { url: string }): Promise<Peer> {
  const peer = await Peer.playing(server);
  await peer.step("(trap '' TERM; exec setsid sleep 999) >/dev/null 2>&1 &");
  peer.send({ type: "step", data: { command: "sleep 999" } });
  peer.socket.ping();
  await once(peer.socket, "pong");
  return peer;
}

describe("flags", () => {
  test("set the limits, and the defaults of a reset", async () => {
    const server = await start(
      `--max-episodes 1 --idle-timeout 90.5 --command-timeout 3 --max-command-bytes 500 --keepalive 0
       --task authoritarian_ssh --seed 5 --episode-id e --max-steps 4 --max-output-bytes 99 --score-scale centered
       --stages mitigation`.split(/\s+/),
    );
    const http = new Http(server);
    const limits = { idle_timeout_s: 90.5, command_timeout_s: 3, max_command_bytes: 500, max_steps: 4 };
    expect((await http.post("/reset")).json).toMatchObject({ observation: { limits } });
    expect(await http.state()).toMatchObject({
      episode_id: "e",
      task_name: INCIDENT.task,
      seed: 5,
      options: { max_output_bytes: 99, score_scale: "centered" },
    });
    await http.reset({ seed: 6, score_scale: "binary" });
    expect(await http.state()).toMatchObject({ seed: 6, options: { max_steps: 4, score_scale: "binary" } });
    await expect(Peer.playing(server)).rejects.toThrow("CAPACITY_REACHED");
  });

  test.each([
    ["--port 70000", /--port.*0 to 65535/],
    ["--max-episodes 0", /--max-episodes.*from 1/],
    ["--idle-timeout soon", /--idle-timeout.*seconds/],
    ["--max-output-bytes 1", /max_output_bytes: /],
    ["--stages triage", /stages\.0: /],
    ["--task ssh-strictmode", /Did you mean ssh-strictmodes/],
    ["--reward-mode dense --score-scale binary", /dense needs/],
    // Should the refusal ever fail, the unknown task stops the server before it listens.
    ["--host 0.0.0.0 --task none", /--trusted-network/],
    ["--host :: --task none", /--trusted-network/],
    ["--host= --task none", /--host: expected an address/],
  ])("%s is refused with its cause", async (flags, cause) => {
    const serve = new ServeProcess(flags.split(" "));
    expect(await serve.exited).toBe(1);
    expect(serve.stderr).toMatch(cause);
    expect(serve.stderr).not.toMatch(/^\s+at /m);
  });

  test("--trusted-network allows an address beyond loopback, with a warning", async () => {
    // The unknown task stops the server after the warning, so that this test exposes nothing.
    const serve = new ServeProcess(["--host", "0.0.0.0", "--trusted-network", "--task", "no-such-task"]);
    await serve.exited;
    expect(serve.stderr).toMatch(/^Warning: anyone who can reach 0\.0\.0\.0.*no task "no-such-task"/ms);
  });

  test("a port that is taken is named", async () => {
    const { port } = new URL((await start()).url);
    const second = new ServeProcess(["--port", port]);
    expect(await second.exited).toBe(1);
    expect(second.stderr).toContain(`Port ${port} on 127.0.0.1 is taken`);
  });
});

test("no variable of the server's is visible in a machine", async () => {
  const secret = randomUUID();
  const peer = await Peer.playing(await start([], { OPENAI_API_KEY: secret }), { max_output_bytes: 2 ** 20 });
  const { stdout, truncated } = (await peer.step("set; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")).observation;
  expect(truncated).toBe(false);
  expect(stdout).toContain("PATH=");
  expect(stdout).not.toContain(secret);
});

test.each(["SIGTERM", "SIGINT"] as const)("%s ends episodes with an error, and leaves nothing", async (signal) => {
  const server = await start();
  const peer = await busyPeer(server);
  // Neither a client that has stopped reading nor a request that never finishes may hold the server up.
  (await Peer.playing(server)).socket.pause();
  const unfinished = connect(Number(new URL(server.url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void unfinished.destroy());
  unfinished.write("POST /step HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{");
  await new Http(server).reset();
  const footprint = footprintOf(server.pid);

  server.serve.child.kill(signal);
  expect(await peer.read("error")).toMatchObject({ code: "EPISODE_LOST", retryable: true });
  expect(await peer.closed).toBe(1001);
  // It exits with 1 if it has to give up.
  expect(await server.serve.exited).toBe(0);
  expect(remainsOf(footprint)).toEqual([]);
});

test.runIf(CAN_RUN_NATIVE).each([
  ["the server", false],
  ["the server and its launcher", true],
])("after SIGKILL of %s, no process, mount or cgroup remains by the next start", async (_victims, withLauncher) => {
  const server = await start();
  const [, , site] = await Promise.all([busyPeer(server), busyPeer(server), Peer.connect(server)]);
  await site.reset({ task: "site-1", seed: 0 });
  const footprint = footprintOf(server.pid);
  expect(footprint.processes.length).toBeGreaterThan(30);
  expect(footprint.cgroups).not.toEqual([]);

  const victims = withLauncher ? [server.pid, ...childrenOf(server.pid)] : [server.pid];
  // All are stopped first, so that none can clean up after another.
  for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of victims) process.kill(pid, signal);
  const next = await start();
  expect(remainsOf(footprint)).toEqual([]);
  await Peer.playing(next);
});

test.runIf(CAN_RUN_NATIVE)(
  "after 500 resets on one connection and the client's death, the server is back at its baseline",
  async () => {
    const server = await start(["--spares", String(SPARES)]);
    const holdings = () => holdingsOf(server.pid);
    // The relay, the nursery, and a keeper and a PID 1 for each machine that is booted ahead.
    await expect.poll(() => holdings().processes, EVENTUALLY).toBe(2 + 2 * SPARES);
    const baseline = holdings();

    const peer = await Peer.connect(server);
    for (let reset = 0; reset < 500; reset++) await peer.reset({ seed: Math.floor(reset / 3) });
    expect(holdings().cgroups).toBeGreaterThan(0);
    peer.socket.terminate();

    // At most, not exactly: the baseline may include the machine that proves the host at start-up.
    const grown = () => Object.entries(holdings()).filter(([kind, count]) => count > baseline[kind]);
    await expect.poll(grown, EVENTUALLY).toEqual([]);
  },
  300_000,
);
