import { expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/index.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

const { gym } = useMachines();

const lite = TASKS.suite("lite");

// The cheats and sweeps are most of the time, and with them on every task a run would pass its half hour.
test.runIf(CAN_RUN_NATIVE).each([
  ["lite", lite, /./],
  ["the other families", TASKS.suite("full").filter((task) => !lite.includes(task)), /^(?!cheat|sweep|slow)/],
  ["false-alarms", TASKS.suite("false-alarms"), /./],
  ["concurrent", TASKS.suite("concurrent"), /^(declaration|healthy|untouched$|solution|partial fix)/],
])("one seed of each task in %s passes check", { timeout: 20 * 60_000 }, async (_name, tasks, trials) => {
  const outcomes = await checkTasks(gym().host, tasks, { seeds: [1], only: (name) => trials.test(name) });
  const failures = outcomes.filter(({ fault }) => fault).map((outcome) => describeOutcome(outcome));
  expect(failures.join("\n\n")).toBe("");
  expect(new Set(outcomes.map(({ task }) => task)).size).toBe(tasks.length);
});
