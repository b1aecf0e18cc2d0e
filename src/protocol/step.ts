import { z } from "zod";
import { Diagnosis } from "./diagnosis.ts";
import { Limits } from "./limits.ts";
import { MOST_NESTING, nestsDeeperThan } from "./nesting.ts";

export const Action = z.strictObject({
  command: z.string().describe("A bash command line, or `submit` to end the episode and be graded"),
  timeout_s: z.number().positive().nullish().describe("Clamped to limits.command_timeout_s"),
  answer: z.unknown().optional().describe('With submit: a diagnosis, or "no fault" if nothing was wrong'),
  metadata: z.record(z.string(), z.unknown()).nullish().describe("Accepted and ignored"),
});
export type Action = z.infer<typeof Action>;

export const SUBMIT_NO_FAULT = "submit no fault";

const NO_FAULT = /^["']?no[ _-]fault\.?["']?$/i;

/** What follows the word submit, if that is the command. JSON may be in single quotes, as a shell needs it. */
function submission(command: string): string | undefined {
  const rest = /^submit\b[ \t]*(.*)$/is.exec(command.trim())?.[1];
  if (!rest?.startsWith("'{") || !rest.endsWith("'")) return rest;
  const parts = rest.slice(1, -1).split("'\\''");
  return parts.some((part) => part.includes("'")) ? rest : parts.join("'");
}

export const isNoFault = (answer: unknown): boolean => typeof answer === "string" && NO_FAULT.test(answer.trim());

/** The word alone, or with an answer after it: "no fault", or a JSON object or string. */
export function isSubmit(command: string): boolean {
  const rest = submission(command);
  return rest === "" || NO_FAULT.test(rest ?? "") || /^["{]/.test(rest ?? "");
}

/** The command that hands in this answer. */
export function submitWith(answer: unknown): string {
  if (isNoFault(answer)) return SUBMIT_NO_FAULT;
  if (typeof answer === "object" && answer !== null && !Array.isArray(answer)) return `submit ${jsonOf(answer)}`;
  const text = typeof answer === "string" ? answer.trim() : "";
  return text === "" ? "submit" : `submit ${text.startsWith("{") ? text : JSON.stringify(text)}`;
}

/** An object nested too deeply to be written is the model's mistake, and must not cost the episode its score. */
function jsonOf(answer: object): string {
  try {
    return JSON.stringify(answer);
  } catch {
    return "{}";
  }
}

/** An answer that is too deep for a request goes as JSON text, which is read alike. */
export function sendable(action: Action): Action {
  if (typeof action.answer !== "object" || action.answer === null) return action;
  const json = jsonOf(action.answer);
  // The frame and the action take two levels.
  return json === "{}" || nestsDeeperThan(MOST_NESTING - 2, json) ? { ...action, answer: json } : action;
}

/** What a submit brings with it, if anything. */
export function answerOf({ command, answer }: Action): unknown {
  const isBlank = answer == null || (typeof answer === "string" && answer.trim() === "");
  return isBlank ? submission(command) || undefined : answer;
}

/** In the command, for a model that only types, or in `answer`. */
export function saysNoFault({ command, answer }: Action): boolean {
  return NO_FAULT.test(submission(command) ?? "") || isNoFault(answer);
}

export const CheckResult = z.object({
  id: z.string(),
  weight: z.number().describe("The share of the score that this check earns; 0 for a guard"),
  passed: z.boolean(),
  detail: z.string(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** A command on the machine that is offered as a tool too. A call is that command, with its arguments as one word of JSON. */
export const ShellTool = z.object({
  name: z.string(),
  description: z.string(),
  parameters: z.record(z.string(), z.unknown()).describe("JSON Schema"),
  command: z.string(),
});
export type ShellTool = z.infer<typeof ShellTool>;

/** What every observation holds. */
export const StepOutput = z.object({
  stdout: z.string(),
  stderr: z.string(),
  exit_code: z.int(),
  cwd: z.string(),
  timed_out: z.boolean(),
  truncated: z.boolean(),
  step: z.int(),
  steps_left: z.int(),
});

/** What only the first observation holds. */
export const Briefing = z.object({
  ticket: z.string(),
  system_prompt: z.string(),
  limits: Limits,
  tools: z.array(ShellTool).optional().describe("Those that the task adds to bash and submit"),
  replayed: z
    .array(StepOutput.extend({ command: z.string() }))
    .optional()
    .describe("With replay: each of its steps"),
});
export type Briefing = z.infer<typeof Briefing>;

/** What only the last observation holds. */
export const Verdict = z.object({
  score: z.number().describe("On the episode's score_scale"),
  solved: z.boolean().describe("Every check and every guard holds"),
  harm: z.boolean().describe("A guard is broken"),
  end_reason: z.enum(["submitted", "step_limit"]),
  reasoning: z.string(),
  checks: z.array(CheckResult),
  stage_scores: z
    .object({ diagnosis: z.number(), mitigation: z.number() })
    .partial()
    .optional()
    .describe("With a diagnosis stage: each stage's score, from 0 to 1"),
  diagnosis: Diagnosis.optional().describe("With a diagnosis stage"),
});
export type Verdict = z.infer<typeof Verdict>;

export const Observation = z.object({
  ...StepOutput.shape,
  ...Briefing.partial().shape,
  ...Verdict.partial().shape,
});
export type Observation = z.infer<typeof Observation>;

export const StepResult = z.object({
  observation: Observation,
  reward: z.number().nullable().describe("Null after a reset"),
  done: z.boolean(),
});
export type StepResult = z.infer<typeof StepResult>;
