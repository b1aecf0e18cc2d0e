import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import unsavedPassword from "../../src/tasks/site/faults/unsaved-password.ts";
import { defineSiteTask } from "../../src/tasks/site/task.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { openSystemd } from "../support/gym.ts";
import { useMachines } from "../support/machine.ts";

const { gym } = useMachines();
beforeAll(() => openSystemd(gym()));

test("the sentinels can reach a Redis whose password was never saved, so no failover follows the clock", async () => {
  // As on a busy host, they have tried the old password by the time that it is changed.
  const inject = (site, random) => {
    const injection = unsavedPassword.inject(site, random);
    return { ...injection, live: (machine, look) => sleep(2500).then(() => injection.live(machine, look)) };
  };
  const task = defineSiteTask({ id: "late", version: 1, level: 4, faults: [{ ...unsavedPassword, inject }] });
  const seed = [0, 1, 2, 3, 4, 5, 6, 7].find((one) => task.incident(one).guards.some(({ id }) => id === "quorum"));
  const episode = episodeOf(gym().sandbox, [task]);
  await episode.reset({ task: task.info.id, seed, deception: "off" });
  const heard = "redis-cli -p 26379 sentinel master shop | grep -A1 -x runid | grep -E '^[0-9a-f]{40}$'";
  const { observation } = await episode.step({ command: `until ${heard}; do sleep 0.5; done`, timeout_s: 15 });
  expect(observation).toMatchObject({ exit_code: 0, timed_out: false });
});

test("an edit that was never loaded is not the only one since the boot", async () => {
  const task = TASKS.get("site-1").faults().get("unloaded-edit");
  const [{ host, where }] = task.incident(0).key.causes;
  const episode = episodeOf(gym().sandbox, [task]);
  await episode.reset({ task: task.info.id, seed: 0 });
  const search = "find /etc/systemd /usr/local/lib -type f -newer /run/systemd/system";
  const newer = (await episode.step({ command: `ssh ${host} ${search}` })).observation.stdout.trim().split("\n");
  expect(newer).toContain(where);
  expect(newer.length).toBeGreaterThan(2);
});

test("what haproxy logs reaches the bastion", async () => {
  const task = TASKS.get("site-2");
  const episode = episodeOf(gym().sandbox, [task]);
  await episode.reset({ task: task.info.id, seed: 9500 });
  const command = "ssh www1 logger -t haproxy marker; until grep marker /var/log/remote/www1.log; do sleep 0.1; done";
  expect((await episode.step({ command })).observation.stdout).toContain("haproxy");
});

test("a Redis that has little else to do still refuses its first write", async () => {
  const [task, seed] = [TASKS.get("site-3"), 2_702_005];
  expect(task.incident(seed).key.causes[0].signal).toMatch(/^maxmemory/);
  expect(await playOut(episodeOf(gym().sandbox, [task]), [], { task: task.info.id, seed })).toMatchObject({ score: 0 });
});

test.each([1, 3])("on seed %i, systemd breaks the ordering cycle at one unit every time", async (seed) => {
  const task = TASKS.get("site-1").faults().get("ordering-cycle");
  const [{ host, component }] = task.incident(seed).key.causes;
  const episode = episodeOf(gym().sandbox, [task]);
  await episode.reset({ task: task.info.id, seed });
  // It walks the units in an order that it draws afresh each time.
  const verify = "for n in {1..25}; do systemd-analyze verify --man=no multi-user.target 2>&1; done";
  const command = `ssh ${[host].flat().at(-1)} '${verify}' | grep -oP 'Job \\K\\S+(?=/start deleted)' | sort -u`;
  const { observation } = await episode.step({ command, timeout_s: 30 });
  expect(observation).toMatchObject({ stdout: `${[component].flat()[0]}.service\n`, timed_out: false });
});
