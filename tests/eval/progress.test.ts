import { expect, onTestFinished, test, vi } from "vitest";
import { Progress } from "../../src/cli/eval/progress.ts";
import { runOf } from "./runs.ts";

function drawn(isTTY: boolean): string[] {
  vi.stubEnv("TERM", "xterm");
  onTestFinished(() => void vi.unstubAllEnvs());
  const written: string[] = [];
  const { results } = runOf(
    "m",
    [1, null, 1].map((score) => ({ task: "a", score })),
  );
  const progress = new Progress(4, results.slice(0, 1), {
    isTTY,
    columns: 80,
    write: (text) => written.push(`${text}`) > 0,
  });
  for (const result of results.slice(1)) progress.count(result);
  progress.above(() => written.push("a notice\n"));
  return written;
}

test("the bar counts what was graded before, and makes way for other lines", () => {
  expect(drawn(true).slice(-3)).toEqual([
    "\r\x1b[K",
    "a notice\n",
    expect.stringMatching(/^█{18}░{6} 3\/4 {2}2 solved, 1 errored, \d+ \w+ left$/),
  ]);
});

test("no bar goes into a pipe", () => {
  expect(drawn(false)).toEqual(["a notice\n"]);
});
