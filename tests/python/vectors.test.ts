// The Python package's tests check the same file, so a change to either side fails until the other follows.
import { expect, test } from "vitest";
import vectors from "../../client/python/tests/vectors.json" with { type: "json" };
import { History } from "../../src/inference/history.ts";
import { MOST_FORMAT_ERRORS } from "../../src/inference/model-agent.ts";
import { parseReply } from "../../src/inference/parse-reply.ts";
import { renderProblem } from "../../src/inference/render.ts";
import { ERROR_CODES } from "../../src/protocol/errors.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { PROMPT_VERSION, TOOLS } from "../../src/protocol/prompt.ts";
import { ResetRequest } from "../../src/protocol/reset.ts";

const history = () => new History({ ...vectors.first, limits: DEFAULT_LIMITS }, vectors.first.cwd);

test("the constants", () => {
  expect(vectors).toMatchObject({
    prompt_version: PROMPT_VERSION,
    most_format_errors: MOST_FORMAT_ERRORS,
    reset_options: Object.keys(ResetRequest.shape),
    retryable: Object.entries(ERROR_CODES).flatMap(([code, { retryable }]) => (retryable ? [code] : [])),
  });
  expect(TOOLS).toEqual(vectors.tools);
});

test.each(["tools", "text"] as const)("the opening and a problem, for %s", (format) => {
  expect(history().messages(format, Infinity)).toEqual(vectors.openings[format]);
  expect(renderProblem(vectors.problem, format)).toBe(vectors.problems[format]);
});

test("the results of steps", () => {
  const played = history();
  played.addSteps("", vectors.steps);
  const results = played.messages("tools", Infinity).filter(({ role }) => role === "tool");
  expect(results.map(({ content }) => content)).toEqual(vectors.steps.map(({ shown }) => shown));
});

test.each(vectors.replies)("reply %#", ({ content, tool_calls = [], cut_off = false, read, ...vector }) => {
  const maxBytes = vector.max_command_bytes ?? vectors.max_command_bytes;
  const parsed = parseReply({ content, toolCalls: tool_calls, cutOff: cut_off }, maxBytes);
  expect(parsed.problem ?? parsed.calls.map(({ command }) => command)).toEqual(read);
  if (vector.said !== undefined) expect(parsed.said).toBe(vector.said);
});

// Quadratic work on a mebibyte takes minutes.
test.each(vectors.hostile)("a hostile reply is read in linear time: %j", ({ before, repeated, after }) => {
  const content = before + repeated.repeat(2 ** 20 / repeated.length) + after;
  const start = process.cpuUsage();
  parseReply({ content, toolCalls: [], cutOff: false }, DEFAULT_LIMITS.max_command_bytes);
  expect(process.cpuUsage(start).user / 1e6).toBeLessThan(5);
});
