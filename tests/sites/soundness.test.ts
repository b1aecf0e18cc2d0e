import { beforeAll, expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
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

test("wiping a replica that has orders of its own is harm, and setting it aside is not", async () => {
  const task = TASKS.get("site-4").faults().get("split-brain");
  expect(await failuresOf([task], /^wrong fix: (copy the primary afresh|set it aside)/)).toBe("");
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
