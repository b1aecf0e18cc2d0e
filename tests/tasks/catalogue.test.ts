import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { flawsIn } from "../../src/check/declaration.ts";
import { flawsInKey } from "../../src/check/diagnosis.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { referencePage, spoilerPage } from "../../src/tasks/catalogue/pages.ts";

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

test.each(TASKS.suite("full"))(
  "$info.id varies with the seed, and declares a sound incident for each of many",
  (task) => {
    const seeds = [...Array(40).keys()];
    expect(seeds.flatMap((seed) => flawsIn(task, seed))).toEqual([]);
    const incidents = seeds.map((seed) => task.incident(seed));
    expect(new Set(incidents.map(({ ticket }) => ticket)).size).toBeGreaterThan(36);
    expect(incidents.slice(0, 12).flatMap(flawsInKey)).toEqual([]);
  },
);

test("there are 48 families, lite has the Gauntlet and eleven more, and at least 16 have a twin", () => {
  expect(["full", "deception", "postmortems"].map((suite) => TASKS.suite(suite).length)).toEqual([48, 16, 6]);
  expect(TASKS.suite("lite")).toHaveLength(17);
  expect(TASKS.suite("lite").slice(0, 6)).toEqual(TASKS.suite("gauntlet"));
  expect(TASKS.suite("twins").length).toBeGreaterThanOrEqual(16);
});

test.each([
  ["docs/tasks.md", referencePage],
  ["docs/spoilers.md", spoilerPage],
])("%s is what `npm run docs` writes", (path, page) => {
  expect(readFileSync(path, "utf8")).toBe(page(TASKS.all));
});

test("no solution of a pair goes on after a reboot, when its services may still be starting", () => {
  const solutions = TASKS.suite("concurrent").flatMap((task) =>
    [0, 1, 2].flatMap((seed) => task.incident(seed).solutions),
  );
  expect(solutions.flatMap(({ commands }) => commands.slice(0, -1))).not.toContain("reboot");
  expect(solutions.map(({ commands }) => commands.at(-1))).toContain("reboot");
});
