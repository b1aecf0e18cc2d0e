import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { CLI, Http, INCIDENT, Peer, REPAIR, useGym } from "../support/server.ts";

const serve = useGym();
const { ticket, hostname } = TASKS.get(INCIDENT.task).incident(INCIDENT.seed);
const QUERY = `task=${INCIDENT.task}&seed=${INCIDENT.seed}`;

async function repair(client: Client): Promise<void> {
  expect(client.getInstructions()).toContain(ticket);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["bash", "submit"]);
  const results = [];
  for (const command of REPAIR) results.push(await client.callTool({ name: "bash", arguments: { command } }));
  expect(textOf(results[0])).toContain(ticket);
  expect(results.filter(({ isError }) => isError)).toEqual([]);
}

test("a client with sessions gets an episode of its own, whose id the trainer can use", async () => {
  const server = await serve({ maxEpisodes: 2 });
  const [one, other] = [await mcpClient(`${server.url}/mcp?${QUERY}`), await mcpClient(`${server.url}/mcp?${QUERY}`)];
  await repair(one.client);
  const submitted = await one.client.callTool({ name: "submit" });
  expect(submitted).toEqual({ content: [{ type: "text", text: "Submitted. The episode is over." }] });
  expect((await new Http(server, one.transport.sessionId).step("submit")).reward).toBe(1);
  expect(await one.client.callTool({ name: "bash", arguments: { command: "id" } })).toEqual({
    content: [{ type: "text", text: "The episode is over. There is nothing more to do." }],
    isError: true,
  });
  const trainer = await Peer.connect(server, `/ws?session_id=${other.transport.sessionId}`);
  expect((await trainer.step("submit")).reward).toBe(0);
});

test("submit takes a diagnosis, names what is wrong with one, and shows nothing of the key", async () => {
  const server = await serve();
  const { client, transport } = await mcpClient(`${server.url}/mcp?${QUERY}&stages=diagnosis,mitigation`);
  expect(client.getInstructions()).toContain("/root/answer.json");
  const submit = async (given: Record<string, unknown>) =>
    textOf(await client.callTool({ name: "submit", arguments: given }));
  expect(await submit({ causes: [{ component: "ssh", kind: "modes", where: "/etc" }] })).toContain("causes.0.kind");
  expect(await submit({ answer: '{"not_enough_evidence": true}' })).toContain("Your diagnosis is locked.");
  expect(await submit({})).toBe("Submitted. The episode is over.");
  const { observation } = await new Http(server, transport.sessionId).step("submit");
  expect(observation).toMatchObject({ score: 0, diagnosis: { outcome: "abstained" } });
});

test("ending the session frees its slot, and a call to it starts nothing", async () => {
  const server = await serve({ maxEpisodes: 1 });
  const { transport } = await mcpClient(`${server.url}/mcp?${QUERY}`);
  const { sessionId } = transport;
  await expect(mcpClient(`${server.url}/mcp`)).rejects.toThrow(/at capacity/);
  await transport.terminateSession();
  const late = new Client({ name: "late", version: "1" });
  await late.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { sessionId }));
  await expect(late.callTool({ name: "bash", arguments: { command: "id" } })).rejects.toThrow(/no such session/);
  await mcpClient(`${server.url}/mcp`);
});

test("a modern client that skips discovery starts its episode by listing the tools, and not by calling one", async () => {
  const server = await serve();
  const { client: scout } = await mcpClient(`${server.url}/mcp?session_id=scout`, "modern");
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
  onTestFinished(() => client.close());
  const transport = new StreamableHTTPClientTransport(new URL(`${server.url}/mcp?${QUERY}&session_id=mine`));
  await client.connect(transport, { prior: { kind: "modern", discover: scout.getDiscoverResult() } });
  const call = () => client.callTool({ name: "bash", arguments: { command: "hostname" } });
  await expect(call()).rejects.toThrow(/no such session.*tools\/list/);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["bash", "submit"]);
  expect(textOf(await call())).toContain(ticket);
});

describe.each(["legacy", "modern"] as const)("a %s client", (era) => {
  test("plays the episode that the trainer prepared, and cannot replace it", async () => {
    const server = await serve();
    const trainer = new Http(server, "rollout-1");
    await trainer.reset();
    const { client } = await mcpClient(`${server.url}/mcp?session_id=rollout-1&task=limits-as`, era);
    await repair(client);
    expect((await trainer.step("submit")).reward).toBe(1);
  });

  test("starts a session that it names, with the options in the URL", async () => {
    const server = await serve();
    const { client } = await mcpClient(`${server.url}/mcp?${QUERY}&noise=true&episode_id=12&session_id=mine`, era);
    expect(textOf(await client.callTool({ name: "bash", arguments: { command: "hostname" } }))).toContain(hostname);
    expect(await new Http(server, "mine").state()).toMatchObject({ episode_id: "12", options: { noise: true } });
  });

  test("is told of its mistakes, which cost no step", async () => {
    const server = await serve();
    const { client } = await mcpClient(`${server.url}/mcp?session_id=mine`, era);
    for (const name of ["bash", "reset"]) expect((await client.callTool({ name })).isError).toBe(true);
    expect((await new Http(server, "mine").state()).step_count).toBe(0);
  });

  test("over stdio is graded when it leaves, even without a submit", async () => {
    const result = join(scratchDirectory(), "result.jsonl");
    const client = new Client(
      { name: "test", version: "1" },
      era === "modern" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {},
    );
    onTestFinished(() => client.close());
    const args = [
      CLI,
      "mcp",
      INCIDENT.task,
      "--seed",
      `${INCIDENT.seed}`,
      "--result",
      result,
      "--url",
      (await serve()).url,
    ];
    const transport = new StdioClientTransport({ command: process.execPath, args });
    await client.connect(transport);
    await repair(client);
    // The client's own close would kill it after 4 s, however busy the host.
    transport._process.stdin.end();
    await expect.poll(() => readFileSync(result, "utf8"), { timeout: 60_000 }).toContain("\n");
    expect(JSON.parse(readFileSync(result, "utf8"))).toMatchObject({
      task_name: INCIDENT.task,
      score: 1,
      solved: true,
    });
  });
});

test.each([
  ["task=nothing", /nothing/],
  ["sede=3", /sede: is not an option/],
  ["seed=three", /seed/],
])("the URL's %s is refused by name, and holds no slot", async (query, message) => {
  const server = await serve({ maxEpisodes: 1 });
  await expect(mcpClient(`${server.url}/mcp?${query}`)).rejects.toThrow(message);
  await mcpClient(`${server.url}/mcp`);
});
