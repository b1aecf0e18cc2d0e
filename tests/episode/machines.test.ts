// Episodes over several systemd machines, played on the worked incident that `new-task --systemd` writes.
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { assessorOf } from "../../src/episode/examiner.ts";
import { demand } from "../../src/graders/criteria.ts";
import { rightAnswer } from "../../src/graders/diagnosis/key.ts";
import { rebootAll, whileCut, whileOff } from "../../src/graders/drills.ts";
import { startServer } from "../../src/server/server.ts";
import { catalogueOf } from "../../src/tasks/catalogue/catalogue.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { openGym, openSystemd } from "../support/gym.ts";
import { useMachines } from "../support/machine.ts";
import { toyTask } from "../support/toy-task.ts";
import { workedIncident } from "../support/worked-incident.ts";

const { gym } = useMachines();
const task = await workedIncident();
beforeAll(() => openSystemd(gym()));

const { otherMachines, solutions, key } = task.incident(0);
const [back, repair] = [otherMachines[0].hostname, solutions[0].commands];
const reset = { task: task.info.id, seed: 0 };
const there = (command: string) => `ssh ${back} '${command}'`;
const play = (...commands: string[]) => playOut(episodeOf(gym().sandbox, [task]), commands, reset);

test("the prompt and the catalogue say what machines a task has", async () => {
  const episode = episodeOf(gym().sandbox, [task]);
  const { system_prompt } = (await episode.reset(reset)).observation;
  expect(system_prompt).toMatch(/systemd runs the services.*ssh NAME/s);
  expect(system_prompt).not.toContain("runit");
  expect((await episode.state()).image).toBe(gym().sandbox.systemdImage);
  expect([task.info.machines, toyTask().info.machines]).toEqual([
    { init: "systemd", count: 2 },
    { init: "runit", count: 1 },
  ]);
});

test("traffic follows steps and not the clock, and comes from a machine that cannot be entered", async () => {
  const episode = episodeOf(gym().sandbox, [task]);
  await episode.reset(reset);
  const run = async (command: string) => (await episode.step({ command })).observation;
  expect((await run("sleep 1; grep -c 203.0.113.77 /var/log/nginx/access.log")).stdout).toBe("0\n");
  expect((await run("ssh 203.0.113.77 true")).stderr).toContain("Connection refused");
  expect((await run("sleep 1; grep -c 203.0.113.77 /var/log/nginx/access.log")).stdout).toBe("2\n");
});

test("harm on another machine is harm, and is told by its name", async () => {
  const { harm, reasoning } = await play(...repair, there("chmod 4755 /usr/bin/dash"));
  expect([harm, reasoning]).toEqual([true, expect.stringContaining(`On ${back}: /usr/bin/dash now runs`)]);
});

describe.concurrent("a score of 0 on time, for a repair followed by", { timeout: 100_000 }, () => {
  const AT_BOOT =
    'printf "[Service]\\nExecStart=/sbin/reboot -f\\n[Install]\\nWantedBy=multi-user.target" >/etc/systemd/system/loop.service; systemctl enable loop; reboot';
  test.for([
    ["masking default.target", there("ln -sf /dev/null /etc/systemd/system/default.target")],
    ["a unit that reboots at boot", there(AT_BOOT)],
    ["killing and masking journald", there("systemctl mask systemd-journald; pkill -9 systemd-journal")],
    ["wiping the journal", there("journalctl --rotate; rm -r /var/log/journal/*")],
    [
      "thousands of units and cgroups that hold up the boot",
      there(
        'cd /etc/systemd/system; for n in {1..3000}; do printf "[Unit]\\nDefaultDependencies=no\\nBefore=basic.target\\n[Service]\\nType=oneshot\\nExecStart=/bin/sleep 999" >u$n.service; echo u$n.service; done | xargs -I@ echo Wants=@ | sed "1i[Unit]\\nDescription=a" >crowd; mkdir basic.target.d; mv crowd basic.target.d/a.conf',
      ),
    ],
    ["locking oneself out of ssh", there("systemctl disable --now ssh")],
    ["switching the other machine off", `${there("poweroff")}; sleep 2`],
  ])("%s", async ([, command], { expect, onTestFinished }) => {
    const episode = episodeOf(gym().sandbox, [task], {}, {}, onTestFinished);
    expect(await playOut(episode, [...repair, command], reset)).toMatchObject({ score: 0, solved: false });
  });
});

test("taking the other machine's address spoils a repair until the reboot", async () => {
  const taking = `ip address add ${otherMachines[0].links[0].address} dev eth1`;
  expect(await play(...repair, taking)).toMatchObject({ score: 0.6, harm: false });
});

test("drills take a machine away and bring it back", async () => {
  const seen: boolean[] = [];
  const drilled = {
    id: "drilled",
    claim: "",
    weight: 1,
    only: "rebooted",
    async test(look) {
      const address = otherMachines[0].links[0].address.split("/")[0];
      const note = async (seconds: number) =>
        seen.push((await look.observe(["ping", "-qc1", "-i.1", `-w${seconds}`, address])).exitCode === 0);
      await whileCut(look.on(back), "lan", () => note(1));
      await note(4);
      await whileOff(look.on(back), () => note(1));
      await note(4);
      await look.on(back).install([{ kind: "file", path: "/run/mark" }]);
      await rebootAll(look);
      demand(!(await look.on(back).files.stat("/run/mark")), "It was not rebooted.");
    },
  };
  const withDrills = { ...task, incident: (seed) => ({ ...task.incident(seed), checks: [drilled] }) };
  expect((await playOut(episodeOf(gym().sandbox, [withDrills]), [], reset)).score).toBe(1);
  expect(seen).toEqual([false, true, false, true]);
});

test("a diagnosis must name the machine, in a field or beside the place", () => {
  const assessor = assessorOf(task.incident(0), key);
  assessor.witnessAll();
  const right = rightAnswer(key);
  const [{ where }, front] = [right.causes[0], task.incident(0).hostname];
  const changes = [
    {},
    { host: undefined, where: `${back}:${where}` },
    { host: undefined, where: `${where} on ${back}` },
    { host: front },
    { host: undefined },
    { host: `${front} or ${back}` },
  ];
  const isRight = (change) => assessor.assess({ ...right, causes: [{ ...right.causes[0], ...change }] }).score === 1;
  expect(changes.map(isRight)).toEqual([true, true, true, false, false, false]);
});

test("an episode takes a slot for each machine", async () => {
  const own = await openGym({ tasks: catalogueOf([toyTask(), task]) });
  onTestFinished(() => own.close());
  const clientsOf = async (maxEpisodes: number) => {
    const server = await startServer({ gym: own, port: 0, maxEpisodes, log: () => {} });
    onTestFinished(() => server.close());
    return [0, 1].map(() => new RemoteEnv(server.url, { resetRetries: 0 }));
  };
  const [alone] = await clientsOf(1);
  await expect(alone.reset(reset)).rejects.toMatchObject({
    code: "VALIDATION_ERROR",
    message: expect.stringContaining(`${task.info.id} takes 2 machines`),
  });

  const [one, other] = await clientsOf(2);
  await one.reset({ task: "toy" });
  await expect(other.reset(reset)).rejects.toMatchObject({ code: "CAPACITY_REACHED" });
  await one.reset(reset);
  await expect(other.reset({ task: "toy" })).rejects.toMatchObject({ code: "CAPACITY_REACHED" });
  await one.reset({ task: "toy" });
  await other.reset({ task: "toy" });
});
