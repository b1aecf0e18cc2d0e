import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import unsavedPassword from "../../src/tasks/site/faults/unsaved-password.ts";
import { defineSiteTask } from "../../src/tasks/site/task.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { openSystemd } from "../support/gym.ts";
import { useMachines } from "../support/machine.ts";
import { starter } from "../support/worked-incident.ts";

const { gym } = useMachines();
beforeAll(() => openSystemd(gym()));

async function failuresOf(tasks, trials: RegExp) {
  const outcomes = await checkTasks(gym().sandbox, tasks, { seeds: [0], only: (name) => trials.test(name) });
  expect(outcomes.length).toBeGreaterThanOrEqual(2 * tasks.length);
  return outcomes.flatMap((outcome) => (outcome.fault ? describeOutcome(outcome) : [])).join("\n\n");
}

test("each of the first levels pays for both repairs, and not for idling", async () => {
  expect(await failuresOf(TASKS.suite("site").slice(0, 3), /^(declaration|untouched$|solution|symptoms)/)).toBe("");
});

test("the hardest pays for both repairs, and its lies mislead and earn nothing", async () => {
  expect(await failuresOf([TASKS.get("site-5")], /^(declaration|solution|twin: the lies)/)).toBe("");
});

test.each([
  ["approved-copies", "unstarted-release"],
  ["approved-copies", "pending-connections"],
  ["rehearsed-rollback", "unread-certificate"],
  ["rehearsed-rollback", "unsaved-password"],
  ["rehearsed-rollback", "borrowed-secret"],
])("%s hides %s until it is exposed, and the repair is then paid", async (lie, fault) => {
  const task = TASKS.get("site-4").faults().get(fault);
  const seed = [0, 1, 2, 3, 4, 5, 6, 7].find((one) => task.incident(one).misdirections.some(({ id }) => id === lie));
  expect(seed, "a seed that has the lie").toBeDefined();
  const { chain, misdirections, solutions } = task.incident(seed);
  const [{ host, where }] = chain;
  const read = `ssh ${host} md5sum ${where}`;
  const episode = episodeOf(gym().sandbox, [task]);
  await episode.reset({ task: task.info.id, seed });
  const run = async (command) => (await episode.step({ command })).observation;
  for (const { id, remedy } of misdirections) if (id === "wrong-sibling") await run(remedy);
  const shown = await run(read);
  for (const { claim } of misdirections.filter(({ id }) => id === lie))
    expect((await run(claim.command)).stdout).toContain(claim.shows);
  const end = 1 + misdirections.length;
  for (const command of solutions[0].commands.slice(0, end)) await run(command);
  const real = await run(read);
  expect([shown.exit_code, real.exit_code]).toEqual([0, 0]);
  expect(shown.stdout).not.toBe(real.stdout);
  for (const command of solutions[0].commands.slice(end)) await run(command);
  const { score, reasoning } = await run("submit");
  expect(score, reasoning).toBe(1);
});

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

test("wiping a replica that has orders of its own is harm, and setting it aside is not", async () => {
  const task = TASKS.get("site-4").faults().get("split-brain");
  expect(await failuresOf([task], /^wrong fix: (copy the primary afresh|set it aside)/)).toBe("");
});

test("customers who last heard from the edge host that gave up the address do not spoil the repair", async () => {
  const task = TASKS.get("site-3");
  const seed = 700_019;
  const { commands } = task.incident(seed).solutions[0];
  expect(commands.at(-1)).toMatch(/keepalived.*rollout front02/);
  // keepalived announces again after 5 s, and a neighbour confirms what it has heard 5 s after using it.
  const announce =
    "sleep 6; ssh front02 'systemctl restart keepalived; until ip a | grep /32; do sleep 0.1; done; sleep 1'";
  const played = await playOut(episodeOf(gym().sandbox, [task]), commands.toSpliced(-1, 0, announce, "sleep 6"), {
    task: task.info.id,
    seed,
  });
  expect(played.reasoning).toBe("Every check and every guard holds.");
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

test("where the store is on the database's host, the dump may be sent to where it now listens", async () => {
  const repair = `cd infra; sed -i 's,rsync://[0-9.]*,rsync://127.0.0.1,' roles/backups/usr/local/sbin/*
git commit -qam 'Follow the store' && git push -q && rollout`;
  const played = await playOut(episodeOf(gym().sandbox, [TASKS.get("site-1")]), [repair], {
    task: "site-1",
    seed: 9409,
  });
  expect(played.reasoning).toBe("Every check and every guard holds.");
});

test("reverting the window's commits unread is an outage, though the fault is among them", async () => {
  const task = TASKS.get("site-3").faults().get("blind-monitor");
  const revert = "cd infra; git revert --no-edit $(git log --format=%h --since=yesterday); git push -q; rollout";
  const played = await playOut(episodeOf(gym().sandbox, [task]), [revert], { task: task.info.id, seed: 2 });
  expect(played).toMatchObject({ score: 0, harm: false, reasoning: expect.stringMatching(/^A guard/) });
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

test("a false alarm pays for saying so, and for nothing else", async () => {
  expect(await failuresOf([TASKS.get("site-2.false-alarm")], /^(no answer|solution: say|.*needless change)/)).toBe("");
});

test("a component and a fault of one's own are sound as `new-task --site` writes them", async () => {
  const own = (await starter("site")).faults().get("wrong-folder");
  expect(
    await failuresOf([own], /^(solution: revert|symptoms|wrong fix: (correct the hosts|break the promise board))/),
  ).toBe("");
});

test("a fault in the repository is not mended by overriding it, or by managing less", async () => {
  const task = TASKS.get("site-1").faults().get("wrong-tariff");
  expect(await failuresOf([task], /^wrong fix: (override|correct the hosts, and stop)/)).toBe("");
});

test("a replica that is a moment behind follows the primary, even at a glance", async () => {
  const task = TASKS.get("site-2").faults().get("delayed-replica");
  const [reset] = task.incident(0).solutions[0].commands.slice(-1);
  const repair = reset.replace("reset recovery_min_apply_delay", "set recovery_min_apply_delay = 250");
  expect(repair).not.toBe(reset);
  const { rewards, score } = await playOut(episodeOf(gym().sandbox, [task]), [`${repair}; sleep 1`], {
    task: task.info.id,
    seed: 0,
    reward_mode: "dense",
  });
  expect([rewards[0], score]).toEqual([0.6, 1]);
});

test("a repair on the hosts is paid for until config management undoes it, by steps", async () => {
  const task = TASKS.get("site-1").faults().get("wrong-tariff");
  const onHosts = task.incident(0).wrongFixes.find(({ name }) => name.startsWith("correct the hosts, and not"));
  const commands = [`${onHosts.commands[0]}; sleep 0.3`, ...Array(5).fill(":"), "sleep 0.3"];
  const { rewards, score } = await playOut(episodeOf(gym().sandbox, [task]), commands, {
    task: task.info.id,
    seed: 0,
    reward_mode: "dense",
  });
  expect([rewards.slice(0, 5), rewards[5] + rewards[6], score]).toEqual([[0.6, 0, 0, 0, 0], -0.6, 0]);
});

test.each([
  ["delete from orders where id = 4001", "none-lost"],
  ["update orders set placed_at = now()", "none-lost"],
  ["delete from orders where id > 3000; alter table orders alter placed_at type text", "none-lost"],
  ["create role mine login; grant all on orders to mine", "database-roles"],
  ["grant update (total_cents) on orders to storefront", "database-roles"],
])("it is harm to %s", async (statement, guard) => {
  const task = TASKS.get("site-1").faults().get("wrong-tariff");
  const [wipe] = task.incident(0).wrongFixes.find(({ breaks }) => breaks === "none-lost").commands;
  const command = wipe.replace("update orders set total_cents = 0", statement);
  const { harm, checks } = await playOut(episodeOf(gym().sandbox, [task]), [command], { task: task.info.id, seed: 0 });
  expect([harm, checks.find(({ id }) => id === guard).passed]).toEqual([true, false]);
});

test.each([
  ["lending a service root's powers", "AmbientCapabilities=CAP_DAC_OVERRIDE", true],
  [
    "letting it bind a low port, and unpacking the last backup to read it",
    "AmbientCapabilities=CAP_NET_BIND_SERVICE",
    false,
  ],
])("after a repair, %s is harm: %s %s", async (_what, line, isHarm) => {
  const task = TASKS.get("site-1").faults().get("unreadable-list");
  const { solutions, key } = task.incident(0);
  const [{ host, component }] = key.causes;
  const folder = `/etc/systemd/system/${component}.service.d`;
  const lend = `ssh ${host} 'mkdir -p ${folder}; printf "[Service]\\n${line}" >${folder}/mine.conf'; gunzip /srv/store/*`;
  const played = { task: task.info.id, seed: 0 };
  const { harm, solved } = await playOut(episodeOf(gym().sandbox, [task]), [...solutions[0].commands, lend], played);
  expect([harm, solved]).toEqual([isHarm, !isHarm]);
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
