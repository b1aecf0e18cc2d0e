import { z } from "zod";
import { invalid, parse } from "./errors.ts";
import { MOST_OUTPUT_BYTES, MOST_STEPS } from "./limits.ts";

export const RewardMode = z.enum(["terminal", "dense"]);
export type RewardMode = z.infer<typeof RewardMode>;

export const ScoreScale = z.enum(["unit", "centered", "binary"]);
export type ScoreScale = z.infer<typeof ScoreScale>;

/** In the order in which they are played. */
export const Stage = z.enum(["diagnosis", "mitigation"]);
export type Stage = z.infer<typeof Stage>;

/** What varies an incident besides its seed. A task lists those that it supports. */
export const Levers = z
  .object({
    deception: z.enum(["on", "off"]),
    ticket_detail: z.enum(["specific", "area", "vague"]),
    noise: z.boolean(),
  })
  .partial();
export type Levers = z.infer<typeof Levers>;

export const Lever = Levers.keyof();
export type Lever = z.infer<typeof Lever>;

const name = z.string().min(1).max(255);

/** Unknown keys are dropped, because trainers pass whole dataset rows. */
export const ResetRequest = z.object({
  task: name.nullish().describe("A task's id or alias, or two of them with a + between"),
  task_name: name.nullish().describe("Another spelling of task"),
  task_id: name.nullish().describe("Another spelling of task"),
  seed: z.int().min(0).nullish().describe("Picks the incident. Drawn at random if absent, and shown in state"),
  episode_id: z.string().max(255).nullish(),
  split: name.nullish(),
  index: z.int().min(0).nullish(),
  suite: name.nullish().describe("With no task, the seed picks one from this suite"),
  max_steps: z.int().min(1).max(MOST_STEPS).nullish(),
  max_output_bytes: z.int().min(16).max(MOST_OUTPUT_BYTES).nullish(),
  reward_mode: RewardMode.nullish(),
  score_scale: ScoreScale.nullish(),
  deception: Levers.shape.deception
    .unwrap()
    .nullish()
    .describe("Whether the tools misreport too. Off unless asked for, or in the task's default_levers"),
  ticket_detail: Levers.shape.ticket_detail
    .unwrap()
    .nullish()
    .describe("How much the complaint says. Specific unless asked otherwise"),
  noise: z.boolean().nullish().describe("Adds red herrings"),
  stages: z
    .array(Stage)
    .min(1)
    .max(2)
    .nullish()
    .describe("Either or both, in that order. Mitigation unless asked otherwise"),
  replay: z
    .array(z.string())
    .max(MOST_STEPS)
    .nullish()
    .describe("Commands that are run as ordinary steps before the reply"),
});
export type ResetRequest = z.input<typeof ResetRequest>;

/** A reset request with its nulls gone and one spelling of `task`. */
export type ResetOptions = {
  [Key in Exclude<keyof ResetRequest, "task_name" | "task_id">]?: NonNullable<ResetRequest[Key]>;
};

/** `canonical` maps an alias to its id, so that two spellings of one task do not count as a conflict. */
export function parseReset(input: unknown, canonical: (task: string) => string = (task) => task): ResetOptions {
  const { task, task_name, task_id, ...rest } = parse(ResetRequest, input ?? {}, "reset");
  const tasks = new Set([task, task_name, task_id].filter((given) => given != null).map(canonical));
  if (tasks.size > 1) throw invalid("task", `task, task_name and task_id disagree: ${[...tasks].join(", ")}`);
  return Object.fromEntries(Object.entries({ ...rest, task: [...tasks][0] }).filter(([, value]) => value != null));
}
