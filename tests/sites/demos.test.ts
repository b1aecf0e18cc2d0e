import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { demosCommand } from "../../src/cli/demos.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { splitNamed } from "../../src/tasks/catalogue/split.ts";
import { SPLITS } from "../../src/tasks/catalogue/splits.ts";
import { runCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/scratch.ts";

/** Its ticket has a complaint that no step is known to disprove. */
const UNPROVABLE = [...Array(50).keys()].find((seed) => !TASKS.get("site-1.false-alarm").incident(seed).trail);

test("a demonstration is a chat that follows the evidence, and tasks without one are named", async () => {
  const out = join(scratchDirectory(), "demos.jsonl");
  const { status, stderr } = await runCli(
    `demos site-1 site-1.false-alarm --seed ${UNPROVABLE} --deception on --out ${out}`,
    dirname(out),
  );
  expect([status, stderr]).toEqual([0, expect.stringContaining("site-1.false-alarm")]);
  const { messages, commands, tools, ...row } = JSON.parse(readFileSync(out, "utf8"));
  const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => call.function.arguments.command));
  expect([row.task, row.deception, tools.length, calls]).toEqual(["site-1", "on", 2, [...commands, "submit"]]);
  expect(messages.map(({ role }) => role[0]).join("")).toMatch(/^su(at)+a$/);
  expect(messages.filter(({ content }) => content === "")).toEqual([]);
});

test("--where keeps every such row of the split, and each incident is generated once beside the gym's own", async () => {
  const [id, out] = ["redis-misconf.false-alarm", join(scratchDirectory(), "demos.jsonl")];
  const where = { task: [id], ticket_detail: ["area", "vague"] };
  const seeds = splitNamed(SPLITS, "validation")
    .rows(0, null, { where })
    .map(({ seed }) => seed);
  const generating = vi.spyOn(TASKS.get(id), "incident");
  onTestFinished(() => generating.mockRestore());
  const words = `--split validation --held-out --where task=${id} --where ticket_detail=area,vague`;
  await demosCommand.parseAsync([...words.split(" "), "--ticket-detail", "specific", "--out", out], { from: "user" });
  const lines = readFileSync(out, "utf8").trim().split("\n");
  expect(seeds.length).toBeGreaterThan(1);
  expect(lines.map((line) => JSON.parse(line).seed).sort()).toEqual(seeds);
  expect(generating.mock.calls.filter(([seed]) => seed === seeds[0])).toHaveLength(2);
});

test.each([
  ["site-2-held-out", "Add --held-out"],
  ["--split site-validation", "Add --held-out"],
  [`site-1.false-alarm --seed ${UNPROVABLE}`, "There is no demonstration of"],
  ["--split train --where task=none", "None of those rows of train"],
  ["--split site-train --where level=2", "That is 200000 rows"],
])("demos %s is refused before anything is written", async (words, why) => {
  const out = join(scratchDirectory(), "demos.jsonl");
  const { status, stderr } = await runCli(`demos ${words} --out ${out}`, dirname(out));
  expect([status, stderr, existsSync(out)]).toEqual([1, expect.stringContaining(why), false]);
});
