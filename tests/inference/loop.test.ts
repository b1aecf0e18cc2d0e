import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Gym } from "../../src/episode/gym.ts";
import { noopAgent, oracleAgent } from "../../src/inference/baselines.ts";
import { playEpisode } from "../../src/inference/loop.ts";
import { ChatModel } from "../../src/inference/model.ts";
import { MOST_FORMAT_ERRORS, ModelAgent } from "../../src/inference/model-agent.ts";
import type { ModelSettings } from "../../src/inference/settings.ts";
import type { ResetRequest } from "../../src/protocol/reset.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { Catalogue } from "../../src/tasks/catalogue/catalogue.ts";
import { type Answer, calls, completes, refuses, says, startEndpoint, writes } from "../support/endpoint.ts";
import { openGym } from "../support/gym.ts";

const INCIDENT = { task: "ssh-strictmodes", seed: 5 };
const REPAIR = TASKS.get(INCIDENT.task).incident(INCIDENT.seed).solutions[0]?.commands ?? [];
const SOLVED = { score: 1, solved: true, error: null };

let gym: Gym;
beforeAll(async () => {
  gym = await openGym();
});
afterAll(() => gym.close());

async function playModel(script: Answer[], settings: Partial<ModelSettings> = {}, reset: ResetRequest = {}) {
  const endpoint = await startEndpoint(...script);
  const chosen = { ...endpoint.settings, retries: 2, ...settings };
  const env = gym.episode();
  const result = await playEpisode(env, new ModelAgent(chosen, new ChatModel(chosen, 1)), { ...INCIDENT, ...reset });
  const bodies = endpoint.requests.map(({ body }) => body);
  return { result, env, bodies, lastMessages: bodies.at(-1)?.messages ?? [] };
}

describe("baselines", () => {
  test("the oracle solves whichever incident was drawn, in ordinary steps", async () => {
    const result = await playEpisode(gym.episode(), oracleAgent(TASKS), { task: "authoritarian_ssh" });
    expect(result, `seed ${result.seed}`).toMatchObject({ ...SOLVED, task: INCIDENT.task });
    expect(result.transcript.at(-1)).toMatchObject({ action: { command: "submit" }, reward: 1 });
  });

  test.each([[["diagnosis"]], [["diagnosis", "mitigation"]]] as const)(
    "in %j, through a lie, the oracle scores 1 and noop 0",
    async (stages) => {
      const reset = { task: "fd-limit", seed: 1, deception: "on" as const, stages: [...stages] };
      const [oracle, noop] = await Promise.all(
        [oracleAgent(TASKS), noopAgent].map((agent) => playEpisode(gym.episode(), agent, reset)),
      );
      expect(oracle).toMatchObject({ ...SOLVED, diagnosis: { root_cause: 1, blast_radius: 1, evidence: 1 } });
      expect(noop).toMatchObject({ score: 0, steps: stages.length + 1, diagnosis: { outcome: "no_answer" } });
    },
  );

  test("noop is graded, and scores 0", async () => {
    const result = await playEpisode(gym.episode(), noopAgent, INCIDENT);
    expect(result).toMatchObject({ score: 0, solved: false, steps: 1, error: null });
  });

  test("an oracle that lacks the task gives an error, not a 0", async () => {
    const result = await playEpisode(gym.episode(), oracleAgent(new Catalogue([])), INCIDENT);
    expect(result).toMatchObject({ score: null, error: { source: "agent" } });
  });
});

describe("a model solves an episode", () => {
  test("with tool calls", async () => {
    const { result, bodies } = await playModel([...REPAIR.map((command) => calls(command)), calls("submit")]);
    const steps = REPAIR.length + 1;
    expect(result).toMatchObject({ ...SOLVED, steps, usage: { model_calls: steps, prompt_tokens: 100 * steps } });
    expect(bodies[0]?.tools?.map((tool) => tool.function.name)).toEqual(["bash", "submit"]);
  });

  test("in text, with no tools offered", async () => {
    const { result, bodies } = await playModel([...REPAIR, "submit"].map(writes), { replyFormat: "text" });
    expect(result).toMatchObject(SOLVED);
    expect(bodies.filter(({ tools }) => tools)).toEqual([]);
  });

  test("in text, once the endpoint refuses tools", async () => {
    const refusal = refuses(400, { message: "this model does not support tools" });
    const script = [calls("echo early"), refusal, ...[...REPAIR, "submit"].map(writes)];
    const { result, bodies, lastMessages } = await playModel(script);
    expect(result).toMatchObject({ ...SOLVED, agent_config: { reply_format: "text" } });
    expect(bodies.filter(({ tools }) => tools)).toHaveLength(2);
    expect(lastMessages.slice(2, 4)).toEqual([
      { role: "assistant", content: "```bash\necho early\n```" },
      { role: "user", content: expect.stringContaining("stdout:\nearly") },
    ]);
  });

  test("without a submit, at the step limit", async () => {
    const { result } = await playModel([calls(...REPAIR, "echo too late")], {}, { max_steps: REPAIR.length });
    expect(result).toMatchObject({ ...SOLVED, end_reason: "step_limit", steps: REPAIR.length });
  });
});

describe("what the model is shown", () => {
  test("the ticket, and each command with its output, exit code and directory", async () => {
    const failing = "cd /etc; echo out; echo err >&2; (exit 3)";
    const { result, lastMessages } = await playModel([calls(failing, "true"), calls(failing), calls("submit")]);
    const [, ticket, asked, first, second, , repeated] = lastMessages;
    expect(ticket?.content).toContain(result.ticket?.trim());
    expect(asked?.tool_calls?.map(({ id }) => id)).toEqual([first?.tool_call_id, second?.tool_call_id]);
    expect(JSON.parse(asked?.tool_calls?.[0]?.function.arguments ?? "")).toEqual({ command: failing });
    expect(first?.content).toBe("exit code: 3\ndirectory: /etc\nsteps left: 29\nstdout:\nout\nstderr:\nerr");
    expect(repeated?.content).toContain("already failed at step 1");
  });

  test("the same whether or not rewards are being paid, and never the task's name", async () => {
    const script = [calls(...REPAIR.map((command) => `{ ${command}\n} &>/dev/null`)), calls("submit")];
    const dense = await playModel(script, {}, { reward_mode: "dense" });
    const terminal = await playModel(script, {}, { reward_mode: "terminal" });
    expect(dense.result.transcript.slice(0, -1).some(({ reward }) => reward)).toBe(true);
    expect(dense.bodies).toEqual(terminal.bodies);
    expect(JSON.stringify(dense.bodies[0])).not.toContain(INCIDENT.task);
  });
});

describe("unusable replies", () => {
  test("cost no step, are explained, and are forgiven by a usable one", async () => {
    const bad = completes({ tool_calls: [{ id: "x", function: { name: "bash", arguments: "{oops" } }] });
    const { result, lastMessages } = await playModel([says("Hm"), bad, calls("true"), bad, says(""), calls("submit")]);
    expect(result).toMatchObject({ steps: 2, usage: { format_errors: 4, model_calls: 6 } });
    expect(lastMessages[3]?.content).toContain("It held no command.");
    expect(JSON.stringify(lastMessages)).not.toContain("{oops");
  });

  test("end the episode when they go on, and the repair still counts", async () => {
    const { result, bodies } = await playModel([calls(...REPAIR), says("All fixed!")]);
    expect(result).toMatchObject(SOLVED);
    expect(bodies).toHaveLength(1 + MOST_FORMAT_ERRORS);
  });

  test.each(["reasoning", "reasoning_content"])("a command in %s is never run", async (field) => {
    const { result } = await playModel([completes({ content: null, [field]: "```bash\ntouch /ran\n```" })]);
    expect(result.transcript.map(({ action }) => action.command)).toEqual(["submit"]);
    expect(result).toMatchObject({ score: 0, usage: { format_errors: MOST_FORMAT_ERRORS } });
  });
});

describe("a small context", () => {
  const overflow = refuses(400, { code: "context_length_exceeded" });
  const size = (body: { messages: unknown }) => JSON.stringify(body.messages).length;
  const flood = () => calls("seq 5000");

  test("an overflow trims the history, for the rest of the episode", async () => {
    const { result, bodies } = await playModel([flood(), overflow, flood(), calls(...REPAIR, "submit")]);
    const [, refused = 0, ...later] = bodies.map(size);
    expect(Math.max(...later)).toBeLessThan(refused * 0.7);
    expect(result).toMatchObject(SOLVED);
  });

  test("one that nothing fits is an error, and no request is sent twice", async () => {
    const { result, bodies } = await playModel([flood(), overflow]);
    expect(result).toMatchObject({ score: null, error: { code: "CONTEXT_OVERFLOW" } });
    expect(new Set(bodies.map(size)).size).toBe(bodies.length);
  });

  test("the budget holds for an endpoint that would drop input in silence", async () => {
    const { bodies } = await playModel([flood(), flood(), flood(), calls("submit")], { historyChars: 8000 });
    expect(bodies).toHaveLength(4);
    expect(Math.max(...bodies.map(size))).toBeLessThan(8020);
  });
});

describe("our own failure is never a score", () => {
  test("an endpoint that answers 503 for ever leaves the episode ungraded and torn down", async () => {
    const { result, env, bodies } = await playModel([calls(...REPAIR), refuses(503, {})]);
    expect(result).toMatchObject({ score: null, solved: null, steps: REPAIR.length, seed: INCIDENT.seed });
    expect(result.error).toMatchObject({ source: "model", code: "UNAVAILABLE", fatal: false });
    expect(bodies).toHaveLength(4);
    expect(await env.state()).toMatchObject({ episode_id: null });
  });

  test("an episode that the gym refuses has no score", async () => {
    const solved = await playEpisode(gym.episode(), oracleAgent(TASKS), INCIDENT);
    const errored = await playEpisode(gym.episode(), noopAgent, { task: "no-such-task" });
    expect(errored.error).toMatchObject({ source: "gym", code: "VALIDATION_ERROR" });
    expect([solved.score, errored.score]).toEqual([1, null]);
  });
});
