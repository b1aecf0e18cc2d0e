import { z } from "zod";
import { GymError, messageOf } from "../protocol/errors.ts";
import type { EpisodeOptions } from "../protocol/state.ts";
import { Verdict } from "../protocol/step.ts";
import { type Agent, GAVE_UP, type Move, type Output, type Usage } from "./agent.ts";
import { ModelError } from "./model-error.ts";

export interface PlayedStep extends Move {
  readonly output: Output;
  readonly reward: number | null;
}

/** What is known of an episode however it ends. The incident is null if no machine started. */
export interface EpisodeRecord {
  readonly task: string | null;
  readonly task_version: number | null;
  readonly seed: number | null;
  readonly image: string | null;
  readonly options: EpisodeOptions | null;
  readonly agent: string;
  readonly agent_config: Agent["config"];
  readonly steps: number;
  readonly usage: Usage;
  readonly ticket: string | null;
  readonly transcript: readonly PlayedStep[];
}

export interface Failure {
  readonly source: "gym" | "model" | "agent" | "setup";
  readonly code: string;
  readonly message: string;
  /** Further episodes would fail the same way. */
  readonly fatal: boolean;
}

/** The gym takes giving up for a submit, and only the side that plays knows better. */
export const Outcome = Verdict.extend({ end_reason: z.enum([...Verdict.shape.end_reason.options, GAVE_UP]) });
export type Outcome = z.infer<typeof Outcome>;

export type GradedEpisode = { readonly error: null; readonly signals_unseen?: readonly string[] } & Outcome &
  EpisodeRecord;
export type ErroredEpisode = { readonly score: null; readonly solved: null; readonly error: Failure } & EpisodeRecord;
export type EpisodeResult = GradedEpisode | ErroredEpisode;

/** `suspect` is blamed for an error that is neither the gym's nor the endpoint's. */
export function failureOf(error: unknown, suspect: "agent" | "setup"): Failure {
  const message = messageOf(error);
  if (error instanceof ModelError) return { source: "model", code: error.code, message, fatal: error.fatal };
  if (error instanceof GymError) return { source: "gym", code: error.code, message, fatal: false };
  return { source: suspect, code: "FAILED", message, fatal: false };
}
