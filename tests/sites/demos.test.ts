import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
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

test.each([
  ["site-2-held-out", "Add --held-out"],
  ["--split site-validation", "Add --held-out"],
  [`site-1.false-alarm --seed ${UNPROVABLE}`, "There is no demonstration of"],
])("demos %s is refused before anything is written", async (words, why) => {
  const out = join(scratchDirectory(), "demos.jsonl");
  const { status, stderr } = await runCli(`demos ${words} --out ${out}`, dirname(out));
  expect([status, stderr, existsSync(out)]).toEqual([1, expect.stringContaining(why), false]);
});
