import { z } from "zod";
import { Levers, RewardMode, ScoreScale, Stage } from "./reset.ts";

export const EpisodeOptions = z.object({
  max_steps: z.int(),
  max_output_bytes: z.int(),
  reward_mode: RewardMode,
  score_scale: ScoreScale,
  ...Levers.shape,
  stages: z.array(Stage).optional().describe("Absent if there is only mitigation"),
});
export type EpisodeOptions = z.infer<typeof EpisodeOptions>;

export const State = z.object({
  episode_id: z.string().nullable(),
  step_count: z.int(),
  task_name: z.string().nullable(),
  task_version: z.int().nullable(),
  seed: z.int().nullable(),
  image: z.string().nullable().describe("The hash of the machine image's recipe"),
  options: EpisodeOptions.nullable(),
  done: z.boolean(),
});
export type State = z.infer<typeof State>;

export const NO_EPISODE: State = {
  episode_id: null,
  step_count: 0,
  task_name: null,
  task_version: null,
  seed: null,
  image: null,
  options: null,
  done: false,
};
