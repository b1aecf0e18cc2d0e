import { expect, onTestFinished, test } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { balance, liveOn, threeOf } from "../support/haproxy.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { Http, INCIDENT, Peer, REPAIR, ServeProcess, useGym } from "../support/server.ts";

const serve = useGym({ defaults: INCIDENT });
const PATIENTLY = { timeout: 30_000 };

test("sockets go to the replica with the fewest", async () => {
  const replicas = await threeOf(() => serve());
  const front = await balance(replicas);
  for (let count = 0; count < 3; count++) await Peer.playing(front);
  expect(await Promise.all(replicas.map(liveOn))).toEqual([1, 1, 1]);
});

test("a session stays on its replica, however a request names it", async () => {
  const front = await balance(await threeOf(() => serve()));
  const thrice = async (run: (command: string) => Promise<string | undefined>) => {
    for (const count of [1, 2, 3]) expect(await run("echo count $((++n))")).toContain(`count ${count}`);
    await run("n=0");
  };
  const byParameter = (session_id: string) => async (command: string) =>
    JSON.stringify(await new Http(front).rpc("tools/call", { session_id, name: "bash", arguments: { command } }));

  for (const http of [new Http(front), new Http(front, "a+b/c")]) {
    await http.reset();
    await thrice((command) => http.stdout(command));
  }
  const { session_id: created } = (await new Http(front).rpc("openenv/session/create")).result;
  await thrice(byParameter(created));
  const { client, transport } = await mcpClient(`${front.url}/mcp`);
  await thrice(async (command) => textOf(await client.callTool({ name: "bash", arguments: { command } })));

  for (const id of ["a+b/c", created, transport.sessionId]) {
    const peer = await Peer.connect(front, `/ws?session_id=${encodeURIComponent(id)}`);
    await thrice((command) => peer.stdout(command));
    await thrice((command) => new Http(front, id).stdout(command));
    await thrice(byParameter(id));
  }
});

test("a draining replica keeps its episode, and the session's next one goes elsewhere", async () => {
  const replicas = await threeOf(() => serve());
  const front = await balance(replicas);
  const http = new Http(front, "rollout");
  await http.reset();
  const at = (await Promise.all(replicas.map(liveOn))).indexOf(1);
  void replicas[at].drain(0);
  await expect.poll(front.log, PATIENTLY).toContain(`replica-${at + 1} is DOWN`);
  for (const command of REPAIR) await http.step(command);
  expect((await http.step("submit")).reward).toBe(1);
  await http.reset();
  for (const count of [1, 2, 3]) expect(await http.stdout("echo $((++n))")).toBe(`${count}\n`);
  expect(await liveOn(replicas[at])).toBe(0);
});

// Three emulated guests would starve each other.
test.runIf(CAN_RUN_NATIVE)("killing a replica fails its own episodes with an error, and no others", async () => {
  const processes = [0, 1, 2].map(() => new ServeProcess(["--max-episodes", "2"]));
  const replicas = await Promise.all(processes.map((one) => one.listening()));
  const front = await balance(replicas);
  const envs = Array.from({ length: 6 }, () => new RemoteEnv(front.url, { firstBackoffMs: 10 }));
  onTestFinished(() => void envs.map((env) => env.close()));
  for (const env of envs) await env.reset(INCIDENT);
  processes[0].child.kill("SIGKILL");
  await processes[0].exited;
  const play = async (env: RemoteEnv) => {
    for (const command of REPAIR) await env.step({ command });
    return (await env.step({ command: "submit" })).reward;
  };
  const endings = await Promise.all(envs.map((env) => play(env).catch((error) => error.code)));
  expect(endings.sort()).toEqual([1, 1, 1, 1, "EPISODE_LOST", "EPISODE_LOST"]);
  await Promise.all(envs.map((env) => env.close()));
  for (const env of envs.slice(0, 4)) await env.reset(INCIDENT);
  expect(await Promise.all(replicas.slice(1).map(liveOn))).toEqual([2, 2]);
});
