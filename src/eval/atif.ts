// episodes/<id>/trajectory.json: the part of the Agent Trajectory Interchange Format that we write.
// ATIF allows keys of our own only under `extra`.
import { z } from "zod";
import { Action, StepOutput } from "../protocol/step.ts";
import { Result } from "./format.ts";

export const ATIF_VERSION = "ATIF-v1.7";

const Call = z.looseObject({ tool_call_id: z.string(), function_name: z.string(), arguments: Action });

const Answered = z.looseObject({
  source_call_id: z.string().optional(),
  content: z.string().describe("As a model reads it"),
  extra: StepOutput.loose().optional().describe("As the gym gave it. Absent if nothing was run"),
});

export const Step = z.looseObject({
  step_id: z.int(),
  timestamp: z.iso.datetime(),
  source: z.enum(["system", "user", "agent"]),
  message: z.string(),
  reasoning_content: z.string().optional(),
  tool_calls: z.tuple([Call]).optional(),
  observation: z.looseObject({ results: z.tuple([Answered]) }).optional(),
  llm_call_count: z.int().optional(),
  metrics: z.looseObject({ prompt_tokens: z.int(), completion_tokens: z.int() }).optional(),
  extra: z.looseObject({ reward: z.number().nullable(), done: z.boolean() }).optional(),
});
export type Step = z.infer<typeof Step>;

export const Trajectory = z.looseObject({
  schema_version: z.enum([ATIF_VERSION, "ATIF-v1.8"]),
  session_id: z.string().describe("The run's id"),
  trajectory_id: z.string(),
  agent: z.looseObject({
    name: z.string(),
    version: z.string(),
    model_name: z.string().optional(),
    tool_definitions: z.array(z.record(z.string(), z.unknown())).optional(),
  }),
  steps: z.array(Step).min(1),
  final_metrics: z.looseObject({
    total_prompt_tokens: z.int(),
    total_completion_tokens: z.int(),
    total_steps: z.int(),
  }),
  extra: z.looseObject({
    task_id: z.string(),
    reward: z.number().nullable(),
    correct: z.boolean().nullable(),
    result: Result.describe("So that a trajectory can be passed on and replayed by itself"),
  }),
});
export type Trajectory = z.infer<typeof Trajectory>;
