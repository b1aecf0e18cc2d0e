import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { RemoteEnv, type RemoteOptions } from "../../src/client/remote-env.ts";
import { fetchTasks } from "../../src/client/remote-gym.ts";
import type { Gym } from "../../src/episode/gym.ts";
import { GymError } from "../../src/protocol/errors.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { startServer } from "../../src/server/server.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { deadUrl } from "../support/endpoint.ts";
import { openGym } from "../support/gym.ts";
import { type Relay, startRelay } from "./relay.ts";

const INCIDENT = { task: "ssh-strictmodes", seed: 3 };
const LOST = { code: "EPISODE_LOST" };

let gym: Gym;
beforeAll(async () => {
  gym = await openGym();
});
afterAll(() => gym.close());

async function serve(maxEpisodes = 4) {
  const server = await startServer({ gym, port: 0, maxEpisodes, log: () => {} });
  onTestFinished(() => server.close());
  return server;
}

function connect(url: string, options?: RemoteOptions): RemoteEnv {
  const env = new RemoteEnv(url, { firstBackoffMs: 10, ...options });
  onTestFinished(() => env.close());
  return env;
}

async function behindRelay(options?: RemoteOptions) {
  const relay = await startRelay((await serve()).url);
  return { relay, env: connect(relay.url, options) };
}

const stdoutOf = async (env: RemoteEnv, command: string) => (await env.step({ command })).observation.stdout;

test("solves an episode under a path prefix", async () => {
  const { relay, env } = await behindRelay();
  expect(await fetchTasks(relay.url)).toEqual(gym.tasks);
  await env.reset(INCIDENT);
  for (const command of TASKS.get(INCIDENT.task).incident(INCIDENT.seed).solutions[0]?.commands ?? []) {
    await env.step({ command });
  }
  expect(await env.step({ command: "submit" })).toMatchObject({ reward: 1, done: true, observation: { solved: true } });
  expect(await env.state()).toMatchObject({ task_name: INCIDENT.task, seed: INCIDENT.seed, done: true });
});

test("an error frame becomes a GymError, and the episode goes on", async () => {
  const { relay, env } = await behindRelay();
  await expect(env.step({ command: "true" })).rejects.toMatchObject({ code: "EXECUTION_ERROR" });
  await env.reset(INCIDENT);
  await env.step({ command: "kept=yes" });
  const refusal = await env.reset({ task: "ssh-strictmode" }).catch((error: unknown) => error);
  expect(refusal).toBeInstanceOf(GymError);
  expect(refusal).toMatchObject({ code: "VALIDATION_ERROR", extra: { errors: [{ loc: ["task"] }] } });
  expect(await stdoutOf(env, "echo $kept")).toBe("yes\n");
  expect(relay.requests.filter((frame) => frame.includes('"ssh-strictmode"'))).toHaveLength(1);
});

test("requests made at once each get their own reply", async () => {
  const env = connect((await serve()).url);
  const [, ...outputs] = await Promise.all([
    env.reset(INCIDENT),
    stdoutOf(env, "sleep 0.2; echo a"),
    stdoutOf(env, "echo b"),
  ]);
  expect(outputs).toEqual(["a\n", "b\n"]);
});

describe("an episode is lost, and stays lost until the next reset", () => {
  const edited = (from: string | RegExp, to: string): Relay["tamper"] => {
    return (frame, client) => client.send(frame.replace(from, to));
  };

  test.each<[string, Relay["tamper"]]>([
    ["a dropped socket", (_, client) => client.terminate()],
    ["a reply that is not JSON", edited(/.*/, "<html>")],
    ["a reply of the wrong type", edited('"type":"observation"', '"type":"state"')],
    ["a reply with a bad field", edited('"exit_code":0', '"exit_code":"0"')],
    ["another step's reply", edited('"step":1', '"step":7')],
    ["an end with no verdict", edited('"done":false', '"done":true')],
  ])("after %s", async (_, tamper) => {
    const { relay, env } = await behindRelay();
    await env.reset(INCIDENT);
    relay.tamper = tamper;
    await expect(env.step({ command: "touch /root/mark" })).rejects.toMatchObject(LOST);
    await expect(env.step({ command: "submit" })).rejects.toMatchObject(LOST);
    await expect(env.state()).rejects.toMatchObject(LOST);
    expect(relay.requests).toHaveLength(2);

    await env.reset(INCIDENT);
    expect(await stdoutOf(env, "test -e /root/mark || echo fresh")).toBe("fresh\n");
  });

  test("after a late reply, which never answers a later step", async () => {
    const options = { replyTimeoutMs: 60_000 };
    const env = new RemoteEnv((await serve()).url, options);
    onTestFinished(() => env.close());
    await env.reset(INCIDENT);
    options.replyTimeoutMs = 100;
    await expect(env.step({ command: "sleep 15; echo a" })).rejects.toThrow(/did not reply within 0.1 s/);
    options.replyTimeoutMs = 60_000;
    await expect(env.step({ command: "echo b" })).rejects.toMatchObject(LOST);
    await env.reset(INCIDENT);
    expect(await stdoutOf(env, "echo c")).toBe("c\n");
  });

  test("after a reply that came twice", async () => {
    const { relay, env } = await behindRelay();
    await env.reset(INCIDENT);
    relay.tamper = (frame, client) => {
      client.send(frame);
      client.send(frame);
    };
    expect(await stdoutOf(env, "echo a")).toBe("a\n");
    await expect(env.step({ command: "echo b" })).rejects.toMatchObject(LOST);
  });

  test("after the server stops", async () => {
    const server = await serve();
    const env = connect(server.url);
    await env.reset(INCIDENT);
    await server.close();
    await expect(env.step({ command: "submit" })).rejects.toMatchObject(LOST);
  });
});

describe("a reset backs off and tries again", () => {
  test("until a full server has room", async () => {
    const { url } = await serve(1);
    const occupant = connect(url);
    await occupant.reset(INCIDENT);
    const codes: string[] = [];
    const onRetry = ({ code }: GymError) => {
      if (codes.push(code) === 2) void occupant.close();
    };
    expect((await connect(url, { onRetry, resetRetries: 12 }).reset(INCIDENT)).done).toBe(false);
    expect(codes.slice(0, 2)).toEqual(["CAPACITY_REACHED", "CAPACITY_REACHED"]);
  });

  test("past a balancer's 503 and a dropped socket", async () => {
    const { relay, env } = await behindRelay();
    relay.refusals.push(503);
    relay.tamper = (_, client) => client.terminate();
    expect((await env.reset(INCIDENT)).observation.ticket).toBeTruthy();
    expect(relay.requests).toHaveLength(2);
  });

  test("a bounded number of times", async () => {
    let retries = 0;
    const env = connect(await deadUrl(), { resetRetries: 3, onRetry: () => retries++ });
    await expect(env.reset()).rejects.toThrow(/Cannot connect.*ECONNREFUSED/);
    expect(retries).toBe(3);
  });

  test("but not past a refusal that would only recur", async () => {
    const { relay, env } = await behindRelay();
    relay.refusals.push(403);
    await expect(env.reset(INCIDENT)).rejects.toThrow(/^http:\/\/127.0.0.1:\d+ answered HTTP 403/);
  });

  test("and stops when the episode is closed", async () => {
    const env = connect(await deadUrl(), { firstBackoffMs: 15_000, onRetry: () => setImmediate(() => env.close()) });
    await expect(env.reset()).rejects.toThrow("The episode was closed.");
  });
});

test("close cuts short the step under way and those queued, and frees the machine", async () => {
  const { url } = await serve(1);
  const env = connect(url);
  await env.reset(INCIDENT);
  const steps = Promise.allSettled([env.step({ command: "sleep 15" }), env.step({ command: "true" })]);
  await new Promise(setImmediate);
  await env.close();
  const closed = { reason: { message: "The episode was closed." } };
  expect(await steps).toMatchObject([closed, closed]);
  expect((await env.reset(INCIDENT)).done).toBe(false);
});

test("fetching tasks says what is wrong with a URL, without its path", async () => {
  const { relay } = await behindRelay();
  await expect(fetchTasks(await deadUrl())).rejects.toThrow(/ECONNREFUSED.*Is the server running/);
  await expect(fetchTasks(`${relay.url}/wrong`)).rejects.toThrow(/^http:\/\/127.0.0.1:\d+ answered .* HTTP 404/);
});

describe("replay and fork", () => {
  const repair = TASKS.get(INCIDENT.task).incident(INCIDENT.seed).solutions[0].commands;

  test("replayed commands are ordinary steps, and what they mended is paid after them", async () => {
    const env = connect((await serve()).url);
    const { observation } = await env.reset({ ...INCIDENT, reward_mode: "dense", replay: [...repair, "cd /etc; pwd"] });
    const step = repair.length + 1;
    expect(observation).toMatchObject({ step, steps_left: 30 - step, cwd: "/etc" });
    expect(observation.replayed.at(-1)).toMatchObject({ command: "cd /etc; pwd", stdout: "/etc\n", step });
    expect(await env.step({ command: "submit" })).toMatchObject({ reward: 1, done: true });
  });

  test.each([
    [{ replay: ["true", "submit"] }, "a submit that would end"],
    [{ replay: ["true", "true"], max_steps: 2 }, "would use up all 2 steps"],
    [{ replay: ["x".repeat(DEFAULT_LIMITS.max_command_bytes + 1)] }, "the limit is"],
  ])(
    "a replay that could not leave an episode under way is refused, and discards nothing: %#",
    async (request, why) => {
      const env = connect((await serve()).url);
      await env.reset(INCIDENT);
      await expect(env.reset({ ...INCIDENT, ...request })).rejects.toThrow(why);
      expect((await env.step({ command: "true" })).observation.step).toBe(1);
    },
  );

  test("a fork has the seed that was drawn, goes its own way, and says where its output differed", async () => {
    const env = connect((await serve()).url);
    const { observation } = await env.reset({ task: INCIDENT.task });
    for (const command of ["touch /root/both", "echo $SRANDOM", "touch /root/later"]) await env.step({ command });
    const { env: fork, first, differing } = await env.fork(2);
    onTestFinished(() => fork.close());
    expect([first.observation.ticket, differing]).toEqual([observation.ticket, [2]]);
    expect((await fork.step({ command: "ls /root/both /root/later" })).observation.stdout).toBe("/root/both\n");
  });
});
