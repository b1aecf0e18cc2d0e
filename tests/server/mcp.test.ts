import { describe, expect, test } from "vitest";
import { z } from "zod";
import { RpcResponse, ToolResult } from "../../src/protocol/mcp.ts";
import { Verdict } from "../../src/protocol/step.ts";
import { Http, INCIDENT, Peer, REPAIR, rpcRequest, type TestServer, useGym } from "../support/server.ts";

const serve = useGym({ defaults: INCIDENT });

type Rpc = (method: string, params?: object) => Promise<RpcResponse>;

/** An agent's connection, and the trainer's to the same episode. */
interface Seats {
  readonly rpc: Rpc;
  readonly trainer: Pick<Http, "step" | "reset">;
}

async function createSession(rpc: Rpc): Promise<string> {
  return z.object({ session_id: z.string() }).parse((await rpc("openenv/session/create")).result).session_id;
}

async function call(rpc: Rpc, name: string, args?: object): Promise<ToolResult> {
  const response = await rpc("tools/call", { name, arguments: args });
  expect(response).not.toHaveProperty("error");
  return ToolResult.loose().parse(response.result);
}

function overHttp(server: TestServer, session_id?: string): Rpc {
  return (method, params) => new Http(server).rpc(method, { session_id, ...params });
}

function overFrames(peer: Peer): Rpc {
  return async (method, params) => RpcResponse.parse(await peer.ask("mcp", rpcRequest(method, params), "mcp"));
}

const TRANSPORTS: Record<string, (server: TestServer) => Promise<Seats>> = {
  async "POST /mcp with a session_id"(server) {
    const id = await createSession(overHttp(server));
    return { rpc: overHttp(server, id), trainer: await Peer.connect(server, `/ws?session_id=${id}`) };
  },
  async "POST /mcp on the default episode"(server) {
    const trainer = new Http(server);
    await trainer.reset();
    return { rpc: overHttp(server), trainer };
  },
  async "a WebSocket at /mcp"(server) {
    const peer = await Peer.connect(server, "/mcp");
    const rpc: Rpc = async (method, params) => {
      peer.send(rpcRequest(method, params));
      return RpcResponse.parse(await peer.next());
    };
    return { rpc, trainer: new Http(server, await createSession(rpc)) };
  },
  async "mcp frames on /ws"(server) {
    const trainer = await Peer.playing(server);
    return { rpc: overFrames(trainer), trainer };
  },
};

function expectNoVerdict(result: unknown): void {
  expect(JSON.stringify(result)).not.toMatch(/"(reward|score|solved|harm|reasoning|checks)"/);
}

describe.each(Object.entries(TRANSPORTS))("over %s", (_name, sit) => {
  test("an agent solves an episode, and only the trainer learns the score", async () => {
    const { rpc, trainer } = await sit(await serve());
    expect((await rpc("tools/list")).result).toMatchObject({
      tools: [{ name: "bash", inputSchema: { required: ["command"] } }, { name: "submit" }],
    });
    expect(await call(rpc, "bash", { command: "echo out; echo err >&2; false" })).toMatchObject({
      data: expect.stringMatching(/exit code: 1.*out.*err/s),
      structured_content: { stdout: "out\n", stderr: "err\n", exit_code: 1, ticket: expect.stringMatching(/\w/) },
      is_error: false,
    });
    for (const command of REPAIR) await call(rpc, "bash", { command });
    expectNoVerdict(await call(rpc, "submit"));

    const last = await trainer.step("submit");
    expect(last).toMatchObject({ reward: 1, done: true });
    expect(Verdict.parse(last.observation)).toMatchObject({ score: 1, solved: true });
    expect((await rpc("tools/call", { name: "submit" })).error?.message).toContain("The episode is over");
  });

  test("a bad call gets JSON-RPC's error for it, and costs no step", async () => {
    const { rpc } = await sit(await serve());
    for (const [method, params, code, message] of [
      ["initialize", {}, -32601, /"initialize"/],
      ["constructor", {}, -32601, /"constructor"/],
      ["tools/call", {}, -32602, /^name: /],
      ["tools/call", { name: "reset" }, -32602, /no tool "reset"/],
      ["tools/call", { name: "bash", arguments: { cmd: "ls" } }, -32602, /^command: /],
      ["tools/list", { session_id: "zz" }, -32602, /no session "zz"/],
      ["openenv/session/close", { session_id: null }, -32602, /^session_id: is required/],
    ] as const) {
      expect(await rpc(method, params)).toMatchObject({
        id: 1,
        error: { code, message: expect.stringMatching(message) },
      });
    }
    expect((await call(rpc, "bash", { command: "true" })).structured_content).toMatchObject({ step: 1 });
  });
});

test.each([
  ["{", -32700],
  ["", -32700],
  ["[]", -32700],
  ["{}", -32600],
  ['{"jsonrpc":"2.0","method":"tools/list","id":{}}', -32600],
])("POST /mcp answers %j with status 200 and error %d", async (body, code) => {
  expect(await new Http(await serve()).request("/mcp", { method: "POST", body })).toMatchObject({
    status: 200,
    json: { jsonrpc: "2.0", id: null, error: { code } },
  });
});

describe("the score of an episode played through tools", () => {
  test("does not show in how the episode ends", async () => {
    const server = await serve();
    const endings = [];
    for (const commands of [REPAIR, REPAIR.map(() => "true")]) {
      const rpc = overFrames(await Peer.playing(server));
      for (const command of commands) await call(rpc, "bash", { command: `(${command}\n)` });
      endings.push(await call(rpc, "bash", { command: "submit" }));
    }
    expect(endings[0]).toEqual(endings[1]);
  });

  test("is kept when the step limit ends it", async () => {
    const peer = await Peer.playing(await serve(), { max_steps: REPAIR.length });
    for (const command of REPAIR) expectNoVerdict(await call(overFrames(peer), "bash", { command }));
    expect(await peer.refusal("step", { command: "ls" })).toMatchObject({ code: "EXECUTION_ERROR" });
    expect(await peer.step("submit")).toMatchObject({ reward: 1, observation: { end_reason: "step_limit" } });
  });

  test("includes the dense rewards that JSON-RPC could not carry", async () => {
    const peer = await Peer.playing(await serve(), { reward_mode: "dense" });
    for (const command of REPAIR) await call(overFrames(peer), "bash", { command });
    expect(await peer.step("submit")).toMatchObject({ reward: 1, done: true });
  });

  test("is not given for the next episode, even if that one fails to start", async () => {
    const server = await serve({ maxEpisodes: 1 });
    const peer = await Peer.playing(server);
    await call(overFrames(peer), "submit");
    await Peer.playing(server);
    expect(await peer.refusal("reset")).toMatchObject({ code: "CAPACITY_REACHED" });
    expect(await peer.refusal("step", { command: "submit" })).toMatchObject({ code: "EXECUTION_ERROR" });
  });
});

describe("tool steps on /ws", () => {
  const step = (peer: Peer, action: object) => peer.ask("step", action, "observation");
  const callTool = (tool_name: string, args = {}) => ({ type: "call_tool", tool_name, arguments: args });

  test("list the tools before any reset", async () => {
    expect(await step(await Peer.connect(await serve()), { type: "list_tools" })).toMatchObject({
      observation: { tools: [{ name: "bash", input_schema: { type: "object" } }, { name: "submit" }] },
    });
  });

  test("carry the reward in the envelope, and never in the observation", async () => {
    const peer = await Peer.playing(await serve());
    for (const command of REPAIR) await step(peer, callTool("bash", { command }));
    const last = z.looseObject({ observation: z.unknown() }).parse(await step(peer, callTool("submit")));
    expect(last).toMatchObject({ reward: 1, done: true, observation: { tool_name: "submit", error: null } });
    expectNoVerdict(last.observation);
  });

  test.each([
    [callTool("state"), "tool_not_found"],
    [callTool("bash", { command: 1 }), "invalid_args"],
  ])("report the agent's mistake as an observation: %j", async (action, error_type) => {
    expect(await step(await Peer.playing(await serve()), action)).toMatchObject({
      observation: { result: null, error: { error_type } },
      reward: null,
      done: false,
    });
  });
});

describe("a session made over HTTP", () => {
  test("takes a slot until it is closed", async () => {
    const rpc = overHttp(await serve({ maxEpisodes: 1 }));
    const session_id = await createSession(rpc);
    expect((await rpc("openenv/session/create")).error).toMatchObject({
      code: -32000,
      data: { code: "CAPACITY_REACHED", retryable: true, active_sessions: 1, max_sessions: 1 },
    });
    expect((await rpc("openenv/session/close", { session_id })).result).toEqual({ session_id, closed: true });
    expect((await rpc("tools/call", { name: "submit", session_id })).error).toMatchObject({ code: -32602 });
    await createSession(rpc);
  });

  test("takes one socket at a time, and outlives it", async () => {
    const server = await serve();
    const path = `/ws?session_id=${await createSession(overHttp(server))}`;
    const first = await Peer.connect(server, path);
    await first.reset();
    await first.step("kept=yes");

    for (const refusedPath of [path, "/ws?session_id=zz"]) {
      const refused = await Peer.connect(server, refusedPath);
      expect(await refused.read("error")).toMatchObject({ code: "SESSION_ERROR" });
      expect(await refused.closed).toBe(1000);
    }

    first.send({ type: "close" });
    await first.closed;
    expect(await (await Peer.connect(server, path)).stdout("echo $kept")).toBe("yes\n");
  });

  test("does not fall back on the default task when the trainer's reset was refused", async () => {
    const server = await serve();
    const id = await createSession(overHttp(server));
    await expect(new Http(server, id).reset({ task: "no-such-task" })).rejects.toThrow("VALIDATION_ERROR");
    expect((await overHttp(server, id)("tools/call", { name: "submit" })).error?.message).toContain("Reset first");
  });
});
