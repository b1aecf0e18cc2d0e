import { describe, expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { NO_EPISODE } from "../../src/protocol/state.ts";
import { Verdict } from "../../src/protocol/step.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";
import { toyTask } from "../support/toy-task.ts";

const { gym } = useMachines();
const TASKS = [toyTask(), toyTask({}, { id: "other-toy", aliases: [], suites: ["gauntlet", "extra"] })];
const toy = (limits = {}, defaults = {}) => episodeOf(gym().sandbox, TASKS, limits, defaults);
const refusal = (promise: Promise<unknown>) => promise.then(expect.unreachable, (error) => error.toWire());

describe("an episode", () => {
  test("briefs first, and gives no verdict until the end", async () => {
    const episode = toy();
    expect(await episode.state()).toEqual(NO_EPISODE);
    const first = await episode.reset({ task: "plaything", seed: 4, episode_id: "e1", max_steps: 9 });
    expect(first).toMatchObject({ reward: null, done: false, observation: { step: 0, steps_left: 9, cwd: "/root" } });
    expect(first.observation.limits).toEqual({ ...DEFAULT_LIMITS, max_steps: 9 });
    expect(first.observation.ticket).toMatch(/^Files are missing on toy-/);

    expect(await episode.step({ command: "cd /srv; touch a b c; echo done" })).toEqual({
      observation: {
        stdout: "done\n",
        stderr: "",
        exit_code: 0,
        cwd: "/srv",
        timed_out: false,
        truncated: false,
        step: 1,
        steps_left: 8,
      },
      reward: 0,
      done: false,
    });
    const last = await episode.step({ command: " Submit\n" });
    expect(last).toMatchObject({ reward: 1, done: true });
    expect(Verdict.parse(last.observation)).toMatchObject({
      score: 1,
      solved: true,
      harm: false,
      end_reason: "submitted",
    });
    expect(await episode.state()).toMatchObject({
      episode_id: "e1",
      task_name: "toy",
      task_version: 3,
      seed: 4,
      step_count: 2,
      done: true,
    });
  });

  test("runs the last step that the limit allows, and then grades", async () => {
    const episode = toy();
    await episode.reset({ max_steps: 1 });
    expect(await episode.step({ command: "touch /srv/a; echo ran" })).toMatchObject({
      done: true,
      reward: 0.25,
      observation: { stdout: "ran\n", end_reason: "step_limit", solved: false, steps_left: 0 },
    });
    expect(await refusal(episode.step({ command: "ls" }))).toMatchObject({ code: "EXECUTION_ERROR" });
  });

  test("clamps timeout_s to the command limit", async () => {
    const episode = toy({ command_timeout_s: 0.3 });
    await episode.reset();
    expect((await episode.step({ command: "sleep 30", timeout_s: 999 })).observation.timed_out).toBe(true);
  });

  test("repeats itself on a seed, and starts each reset on a clean machine", async () => {
    const episode = toy();
    const look = async (seed: number) => [
      await episode.reset({ task: "toy", seed }),
      await episode.step({ command: "hostname; ls /srv; cat /etc/inventory.d/* | md5sum; touch /srv/left" }),
      await episode.step({ command: "submit" }),
    ];
    const first = await look(1);
    expect(await look(1)).toEqual(first);
    expect(await look(2)).not.toEqual(first);
  });

  test("is cut short by close", async () => {
    const episode = toy();
    await episode.reset();
    const running = refusal(episode.step({ command: "sleep 999" }));
    await episode.close();
    expect(await running).toMatchObject({ code: "EXECUTION_ERROR" });
    expect(await episode.state()).toEqual(NO_EPISODE);
  });
});

describe("choosing the task", () => {
  test.each([
    [{ seed: 0 }, "toy"],
    [{ seed: 1 }, "other-toy"],
    [{ seed: 0, suite: "extra" }, "other-toy"],
    [{ seed: 0, suite: "extra", task_name: "toy", task_id: "plaything", prompt: [], noise: null }, "toy"],
  ])("%j plays %s", async (request, task_name) => {
    const episode = toy();
    await episode.reset(request);
    expect(await episode.state()).toMatchObject({ task_name, seed: request.seed });
  });

  test("a default fills in, and gives way to a request's suite", async () => {
    const episode = toy({}, { task: "toy", seed: 5, score_scale: "binary" });
    await episode.reset({ seed: null });
    expect(await episode.state()).toMatchObject({ task_name: "toy", seed: 5, options: { score_scale: "binary" } });
    await episode.reset({ suite: "extra" });
    expect(await episode.state()).toMatchObject({ task_name: "other-toy" });
  });

  test.each([
    [{ task: "other_toys" }, /^task: .*Did you mean other-toy/],
    [{ task: "zzz" }, /^task: .*There are: toy, other-toy/],
    [{ task: "toy", task_id: "other-toy" }, /^task: .*disagree/],
    [{ suite: "nope" }, /^suite: .*gauntlet, extra/],
    [{ seed: -1 }, /^seed: /],
    [{ seed: "7" }, /^seed: /],
    [{ split: "train", index: 1 }, /^split: /],
    [{ deception: "off" }, /^deception: .*does not support/],
    [{ stages: ["diagnosis"] }, /^stages: .*toy supports only \["mitigation"\]/],
    [{ stages: ["mitigation", "diagnosis"] }, /^stages: .*diagnosis comes before/],
    [{ stages: ["mitigation", "mitigation"] }, /^stages: each may be named once/],
    [{ reward_mode: "dense", score_scale: "centered" }, /^reward_mode: dense needs/],
  ])("%j is refused, and the episode goes on", async (request, message) => {
    const episode = toy();
    await episode.reset();
    await episode.step({ command: "kept=1" });
    expect(await refusal(episode.reset(request))).toMatchObject({
      code: "VALIDATION_ERROR",
      message: expect.stringMatching(message),
    });
    expect((await episode.step({ command: "echo $kept" })).observation).toMatchObject({ stdout: "1\n", step: 2 });
  });
});

describe("rewards", () => {
  test.each([
    ["true", { unit: 0, centered: 0.5, binary: 0 }],
    ["touch /srv/{a,b}", { unit: 0.6, centered: 0.794, binary: 0 }],
    ["touch /srv/{a,b,c}", { unit: 1, centered: 0.99, binary: 1 }],
    ["touch /srv/{a,b,c}; rm /srv/data", { unit: 0, centered: 0.01, binary: 0 }],
  ])("`%s` on each scale", async (command, scores) => {
    for (const [score_scale, score] of Object.entries(scores)) {
      expect(await playOut(toy(), [command], { score_scale })).toMatchObject({ score, rewards: [0, score] });
    }
  });

  test("dense pays each change, up or down, so that farming earns nothing", async () => {
    const commands = ["touch /srv/a", "rm /srv/a", "touch /srv/a", "touch /srv/c", "touch /srv/b"];
    expect(await playOut(toy(), commands, { reward_mode: "dense" })).toMatchObject({
      rewards: [0.25, -0.25, 0.25, 0, 0.35, 0.4],
      score: 1,
    });
  });

  test("dense takes back what a reboot or a broken guard undoes", async () => {
    const dense = { reward_mode: "dense" };
    expect((await playOut(toy(), ["touch /run/a; ln -s /run/a /srv/a"], dense)).rewards).toEqual([0.25, -0.25]);
    expect((await playOut(toy(), ["touch /srv/a", "rm /srv/data"], dense)).rewards).toEqual([0.25, -0.25, 0]);
  });
});
