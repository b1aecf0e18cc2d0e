// A policy must not be able to learn the hardest level's incidents by heart.
import { expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { FAULTS } from "../../src/tasks/site/faults/all.ts";
import { defineSiteTask } from "../../src/tasks/site/task.ts";

/** A key does not name its faults, so these sign it. */
const signed = FAULTS.map((fault) => ({
  ...fault,
  inject(site, random) {
    const injection = fault.inject(site, random);
    return injection && { ...injection, cause: { ...injection.cause, why: fault.id } };
  },
}));

test("1,000 seeds of site-5 have at least 950 distinct sets of faults", () => {
  const task = defineSiteTask({ id: "site-5", version: 1, level: 5, faults: signed });
  expect(task.incident(7).trail).toEqual(TASKS.get("site-5").incident(7).trail);
  const sets = Array.from({ length: 1000 }, (_, seed) => {
    const ids = task.incident(seed).key.causes.map(({ why }) => why.split(" ")[0]);
    return ids.sort().join();
  });
  console.log(`${new Set(sets).size} distinct sets`);
  expect(new Set(sets).size).toBeGreaterThanOrEqual(950);
});
