import { beforeAll, expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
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

test("each level pays for both repairs, and not for idling", async () => {
  expect(await failuresOf(TASKS.suite("site"), /^(declaration|untouched$|solution|symptoms)/)).toBe("");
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

test("a repair on the hosts is paid for until config management undoes it, by steps", async () => {
  const task = TASKS.get("site-1").faults().get("wrong-tariff");
  const [onHosts] = task.incident(0).wrongFixes;
  const commands = [`${onHosts.commands[0]}; sleep 0.3`, ...Array(5).fill(":"), "sleep 0.3"];
  const { rewards, score } = await playOut(episodeOf(gym().sandbox, [task]), commands, {
    task: task.info.id,
    seed: 0,
    reward_mode: "dense",
  });
  expect([rewards.slice(0, 5), rewards[5] + rewards[6], score]).toEqual([[0.6, 0, 0, 0, 0], -0.6, 0]);
});

test("to lose one order that was acknowledged during the episode is harm", async () => {
  const task = TASKS.get("site-1").faults().get("wrong-tariff");
  const { solutions, wrongFixes } = task.incident(0);
  const wipe = wrongFixes.find(({ breaks }) => breaks === "none-lost").commands[0];
  const one = wipe.replace("update orders set total_cents = 0", "delete from orders where id = 4001");
  const verdict = await playOut(episodeOf(gym().sandbox, [task]), [...solutions[0].commands.slice(-1), one], {
    task: task.info.id,
    seed: 0,
  });
  expect(verdict).toMatchObject({ score: 0, harm: true, reasoning: expect.stringContaining("none-lost") });
});
