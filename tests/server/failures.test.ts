import { describe, expect, onTestFinished, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { Catalogue } from "../../src/tasks/catalogue/catalogue.ts";
import type { Incident } from "../../src/tasks/incident/incident.ts";
import type { Task } from "../../src/tasks/incident/task.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { Http, INCIDENT, Peer, useGym } from "../support/server.ts";
import { childrenOf } from "./footprint.ts";

const sound = TASKS.get(INCIDENT.task);

function flawed(id: string, flaw: Partial<Incident>): Task {
  return {
    ...sound,
    info: { ...sound.info, id, aliases: [] },
    incident: (seed) => ({ ...sound.incident(seed), ...flaw }),
  };
}

const crash = () => Promise.reject(new TypeError("a bug in the task"));
const lost = { code: "EPISODE_LOST", retryable: true, message: expect.stringContaining("no score") };

describe("a bug in a task", () => {
  const tasks = new Catalogue([
    sound,
    flawed("cannot-start", { live: crash }),
    flawed("cannot-grade", { checks: [{ id: "crashes", claim: "It holds.", weight: 1, test: crash }] }),
  ]);
  const serve = useGym({ tasks, defaults: INCIDENT });

  test("that stops a start is retryable, logged, and frees the slot", async () => {
    const server = await serve({ maxEpisodes: 1 });
    const peer = await Peer.playing(server);
    expect(await peer.refusal("reset", { task: "cannot-start" })).toMatchObject({
      code: "FACTORY_ERROR",
      retryable: true,
    });
    expect(await peer.refusal("step", { command: "submit" })).toMatchObject({ code: "EXECUTION_ERROR" });
    expect(await new Http(server).post("/reset", { task: "cannot-start" })).toMatchObject({ status: 503 });
    expect(server.log).toEqual(Array(2).fill(expect.stringContaining("a bug in the task")));
    await Peer.playing(server);
  });

  test("that crashes the grader is an error on every transport, where a failed attempt is a 0", async () => {
    const server = await serve({ maxEpisodes: 1 });
    const broken = { task: "cannot-grade" };
    const submits = [{ command: "submit" }, { type: "call_tool", tool_name: "submit" }];
    for (const submit of submits) {
      const peer = await Peer.playing(server, broken);
      expect(await peer.refusal("step", submit)).toMatchObject(lost);
      expect(await peer.refusal("step", { command: "submit" })).toMatchObject(lost);
    }

    const http = new Http(server);
    await http.reset(broken);
    expect((await http.rpc("tools/call", { name: "submit" })).error).toMatchObject({ data: { code: lost.code } });
    expect(await http.post("/step", { action: { command: "submit" } })).toMatchObject({ status: 410, json: lost });

    expect(await (await Peer.playing(server)).step("submit")).toMatchObject({ reward: 0, done: true });
  });
});

describe.runIf(CAN_RUN_NATIVE)("a launcher", () => {
  const serve = useGym({ limits: { grading_timeout_s: 2 } });

  /** The gym's launcher is the one child of this test's process. */
  function signalLauncher(signal: NodeJS.Signals): void {
    const children = childrenOf(process.pid);
    expect(children).toHaveLength(1);
    process.kill(children[0] as number, signal);
  }

  test("that stalls makes grading time out with an error, not a 0", async () => {
    const peer = await Peer.playing(await serve());
    signalLauncher("SIGSTOP");
    onTestFinished(() => signalLauncher("SIGCONT"));
    expect(await peer.refusal("step", { command: "submit" })).toMatchObject(lost);
  });

  test("that dies loses its episodes, and the server goes on", async () => {
    const peer = await Peer.playing(await serve({ maxEpisodes: 1 }));
    signalLauncher("SIGKILL");
    expect(await peer.refusal("step", { command: "submit" })).toMatchObject(lost);
    await peer.reset();
    expect(await peer.stdout("echo back")).toBe("back\n");
  });
});
