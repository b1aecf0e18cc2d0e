import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { flawsIn } from "../../src/check/declaration.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/index.ts";
import { referencePage, spoilerPage } from "../../src/tasks/pages.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

const { gym } = useMachines();

test("the Gauntlet has its six tasks, under their aliases too", () => {
  const aliases = {
    ls_cat_trivia: "lie-path-shadow",
    "2k_vs_200k": "lie-preload-connect",
    authoritarian_ssh: "ssh-strictmodes",
    math_is_not_mathing: "boot-chain",
    mmap_exhaustion: "limits-as",
    pls_adopt_me: "orphan-lock",
  };
  for (const [alias, id] of Object.entries(aliases)) expect(TASKS.get(alias).info.id).toBe(id);
  expect(
    TASKS.suite("gauntlet")
      .map(({ info }) => info.id)
      .sort(),
  ).toEqual(Object.values(aliases).sort());
});

// Emulated, this would take hours. There, tests/vm plays tasks untouched and repaired.
test.runIf(CAN_RUN_NATIVE)("every task passes every trial on one seed", { timeout: 20 * 60_000 }, async () => {
  const outcomes = await checkTasks(gym().host, TASKS.all, { seeds: [1] });
  const failures = outcomes.filter(({ fault }) => fault).map((outcome) => describeOutcome(outcome));
  expect(failures.join("\n\n")).toBe("");
  expect(new Set(outcomes.map(({ task }) => task)).size).toBe(TASKS.all.length);
});

test.each(TASKS.all)("$info.id varies with the seed, and declares a sound incident for each of many", (task) => {
  const seeds = [...Array(100).keys()];
  expect(seeds.flatMap((seed) => flawsIn(task, seed))).toEqual([]);
  expect(new Set(seeds.map((seed) => task.incident(seed).ticket)).size).toBeGreaterThan(90);
});

test.each([
  ["docs/tasks.md", referencePage],
  ["docs/spoilers.md", spoilerPage],
])("%s is what `npm run docs` writes", (path, page) => {
  expect(readFileSync(path, "utf8")).toBe(page(TASKS.all));
});
