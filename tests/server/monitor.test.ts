import { expect, test } from "vitest";
import { Token } from "../../src/server/access/token.ts";
import { visitorQuota } from "../../src/server/limits.ts";
import type { Ending } from "../../src/server/sessions/monitor.ts";
import { Http, INCIDENT, Peer, REPAIR, ServeProcess, useGym } from "../support/server.ts";

const serve = useGym();
const metricsOf = async ({ url }: { url: string }) => (await (await fetch(`${url}/metrics`)).text()).split("\n");

test("every episode is counted once, by how it ended", async () => {
  const endings: Ending[] = [];
  const server = await serve({ maxEpisodes: 1, onEnding: (ending) => endings.push(ending) });
  const http = new Http(server);
  for (const commands of [
    [...REPAIR, "submit"],
    ["submit"],
    ["rm /etc/profile.d/history.sh", "submit"],
    ["true"],
    [],
  ]) {
    await http.reset();
    for (const command of commands) await http.step(command);
  }
  expect((await http.post("/reset", { task: "nothing" })).status).toBe(422);
  expect((await new Http(server, "another").post("/reset")).status).toBe(503);
  expect(await metricsOf(server)).toEqual(
    expect.arrayContaining([
      ...["solved", "unsolved", "harm", "ungraded"].map((outcome) => `rootgym_episodes_total{outcome="${outcome}"} 1`),
      'rootgym_episodes_total{outcome="lost"} 0',
      'rootgym_errors_total{code="CAPACITY_REACHED"} 1',
      'rootgym_work_seconds_count{work="reset"} 5',
      'rootgym_work_seconds_count{work="grading"} 3',
      "rootgym_episodes_live 1",
      expect.stringMatching(/^process_resident_memory_bytes \d+/),
    ]),
  );
  await http.post("/close");
  await http.reset();
  await server.close();
  expect(endings.map(({ outcome, score, steps }) => [outcome, score, steps])).toEqual([
    ["solved", 1, REPAIR.length + 1],
    ["unsolved", 0, 1],
    ["harm", 0, 2],
    ["ungraded", null, 1],
    ["ungraded", null, 0],
    ["lost", null, 0],
  ]);
});

test("on a public server, metrics need the token and readiness does not", async () => {
  const secret = "0123456789abcdef0123";
  const { url } = await serve({ quota: visitorQuota(), token: new Token(secret) });
  const statusOf = async (path: string) => (await fetch(url + path)).status;
  expect(await Promise.all(["/metrics", `/t/${secret}/metrics`, "/ready"].map(statusOf))).toEqual([401, 200, 200]);
});

test("a draining server finishes its episodes, starts none, logs them as JSON and exits", async () => {
  const served = new ServeProcess(["--drain", "600", "--log-format", "json"]);
  const server = await served.listening();
  const peer = await Peer.playing(server);
  served.child.kill("SIGTERM");
  const http = new Http(server);
  await expect.poll(async () => (await http.request("/ready")).status, { timeout: 30_000 }).toBe(503);
  expect((await http.request("/health")).status).toBe(200);
  expect(await peer.refusal("reset")).toMatchObject({ code: "CAPACITY_REACHED", retryable: true });
  for (const command of REPAIR) await peer.step(command);
  expect((await peer.step("submit")).reward).toBe(1);
  expect(await served.exited).toBe(0);
  const logged = served.stderr.split("\n").filter((line) => line.startsWith("{"));
  expect(logged.map((line) => JSON.parse(line))).toMatchObject([
    { event: "episode", task_name: INCIDENT.task, seed: INCIDENT.seed, outcome: "solved", score: 1 },
  ]);
});

test("a drain ends at its limit", async () => {
  const server = await serve();
  const peer = await Peer.playing(server);
  await server.drain(100);
  expect(await peer.stdout("echo still here")).toBe("still here\n");
});
