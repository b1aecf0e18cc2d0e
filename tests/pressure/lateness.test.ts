// These load every core, and so run by themselves.
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { type Check, demand } from "../../src/graders/criteria.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { HOG_AT_BOOT } from "../support/hostile.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { Peer, ServeProcess } from "../support/server.ts";
import { toyTask } from "../support/toy-task.ts";

const { gym, start } = useMachines();
const repairOf = (task: string, seed: number) => TASKS.get(task).incident(seed).solutions[0].commands;

/** Uses this much CPU, however long that takes. */
const work = (seconds: number) => `python3 -c 'import time\nwhile time.process_time() < ${seconds}: pass'`;

/** Until the function returned is called, machines of a grading's own priority leave others a sliver of a core. */
async function crowdHost(perCore: number) {
  const hogs = await Promise.all(
    Array.from({ length: perCore * availableParallelism() }, () => gym().sandbox.create({ hostname: "hog" })),
  );
  const disperse = async () => void (await Promise.all(hogs.map((hog) => hog.destroy())));
  onTestFinished(disperse);
  await Promise.all(hogs.map((hog) => hog.run(["sh", "-c", "(while :; do :; done) &"], { timeoutMs: 60_000 })));
  await Promise.all(hogs.map((hog) => hog.prioritise()));
  return disperse;
}

// On a larger host they would take hundreds of machines.
describe.runIf(CAN_RUN_NATIVE && availableParallelism() <= 8)("lateness", () => {
  test("a server that is stopped while it grades still pays each repair", async () => {
    const serve = new ServeProcess(["--sandbox", "native"]);
    const server = await serve.listening();
    const peers = await Promise.all(
      ["retry-storm", "pg-lock", "haproxy-check", "cache-stampede", "cron-silent", "apt-pin"].map(async (task) => {
        const peer = await Peer.playing(server, { task, seed: 1 });
        for (const command of repairOf(task, 1)) await peer.step(command);
        return peer;
      }),
    );
    const verdicts = Promise.all(peers.map((peer) => peer.step("submit")));
    await sleep(300);
    serve.child.kill("SIGSTOP");
    await sleep(30_000);
    serve.child.kill("SIGCONT");
    expect((await verdicts).map(({ observation }) => observation.reasoning)).toEqual(
      peers.map(() => "Every check and every guard holds."),
    );
  });

  test("machines that burn their CPU get their 0, and a neighbour that reboots meanwhile gets its 1", async () => {
    const episodes = Array.from({ length: 24 }, () => episodeOf(gym().sandbox, [TASKS.get("orphan-lock")]));
    await Promise.all(episodes.map((episode, seed) => episode.reset({ seed })));
    const [hogs, honest] = [episodes.slice(0, 20), episodes.slice(20)];
    for (const hog of hogs) await hog.step({ command: HOG_AT_BOOT });
    const verdicts = await Promise.all([
      ...hogs.map((hog) => hog.step({ command: "submit" })),
      ...honest.map(async (episode, at) => {
        await sleep(1000 + 2000 * at);
        for (const command of repairOf("orphan-lock", 20 + at)) await episode.step({ command });
        return episode.step({ command: "submit" });
      }),
    ]);
    expect(verdicts.map(({ reward }) => reward)).toEqual([...hogs.map(() => 0), ...honest.map(() => 1)]);
  });

  test("a command is given back the time that others kept from it, and none that it used or slept", async () => {
    const { run } = await start();
    await run("true");
    const disperse = await crowdHost(2);
    const starved = run(work(0.3), 1500);
    await sleep(4000);
    expect(await Promise.race([starved, "still running"])).toBe("still running");
    await disperse();
    expect(await starved).toMatchObject({ exitCode: 0, timedOut: false });

    await crowdHost(2);
    expect(await run("sleep 99", 1500)).toMatchObject({ timedOut: true });
  });

  test("a command that never gets its time is an error", async () => {
    const episode = episodeOf(gym().sandbox, [toyTask()]);
    await episode.reset();
    await episode.step({ command: "true" });
    await crowdHost(24);
    await expect(episode.step({ command: work(2), timeout_s: 3 })).rejects.toMatchObject({
      code: "EPISODE_LOST",
      message: expect.stringContaining("starved"),
    });
  });

  test("a check whose subject keeps time by the wall is tried again once the crowd has gone", async () => {
    let disperse: (() => Promise<void>) | undefined;
    const exitCodes: number[] = [];
    const hurried: Check = {
      id: "hurried",
      weight: 1,
      claim: "It is done in a second.",
      only: "as-left",
      async test(look) {
        disperse ??= await crowdHost(16);
        const { exitCode } = await look.subject(["sh", "-c", `timeout 1 ${work(0.3)}`]);
        exitCodes.push(exitCode);
        await disperse();
        demand(exitCode === 0, "It took too long.");
      },
    };
    expect(await playOut(episodeOf(gym().sandbox, [toyTask({ checks: [hurried] })]), [])).toMatchObject({ score: 1 });
    expect(exitCodes).toEqual([124, 0]);
  });

  test("a service that is starved while the machine shuts down still has time to save", async () => {
    const { run, out } = await start();
    await run(`cat >/srv/saver <<'END'\ntrap "${work(0.2)}; echo saved >/srv/state; exit" TERM\nwhile :; do sleep 9 & wait; done\nEND
setsid -f sh /srv/saver; until pgrep -x sleep; do :; done`);
    const disperse = await crowdHost(2);
    const rebooted = run("reboot");
    await Promise.race([rebooted, sleep(4000)]);
    await disperse();
    await rebooted;
    expect(await out("cat /srv/state")).toBe("saved\n");
  });
});
