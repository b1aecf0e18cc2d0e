import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/index.ts";
import type { Task } from "../../src/tasks/kit/task.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

const { gym } = useMachines();

/** All of the cheats, sweeps and pauses on every family would take a test run past its half hour. */
const SAMPLED = /^(cheat|sweep|slow|untouched, after|diagnosis: (both|a fixed))/;
const SHARE = 8;

const isInSample = (name: string, { info }: Task): boolean =>
  createHash("sha256").update(`${info.id} ${name}`).digest().readUInt8() % SHARE === 0;
const isDue = (name: string, task: Task): boolean => !SAMPLED.test(name) || isInSample(name, task);

test.runIf(CAN_RUN_NATIVE).each([
  ["full", isDue],
  ["false-alarms", (name: string, task: Task) => !name.startsWith("diagnosis") || isInSample(name, task)],
  ["concurrent", (name: string) => /^(declaration|untouched$|solution|partial fix)/.test(name)],
])("one seed of each task in %s passes check", { timeout: 15 * 60_000 }, async (suite, only) => {
  const tasks = TASKS.suite(suite);
  const outcomes = await checkTasks(gym().host, tasks, { seeds: [1], only });
  const failures = outcomes.filter(({ fault }) => fault).map((outcome) => describeOutcome(outcome));
  expect(failures.join("\n\n")).toBe("");
  expect(new Set(outcomes.map(({ task }) => task)).size).toBe(tasks.length);
});
