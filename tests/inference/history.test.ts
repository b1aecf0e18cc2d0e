import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import type { Output } from "../../src/inference/agent.ts";
import { History, sizeOf } from "../../src/inference/history.ts";
import { clip } from "../../src/inference/render.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { PROMPT_VERSION, systemPrompt, TOOLS } from "../../src/protocol/prompt.ts";

const QUIET = { stdout: "", stderr: "", exit_code: 0, cwd: "/root", timed_out: false, truncated: false };

function historyOf(...steps: [command: string, output?: Partial<Output>][]): History {
  const briefing = { ticket: "The site is down.", system_prompt: systemPrompt(DEFAULT_LIMITS), limits: DEFAULT_LIMITS };
  const history = new History(briefing, "/root");
  for (const [at, [command, output]] of steps.entries()) {
    history.addSteps("", [{ command, output: { ...QUIET, step: at + 1, steps_left: 29 - at, ...output } }]);
  }
  return history;
}

const longSteps = (count: number) =>
  Array.from({ length: count }, (_, at): [string, Partial<Output>] => [
    `cat log${at}.txt`,
    { stdout: `${"x".repeat(2000)} middle${at}. ${"y".repeat(2000)}` },
  ]);

describe.each(["tools", "text"] as const)("as %s", (format) => {
  test("old output is shortened before any command is dropped", () => {
    const text = JSON.stringify(historyOf(...longSteps(10)).messages(format, 16_000));
    expect(text.match(/cat log\d/g)).toHaveLength(10);
    expect(text.match(/middle\d/g)).toEqual(["middle8", "middle9"]);
  });

  test("every budget is met, with the ticket, the latest step and well-formed turns", () => {
    const history = historyOf(...longSteps(25));
    for (let budget = 2000; budget < 130_000; budget += 997) {
      const messages = history.messages(format, budget);
      expect(sizeOf(messages)).toBeLessThanOrEqual(budget);
      expect(messages[1]?.content).toContain("The site is down.");
      expect(JSON.stringify(messages.at(-2))).toContain("cat log24.txt");
      const roles = messages.map(({ role }) => role).join(" ");
      expect(roles).toMatch(format === "tools" ? /^system user( assistant tool)+$/ : /^system user( assistant user)+$/);
      const omitted = Number(/first (\d+) replies/.exec(String(messages[1]?.content))?.[1] ?? 0);
      expect(omitted + (messages.length - 2) / 2).toBe(25);
    }
  });

  test("a flood of output does not push out the earlier steps", () => {
    const history = historyOf(["echo first"], ["yes", { stdout: "y\n".repeat(50_000) }]);
    expect(JSON.stringify(history.messages(format, 6000))).toContain("echo first");
  });
});

test("a repeat is pointed out only when a failed command fails again", () => {
  const failed = { exit_code: 1 };
  const history = historyOf(
    ["curl a", failed],
    ["curl b", failed],
    ["curl a ", failed],
    ["curl a"],
    ["curl a", failed],
    ["curl a", { timed_out: true }],
  );
  const results = history.messages("tools", 100_000).filter(({ role }) => role === "tool");
  const repeats = results.map(({ content }) => /already failed at step (\d)/.exec(String(content))?.[1]);
  expect(repeats).toEqual([undefined, undefined, "1", undefined, undefined, "5"]);
});

test("clipping never splits a character", () => {
  for (let mostChars = 100; mostChars < 104; mostChars++) {
    expect(clip("😀".repeat(500), mostChars)).toMatch(/^(😀)+\n\[\d+ characters left out\]\n(😀)+$/u);
  }
});

test("what a model is shown changes only with PROMPT_VERSION", () => {
  const noisy = { stdout: "o".repeat(999), stderr: "e", exit_code: 124, timed_out: true, truncated: true };
  const history = historyOf(["true"], ["yes", noisy], ["yes", noisy]);
  history.addProblem("Hello", "It held no command.");
  const staged = [
    systemPrompt(DEFAULT_LIMITS, ["diagnosis"]),
    systemPrompt(DEFAULT_LIMITS, ["diagnosis", "mitigation"]),
  ];
  const shown = [TOOLS, ...staged, history.messages("tools", 100_000), history.messages("text", 2500)];
  const digest = createHash("sha256").update(JSON.stringify(shown)).digest("hex").slice(0, 12);
  // Scores from different prompts do not compare: raise the version along with the digest.
  expect([PROMPT_VERSION, digest]).toEqual([4, "2f912690836d"]);
});
