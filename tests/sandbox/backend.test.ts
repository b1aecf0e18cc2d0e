import { availableParallelism } from "node:os";
import { describe, expect, onTestFinished, test } from "vitest";
import { type Check, demand } from "../../src/graders/criteria.ts";
import { Timeout } from "../../src/sandbox/failures.ts";
import { assertNotStarved, isStarved, measurePace, slownessAt } from "../../src/sandbox/launcher/pace.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { childrenNamed } from "../support/host-processes.ts";
import { INIT, useMachines } from "../support/machine.ts";
import { SANDBOX } from "../support/privileges.ts";
import { toyTask } from "../support/toy-task.ts";

const { gym, start } = useMachines();
const REPAIR = ["touch /srv/{a,b,c}"];

/** Each kind of machine has its own. */
function launchers(): number[] {
  const pids = childrenNamed(process.pid, gym().sandbox.kind === "vm" ? "qemu" : "rootgym-init");
  expect(pids).toHaveLength(INIT === "systemd" ? 2 : 1);
  return pids;
}

test.each(["SIGKILL", "SIGSTOP"] as const)(
  "after %s of the launcher, episodes are lost and a new one starts",
  async (signal) => {
    const [graded, running] = [episodeOf(gym().sandbox, [toyTask()]), episodeOf(gym().sandbox, [toyTask()])];
    await Promise.all([graded.reset(), running.reset()]);
    await graded.step({ command: REPAIR[0] });
    for (const pid of launchers()) process.kill(pid, signal);
    const steps = [graded.step({ command: "submit" }), running.step({ command: "true", timeout_s: 1 })];
    for (const outcome of await Promise.allSettled(steps)) {
      expect(outcome).toMatchObject({ status: "rejected", reason: { code: "EPISODE_LOST", retryable: true } });
    }
    expect(await playOut(graded, REPAIR)).toMatchObject({ score: 1 });
    // A stopped launcher is noticed only when it is asked for something.
    await start().catch(() => start());
  },
);

describe("a check that runs out of time", () => {
  const timesOut: Check = {
    id: "slow",
    weight: 1,
    claim: "It answers in time.",
    async test(look) {
      demand(await look.files.stat("/srv/a"), "a is missing.");
      throw new Timeout("the service");
    },
  };
  const play = (commands: string[]) =>
    playOut(episodeOf(gym().sandbox, [toyTask({ checks: [timesOut] })]), [...REPAIR, ...commands]);
  const SPIN = "for n in {1..20}; do while :; do :; done & done";

  test("fails, however hard the machine itself spins", async () => {
    expect(await play([SPIN])).toMatchObject({ score: 0 });
  });

  // A guest's accounts cannot show all that it was denied. On a larger host this would take hundreds of machines.
  test.runIf(SANDBOX === "vm" && availableParallelism() <= 8)("is an error if a guest is starved", async () => {
    // Machines of a grading's own priority, which is the only load that can crowd one out.
    const { host } = gym();
    // The limit is absolute, so a fast host takes more of them. These pass it four times over, since the
    // scheduler now and then gives a newcomer twice its share.
    const { cpuMs } = await measurePace((await start()).machine, 16);
    let perCore = Math.ceil(24 / host.slowness);
    while (perCore < 64 && !isStarved({ cpuMs, elapsedMs: (cpuMs * perCore) / 4 }, host.slowness)) perCore++;
    const hogs = await Promise.all(
      Array.from({ length: perCore * availableParallelism() }, () => host.create({ hostname: "hog" })),
    );
    onTestFinished(async () => void (await Promise.all(hogs.map((hog) => hog.destroy()))));
    const episode = episodeOf(host, [toyTask({ checks: [timesOut] })]);
    await episode.reset();
    await episode.step({ command: REPAIR[0] });
    await Promise.all(hogs.map((hog) => hog.run(["sh", "-c", "(while :; do :; done) &"], { timeoutMs: 60_000 })));
    await Promise.all(hogs.map((hog) => hog.prioritise()));
    await expect(episode.step({ command: "submit" })).rejects.toMatchObject({
      code: "EPISODE_LOST",
      message: expect.stringContaining("starved"),
    });
  });
});

describe("pace", () => {
  test.each([
    [1, 1],
    [10, 2],
    [500, 4],
  ])("%i ms for a program stretches waits by %i", (cpuMs, slowness) => {
    expect(slownessAt({ cpuMs, elapsedMs: 999 })).toBe(slowness);
  });

  test("a host is starved by the clock, even if a guest counts its stolen time as work", () => {
    expect(() => assertNotStarved({ cpuMs: 1, elapsedMs: 5 }, 1)).not.toThrow();
    expect(() => assertNotStarved({ cpuMs: 1, elapsedMs: 20 }, 1)).toThrow("starved");
    expect(() => assertNotStarved({ cpuMs: 80, elapsedMs: 80 }, 4)).not.toThrow();
    expect(() => assertNotStarved({ cpuMs: 150, elapsedMs: 150 }, 4)).toThrow("starved");
  });
});

test("a task for the native host only is refused by the other, with its reason", async () => {
  const episode = episodeOf(gym().sandbox, [toyTask({}, { nativeOnly: "it is too slow" })]);
  const outcome = await episode.reset().then(
    ({ done }) => done,
    ({ code, message }) => `${code} ${message}`,
  );
  const refusal = "VALIDATION_ERROR task: toy needs the native sandbox, and this is vm: it is too slow";
  expect(outcome).toBe(gym().sandbox.kind === "vm" && refusal);
});
