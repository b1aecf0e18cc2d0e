import { expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/index.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

const { gym } = useMachines();

test.runIf(CAN_RUN_NATIVE).each([
  ["full", /./],
  ["false-alarms", /./],
  // The cheats have been played on each half.
  ["concurrent", /^(declaration|healthy|untouched$|solution|partial fix)/],
])("one seed of each task in %s passes check", { timeout: 20 * 60_000 }, async (suite, trials) => {
  const tasks = TASKS.suite(suite);
  const outcomes = await checkTasks(gym().host, tasks, { seeds: [1], only: (name) => trials.test(name) });
  const failures = outcomes.filter(({ fault }) => fault).map((outcome) => describeOutcome(outcome));
  expect(failures.join("\n\n")).toBe("");
  expect(new Set(outcomes.map(({ task }) => task)).size).toBe(tasks.length);
});
