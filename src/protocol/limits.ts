import { z } from "zod";

export const Limits = z.object({
  max_steps: z.int().describe("Steps before the episode is graded without a submit"),
  command_timeout_s: z.number().describe("Longest that one command may run"),
  grading_timeout_s: z.number().describe("Longest that grading may take"),
  idle_timeout_s: z.number().describe("An episode with no request for this long is discarded"),
  max_output_bytes: z.int().describe("Bytes kept of each of stdout and stderr: half from the head, half from the tail"),
  max_command_bytes: z.int().describe("Longest command accepted"),
});
export type Limits = z.infer<typeof Limits>;

/** A command and the grading after it fit in the 60 s that OpenEnv's client waits for a reply. */
export const DEFAULT_LIMITS: Limits = {
  max_steps: 30,
  command_timeout_s: 20,
  grading_timeout_s: 35,
  idle_timeout_s: 30 * 60,
  max_output_bytes: 16 * 1024,
  max_command_bytes: 1024 * 1024,
};

/** The most that a reset may ask for. */
export const MOST_STEPS = 1_000_000;
export const MOST_OUTPUT_BYTES = 1024 * 1024;
