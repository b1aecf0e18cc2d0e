import { z } from "zod";
import { DEFAULT_WEIGHTS, JUDGED, mapValues } from "./method.ts";

const ByDimension = z.object(mapValues(DEFAULT_WEIGHTS, () => z.number()));

/** Who judges, and how. It holds no key. */
export const Panel = z.object({
  endpoint: z.string(),
  model: z.string().describe("Answers the rubric"),
  council: z.array(z.string()),
  second_council: z.array(z.string()),
  fallback: z.string().nullable(),
  passes: z.int(),
  weights: ByDimension,
  temperature: z.number().nullable(),
  most_chars: z.int(),
});
export type Panel = z.infer<typeof Panel>;

export const RubricResult = z.object({
  score: z.number(),
  passed: z.boolean(),
  model: z.string().nullable().describe("Null if there was no answer to ask about"),
  answers: z.record(z.string(), z.object({ yes: z.boolean(), evidence: z.string(), confidence: z.string() })),
});
export type RubricResult = z.infer<typeof RubricResult>;

export const Seat = z.object({
  council: z.int(),
  model: z.string().describe("The fallback, if it stood in"),
  passes: z.array(z.object({ ...mapValues(JUDGED, () => z.number()), reason: z.string() })),
});
export type Seat = z.infer<typeof Seat>;

export const Scorecard = z.object({
  score: z.number(),
  dimensions: ByDimension.describe("Each from 0 to 1"),
  escalated: z.boolean().describe("The first council disagreed, so the second sat"),
  seats: z.array(Seat),
});
export type Scorecard = z.infer<typeof Scorecard>;

const Record = z.object({
  method_version: z.int(),
  panel: Panel,
  usage: z.object({
    model_calls: z.int(),
    prompt_tokens: z.int(),
    completion_tokens: z.int(),
    format_errors: z.int(),
  }),
});

/** What judges made of one episode. It is kept beside the result, and no reward reads it. */
export const Judgement = z.discriminatedUnion("status", [
  Record.extend({ status: z.literal("judged"), rubric: RubricResult, scorecard: Scorecard }),
  Record.extend({
    status: z.literal("unjudged"),
    error: z.object({ code: z.string(), message: z.string(), fatal: z.boolean() }),
  }),
]);
export type Judgement = z.infer<typeof Judgement>;
