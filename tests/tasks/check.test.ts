import { expect, test } from "vitest";
import { checkTask } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { absent } from "../../src/tasks/kit/files.ts";
import { useMachines } from "../support/machine.ts";
import { exists, toyTask } from "../support/toy-task.ts";

const { gym } = useMachines();
const faultsOf = async (changes: Parameters<typeof toyTask>[0]) =>
  (await checkTask(gym().host, toyTask(changes), { seeds: [5] })).filter(({ fault }) => fault);

test("a sound task passes", async () => {
  expect(await faultsOf({})).toEqual([]);
});

test.each([
  ["untouched", "should score 0", { poison: () => [absent("/srv/a")] }],
  ["healthy", "should be solved", { checks: () => [exists("a", 0.5), exists("never", 0.5)] }],
  [
    "partial fix: all",
    "should score between 0 and 1",
    { partialFixes: () => [{ name: "all", commands: ["touch /srv/{a,b,c}"] }] },
  ],
  ["wrong fix: pays", "should score 0", { wrongFixes: () => [{ name: "pays", commands: ["touch /srv/b"] }] }],
  [
    "wrong fix: mild",
    "should break data",
    { wrongFixes: () => [{ name: "mild", commands: ["true"], breaks: "data" }] },
  ],
  ["declaration", "no wrong fix breaks the guard data", { wrongFixes: () => [] }],
])("an unsound one fails at: %s", async (trial, fault, changes) => {
  expect(await faultsOf(changes)).toContainEqual(expect.objectContaining({ trial, fault }));
});

test("a failure shows the transcript and how to repeat it", async () => {
  const solutions = () => [
    { name: "good", commands: ["touch /srv/{a,b,c}"] },
    { name: "it's bad", commands: ["echo trying; false"] },
  ];
  const [failure, ...others] = await faultsOf({ solutions });
  expect(others).toEqual([]);
  const report = failure ? describeOutcome(failure) : "";
  expect(report).toContain("$ echo trying; false\n    trying\n    [exit 1]");
  expect(report).toContain(String.raw`rootgym check toy --seed 5 --only 'solution: it'\''s bad'`);
});
