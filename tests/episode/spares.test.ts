import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Spares } from "../../src/episode/spares.ts";
import { LaunchedMachine } from "../../src/sandbox/launcher/launched-machine.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { joinTasks } from "../../src/tasks/catalogue/pair.ts";
import type { Task } from "../../src/tasks/incident/task.ts";
import { childrenOf } from "../server/footprint.ts";
import { openGym } from "../support/gym.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

describe("guessing the rest of a group", () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());
  const pause = () => vi.advanceTimersByTimeAsync(1500);

  function counted(most: number) {
    const spares = Object.assign(new Spares(), { most });
    const started = [];
    const start = async (key: string) => {
      const spare = { key, isUp: true, close: async () => void Object.assign(spare, { isUp: false }) };
      started.push(spare);
      return spare;
    };
    const take = (key: string) => spares.take(key, () => start(key));
    const takeEach = async (keys: string) => {
      const taken = [];
      for (const key of keys) taken.push(await take(key));
      return taken;
    };
    return { spares, started, take, takeEach };
  }

  test("seeds that do not repeat start nothing ahead", async () => {
    const { started, takeEach } = counted(2);
    await takeEach("abcdef");
    expect(started).toHaveLength(6);
  });

  test("once a group has shown its size, the next is started ahead and nothing is wasted", async () => {
    const { started, take, takeEach } = counted(2);
    await takeEach("aaaa");
    await pause();
    expect(started.splice(0).map(({ isUp }) => isUp)).toEqual([true, true, true, true, false, false]);

    const first = await take("b");
    expect(started).toHaveLength(3);
    const rest = [...(await takeEach("bbb")), ...(await Promise.all([..."cccc"].map(take)))];
    await pause();
    expect([first, ...rest].map(({ key, isUp }) => isUp && key).join("")).toBe("bbbbcccc");
    expect(new Set([first, ...rest])).toEqual(new Set(started));
  });

  test("wrong guesses waste no more than the limit, and stop", async () => {
    const { started, takeEach } = counted(2);
    await takeEach("aaaabcdefg");
    expect(started).toHaveLength(12);
    await pause();
    await takeEach("hij");
    expect(started).toHaveLength(15);
  });

  test("a spare that failed to start, or has gone down, is replaced", async () => {
    const { spares, started, take, takeEach } = counted(1);
    await takeEach("aa");
    started[2].isUp = false;
    const failingAhead = vi.fn().mockRejectedValueOnce(new Error("no room")).mockResolvedValue({ isUp: true });
    expect(await spares.take("a", failingAhead)).toEqual({ isUp: true });
    expect(await take("a")).toMatchObject({ key: "a", isUp: true });
  });
});

describe.runIf(CAN_RUN_NATIVE)("machines started ahead", () => {
  async function gymWithSpares() {
    const gym = await openGym();
    onTestFinished(() => gym.close());
    gym.startAhead(4);
    return gym;
  }

  test("are apart from each other, like any other of their seed, and keep their name over a reboot", async () => {
    const gym = await gymWithSpares();
    const { hostname, ticket, solutions } = TASKS.get("ssh-strictmodes").incident(3);
    const group = Array.from({ length: 6 }, () => gym.episode());
    for (const episode of group) {
      expect((await episode.reset({ task: "ssh-strictmodes", seed: 3 })).observation.ticket).toBe(ticket);
    }
    for (const [at, episode] of group.entries()) {
      const stdout = async (command: string) => (await episode.step({ command })).observation.stdout;
      expect(await stdout("mkdir /srv/mine && echo $HOSTNAME")).toBe(`${hostname}\n`);
      await stdout("reboot -f");
      expect(await stdout("uname -n")).toBe(`${hostname}\n`);
      for (const command of at % 2 ? solutions[0].commands : []) await episode.step({ command });
      expect((await episode.step({ command: "submit" })).reward).toBe(at % 2);
    }
  });

  test("never go to a reset with other options, or to a task with volumes of its own", async () => {
    const episode = (await gymWithSpares()).episode();
    const look = async (reset: object, command: string) => {
      await episode.reset({ task: "limits-as", seed: 3, ...reset });
      return (await episode.step({ command })).observation;
    };
    for (const _ of [1, 2, 3]) expect((await look({}, "seq 999")).truncated).toBe(false);
    expect((await look({ max_output_bytes: 100 }, "seq 999")).truncated).toBe(true);
    const [{ path }] = TASKS.get("inode-flood").incident(3).volumes;
    expect((await look({ task: "inode-flood" }, `mountpoint ${path}`)).exit_code).toBe(0);
  });

  test("go to a pair too, unless one of its tasks has resources of its own", async () => {
    const gym = await gymWithSpares();
    const rename = vi.spyOn(LaunchedMachine.prototype, "rename");
    onTestFinished(() => rename.mockRestore());
    await gym.episode().reset({ task: "limits-as", seed: 3 });
    const task = "env-shadow+ssh-strictmodes";
    rename.mockClear();
    await gym.episode().reset({ task, seed: 3 });
    expect(rename).toHaveBeenCalledWith(TASKS.get(task).incident(3).hostname);

    const [plain, resources] = [TASKS.get("env-shadow"), { processes: 99 }];
    const limited: Task = { ...plain, story: (random) => ({ ...plain.story(random), resources }) };
    expect(joinTasks(limited, TASKS.get("ssh-strictmodes")).incident(3).resources).toEqual(resources);
  });

  test("are not handed out once their launcher has died", async () => {
    const episode = (await gymWithSpares()).episode();
    const reset = () => episode.reset({ task: "limits-as", seed: 3 });
    for (const _ of [1, 2, 3]) await reset();
    process.kill(childrenOf(process.pid)[0], "SIGKILL");
    await expect(episode.step({ command: "true" })).rejects.toMatchObject({ code: "EPISODE_LOST" });
    await reset();
    expect((await episode.step({ command: "echo back" })).observation.stdout).toBe("back\n");
  });
});
