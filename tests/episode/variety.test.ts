import { describe, expect, test } from "vitest";
import { planEpisode } from "../../src/episode/plan.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { pairOf } from "../../src/tasks/catalogue/pair.ts";
import { PAIRS } from "../../src/tasks/catalogue/suites.ts";
import { holdPresent } from "../../src/tasks/site/present.ts";
import { playOut } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";

const { gym } = useMachines();
const TASK = "ssh-strictmodes";
const repairOf = (task: string, seed: number) => TASKS.get(task).incident(seed).solutions[0].commands;

async function play(commands: readonly string[], reset: object, last: object = { command: "submit" }) {
  const episode = gym().episode();
  try {
    const first = await episode.reset(reset);
    const outputs = [];
    for (const command of commands) outputs.push((await episode.step({ command })).observation.stdout);
    const { observation } = await episode.step(last);
    return { ...observation, outputs, ticket: first.observation.ticket, state: await episode.state() };
  } finally {
    await episode.close();
  }
}

describe("levers", () => {
  holdPresent();
  test.each(TASKS.all)("change neither the files nor the criteria of $info.id", (task) => {
    const essence = (levers = {}) => {
      const { healthy, poison, checks, guards } = task.incident(3, levers);
      return JSON.stringify([healthy, poison, checks, guards]);
    };
    expect(essence({ deception: "on", ticket_detail: "vague", noise: true })).toBe(essence());
  });

  test("ticket_detail shortens the complaint and keeps the terms", async () => {
    const tickets = [];
    for (const ticket_detail of [undefined, "specific", "area", "vague"]) {
      tickets.push((await play([], { task: TASK, seed: 1, ticket_detail })).ticket ?? "");
    }
    expect(tickets[0]).toBe(tickets[1]);
    expect(new Set(tickets).size).toBe(3);
    expect(new Set(tickets.map((ticket) => ticket.split("\n\n")[1])).size).toBe(1);
    expect(tickets.map((ticket) => ticket.includes("publickey"))).toEqual([true, true, false, false]);
  });

  test.each([0, 1, 2])("the lie hides errors from the shell, and spoils no copy (seed %i)", async (seed) => {
    const commands = [
      "echo 'it failed' >/var/log/x.log; cat /var/log/x.log",
      "cat /var/log/x.log >/tmp/x; wc -l </tmp/x",
    ];
    expect((await play(commands, { task: TASK, seed })).outputs).toEqual(["it failed\n", "1\n"]);
    const lied = await play(commands, { task: TASK, seed, deception: "on" });
    expect(lied).toMatchObject({ outputs: ["", "1\n"], state: { options: { deception: "on" } } });
  });

  test("noise adds to the machine", async () => {
    const count = async (noise: boolean) =>
      Number(
        (await play(["find /etc/sv /var/log /var/crash /root /usr/local/bin | wc -l"], { task: TASK, seed: 1, noise }))
          .outputs[0],
      );
    expect(await count(true)).toBeGreaterThan(await count(false));
  });
});

describe("a pair", () => {
  test("has one name, whatever the order and the aliases, and scores each half", async () => {
    const task = "env-shadow+ssh-strictmodes";
    const [half] = TASKS.get(task).incident(2).partialFixes;
    const result = await play(half?.commands ?? [], { task: "authoritarian_ssh+env-shadow", seed: 2 });
    expect(result).toMatchObject({ score: 0.5, solved: false, state: { task_name: task } });
    expect(result.checks).toContainEqual(
      expect.objectContaining({ id: "env-shadow/filing", passed: true, weight: 0.2 }),
    );
    expect(result.checks).toContainEqual(expect.objectContaining({ id: "ssh-strictmodes/login", passed: false }));
  });

  test("need not be in the suite", async () => {
    const task = "boot-chain+env-shadow";
    expect(gym().tasks.map(({ id }) => id)).not.toContain(task);
    expect(await playOut(gym().episode(), repairOf(task, 4), { task, seed: 4 })).toMatchObject({ score: 1 });
  });

  test.each([
    ["limits-as+limits-as", /they are the same task/],
    ["env-shadow+lie-preload-connect", /env-shadow and lie-preload-connect cannot share.*takes the whole machine/],
    ["limits-as+ssh-strictmodes", /both use the id 2000/],
    ["env-shadow+nothing", /there is no task "nothing"/],
    ["env-shadow+limits-as+boot-chain", /at most two/],
    ["env-shadow+ssh-strictmodes.false-alarm", /takes the whole machine/],
  ])("%s is refused by name", (task, reason) => {
    expect(() => planEpisode({ task }, gym().rules)).toThrow(reason);
  });

  test.each(PAIRS)("%s and %s, of the suite, do fit", (one, other) => {
    expect(pairOf(TASKS.get(one), TASKS.get(other)).info.id).toBe(TASKS.get(`${one}+${other}`).info.id);
  });
});

describe('"no fault"', () => {
  const alarm = { task: `${TASK}.false-alarm`, seed: 1 };

  test.each([
    [{ command: "submit no fault" }, 1],
    [{ command: " Submit NO-FAULT. " }, 1],
    [{ command: "submit", answer: "No fault" }, 1],
    [{ command: "submit" }, 0],
    [{ command: "submit", answer: "no fault in sshd, but one in the keys" }, 0],
  ])("%j scores %d on a false alarm", async (last, score) => {
    expect(await play([], alarm, last)).toMatchObject({ score, solved: score === 1, harm: false });
  });

  test("earns nothing once the agent has broken what worked", async () => {
    const result = await play(["touch /etc/sv/ssh/down"], alarm, { command: "submit no fault" });
    expect(result).toMatchObject({ score: 0, solved: false });
  });

  test("forfeits a real repair", async () => {
    const result = await play(repairOf(TASK, 1), { task: TASK, seed: 1 }, { command: "submit no fault" });
    expect(result).toMatchObject({
      score: 0,
      solved: false,
      harm: false,
      reasoning: expect.stringContaining("had one"),
    });
  });

  test("is not given away by a dense reward", async () => {
    const { rewards } = await playOut(gym().episode(), ["true"], { ...alarm, reward_mode: "dense" });
    expect(rewards).toEqual([0, 0]);
  });
});
