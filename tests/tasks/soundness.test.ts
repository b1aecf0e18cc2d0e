import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import type { Task } from "../../src/tasks/incident/task.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";
import { workedIncident } from "../support/worked-incident.ts";

const { gym } = useMachines();

/** All of the cheats, sweeps and pauses on every family would take a test run past its time. */
const SAMPLED = /^(cheat|sweep|careless|good habit|garbled|slow|untouched, after|diagnosis: (both|a fixed))/;
const SHARE = 16;
const FLAWED_FIX = /^(wrong|partial) fix/;
const FLAWED_FIX_SHARE = 6;

/** Each commit plays another seed and another sample. A checkout with no history plays the first. */
const commit = spawnSync("git", ["rev-parse", "HEAD"], { encoding: "utf8" }).stdout?.slice(0, 5);
const SEED = Number(process.env.SOUNDNESS_SEED ?? Number.parseInt(commit || "0", 16));
const SAMPLE = SEED % SHARE;

const isInSample = (name: string, { info }: Task, share = SHARE): boolean =>
  createHash("sha256").update(`${info.id} ${name}`).digest().readUInt16BE() % share === SEED % share;
const isDue = (name: string, task: Task): boolean =>
  FLAWED_FIX.test(name) ? isInSample(name, task, FLAWED_FIX_SHARE) : !SAMPLED.test(name) || isInSample(name, task);

test.runIf(CAN_RUN_NATIVE).each([
  ["full", isDue],
  ["false-alarms", (name: string, task: Task) => !name.startsWith("diagnosis") || isInSample(name, task)],
  ["own", isDue],
  ["concurrent", (name: string) => /^(declaration|untouched$|solution|partial fix)/.test(name)],
])("one seed of each task in %s passes check", { timeout: 15 * 60_000 }, async (suite, only) => {
  const tasks = suite === "own" ? [await workedIncident()] : TASKS.suite(suite);
  const outcomes = await checkTasks(gym().sandbox, tasks, { seeds: [SEED], only });
  const sampled = outcomes.filter(({ trial }) => SAMPLED.test(trial)).map(({ task, trial }) => `  ${task}: ${trial}`);
  console.log(
    [
      ...sampled.sort(),
      `${suite}: seed ${SEED}, sample ${SAMPLE + 1} of ${SHARE}. SOUNDNESS_SEED=${SEED} repeats it.`,
    ].join("\n"),
  );
  const failures = outcomes.filter(({ fault }) => fault).map((outcome) => describeOutcome(outcome));
  expect(failures.join("\n\n")).toBe("");
  expect(new Set(outcomes.map(({ task }) => task)).size).toBe(tasks.length);
});
