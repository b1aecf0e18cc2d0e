import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { NO_EPISODE } from "../../src/protocol/state.ts";
import { MOST_WAITING_REQUESTS } from "../../src/server/limits.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { Http, INCIDENT, Peer, REPAIR, useGym } from "../support/server.ts";

const serve = useGym();

describe("an episode", () => {
  test("is played to a score, with reward and done beside the observation", async () => {
    const peer = await Peer.connect(await serve());
    expect(await peer.state()).toEqual(NO_EPISODE);
    expect(await peer.reset({ task: "authoritarian_ssh" })).toMatchObject({ reward: null, done: false });
    for (const command of REPAIR) expect(await peer.step(command)).toMatchObject({ reward: 0, done: false });
    expect(await peer.step("submit")).toMatchObject({ reward: 1, done: true, observation: { solved: true } });
    expect(await peer.state()).toMatchObject({ task_name: INCIDENT.task, seed: INCIDENT.seed, done: true });

    peer.send({ type: "close" });
    expect(await peer.closed).toBe(1000);
    expect(peer.unread).toEqual([]);
  });

  test("takes no step after its end, not even another submit", async () => {
    const peer = await Peer.playing(await serve());
    expect(await peer.step("submit")).toMatchObject({ reward: 0, done: true });
    for (const command of ["ls", "submit"]) {
      expect(await peer.refusal("step", { command })).toMatchObject({ code: "EXECUTION_ERROR", retryable: false });
    }
  });

  test("dies with its socket: a step after reconnecting is an error, never a fresh machine or a 0", async () => {
    const server = await serve();
    (await Peer.playing(server)).socket.terminate();
    const peer = await Peer.connect(server);
    for (const data of [{ command: "submit" }, { type: "call_tool", tool_name: "submit" }]) {
      expect(await peer.refusal("step", data)).toMatchObject({
        code: "EXECUTION_ERROR",
        message: expect.stringContaining("Reset first"),
      });
    }
  });

  test("is the same for eight resets with one seed", async () => {
    const server = await serve();
    const peers = await Promise.all(Array.from({ length: 8 }, () => Peer.connect(server)));
    const openings = await Promise.all(peers.map((peer) => peer.reset()));
    expect(new Set(openings.map((opening) => JSON.stringify(opening))).size).toBe(1);
  });

  test.runIf(CAN_RUN_NATIVE)("sees none of 63 others that write the same path and bind the same port", async () => {
    const server = await serve();
    const peers = await Promise.all(Array.from({ length: 64 }, () => Peer.playing(server)));
    const listen = (value: number) => `echo ${value} > /srv/mine; perl -MIO::Socket::INET -e '
      $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:7777", Listen => 1) or die $!;
      fork and exit;
      print { $server->accept } "${value}\\n"'`;
    const bound = await Promise.all(peers.map((peer, value) => peer.step(listen(value))));
    expect(bound.map(({ observation }) => observation.stderr)).toEqual(peers.map(() => ""));
    const seen = await Promise.all(peers.map((peer) => peer.stdout("cat /srv/mine; head -1 </dev/tcp/127.0.0.1/7777")));
    expect(seen).toEqual(peers.map((_, value) => `${value}\n${value}\n`));
  });
});

describe("replies", () => {
  test("keep their order after a slow command, and their step numbers expose a client that gave up waiting", async () => {
    const peer = await Peer.playing(await serve());
    peer.send({ type: "step", data: { command: "sleep 1; echo a" } });
    peer.socket.send("{");
    peer.send({ type: "step", data: { command: "echo b" } });
    peer.send({ type: "close" });
    await peer.closed;
    expect(peer.unread).toMatchObject([
      { data: { observation: { stdout: "a\n", step: 1 } } },
      { data: { code: "INVALID_JSON" } },
      { data: { observation: { stdout: "b\n", step: 2 } } },
    ]);
  });

  test("all arrive when far more requests are pipelined than may wait", async () => {
    const numbers = Array.from({ length: 8 * MOST_WAITING_REQUESTS }, (_, number) => number);
    const peer = await Peer.playing(await serve(), { max_steps: 1000 });
    for (const number of numbers) peer.send({ type: "step", data: { command: `echo ${number} #${"x".repeat(2000)}` } });
    for (const number of numbers) {
      expect(await peer.read("observation")).toMatchObject({ observation: { stdout: `${number}\n` } });
    }
  });

  test("are not piled up for a client that has stopped reading", async () => {
    const server = await serve();
    const http = new Http(server, "slow");
    await http.reset({ max_steps: 1000, max_output_bytes: 2 ** 20 });
    const peer = await Peer.connect(server, "/ws?session_id=slow");
    peer.socket.pause();
    const steps = 100;
    for (let step = 0; step < steps; step++) peer.send({ type: "step", data: { command: "yes | head -c 1M" } });

    // Each look at the state takes its turn between two steps, so two equal counts mean that the steps have stalled.
    let taken = 0;
    await vi.waitUntil(
      async () => {
        const before = taken;
        taken = (await http.state()).step_count;
        return taken > 0 && taken === before;
      },
      { timeout: 60_000 },
    );
    expect(taken).toBeLessThan(steps / 2);

    peer.socket.resume();
    for (let step = 1; step <= steps; step++) {
      expect(await peer.read("observation")).toMatchObject({ observation: { step } });
    }
  });

  test("are not compressed, though the client offers it", async () => {
    const peer = await Peer.connect(await serve(), "/ws", { perMessageDeflate: true });
    expect(peer.socket.extensions).toBe("");
  });

  test("do not hold up a pong", async () => {
    const peer = await Peer.playing(await serve());
    peer.send({ type: "step", data: { command: "sleep 999" } });
    peer.socket.ping("there?");
    expect(String(await once(peer.socket, "pong"))).toBe("there?");
    expect(peer.unread).toEqual([]);
  });
});

describe("a bad frame", () => {
  const step = (data: unknown) => JSON.stringify({ type: "step", data });
  const reset = (data: unknown) => JSON.stringify({ type: "reset", data });

  test.each([
    ["text that is not JSON", "ls", "INVALID_JSON", /not JSON/],
    ["an empty frame", "", "INVALID_JSON", /not JSON/],
    ["a binary frame", Buffer.from("{}"), "SESSION_ERROR", /binary/],
    ["an array", "[[]]", "SESSION_ERROR", /JSON object/],
    ["null", "null", "SESSION_ERROR", /JSON object/],
    ["no type", "{}", "UNKNOWN_TYPE", /^type: expected one of reset/],
    ["the validator's probe", '{"type":"validation_open"}', "UNKNOWN_TYPE", /"validation_open"/],
    ["options outside data", '{"type":"reset","seed":1}', "VALIDATION_ERROR", /"seed"/],
    ["a step without data", step(undefined), "VALIDATION_ERROR", /^action: /],
    ["a wrapped action", step({ action: { command: "ls" } }), "VALIDATION_ERROR", /^command: .*"action"/],
    ["a command that is a number", step({ command: 1 }), "VALIDATION_ERROR", /^command: /],
    ["a negative timeout", step({ command: "ls", timeout_s: -1 }), "VALIDATION_ERROR", /^timeout_s: /],
    ["too long a command", step({ command: "\0".repeat(2 ** 20 + 1) }), "VALIDATION_ERROR", /limit is 1048576/],
    ["a seed that is text", reset({ seed: "abc" }), "VALIDATION_ERROR", /^seed: /],
    ["a misspelt task", reset({ task: "ssh-strictmode" }), "VALIDATION_ERROR", /Did you mean ssh-strictmodes/],
  ])("gets an error that names the cause, and the episode goes on: %s", async (_name, frame, code, message) => {
    const peer = await Peer.playing(await serve());
    await peer.step("kept=yes");
    peer.socket.send(frame);
    expect(await peer.read("error")).toMatchObject({ code, message: expect.stringMatching(message), retryable: false });
    expect((await peer.step("echo $kept")).observation).toMatchObject({ stdout: "yes\n", step: 2 });
  });

  test("over 16 MB closes the socket with 1009, and frees its slot", async () => {
    const server = await serve({ maxEpisodes: 1 });
    const peer = await Peer.playing(server);
    peer.socket.send("x".repeat(16 * 2 ** 20 + 1));
    expect(await peer.closed).toBe(1009);
    await Peer.playing(server);
  });
});

test("an unknown path is refused before the upgrade", async () => {
  await expect(Peer.connect(await serve(), "/socket")).rejects.toThrow("404");
});
