// The files of a run folder, other than trajectories. docs/evaluation.md describes them.
// A change that an earlier file would not pass needs a new FORMAT, and a reader that still opens the old one.
import { z } from "zod";
import { Outcome } from "../inference/result.ts";
import { Levers } from "../protocol/reset.ts";
import { Judgement } from "./judges/judgement.ts";

export const FORMAT = 1;
export const MOST_EPISODES = 100_000;

/** Open-ended, since agents and gyms gain settings that the format need not know. */
export const Settings = z.record(z.string(), z.json());
export type Settings = z.infer<typeof Settings>;

export const Planned = z.looseObject({
  id: z
    .string()
    .regex(/^\d+[\w.+-]*$/)
    .describe("The name of its folder"),
  task: z.string(),
  seed: z.int(),
  attempt: z.int().describe("From 1"),
  levers: Levers,
  index: z.int().optional().describe("Its row, if the run plays a split"),
});
export type Planned = z.infer<typeof Planned>;

/** All that decides the results. A run is resumed only with the same. */
export const Config = z.looseObject({
  selection: Settings.describe("The suite, tasks or split, with the seeds, attempts and levers asked for"),
  agent: z.string(),
  agent_config: Settings.describe("The model, its endpoint's origin and the sampling settings"),
  options: Settings.describe("The reset options that all episodes share, with the gym's defaults filled in"),
  command_timeout_s: z.number(),
  prompt_version: z.int(),
  image: z.string().nullable(),
  task_versions: z.record(z.string(), z.int()),
});
export type Config = z.infer<typeof Config>;

/** One start or resumption. */
export const Sitting = z.looseObject({
  started: z.iso.datetime(),
  rootgym: z.string(),
  node: z.string(),
  platform: z.string(),
  cores: z.int(),
  gym: z.string().describe("native, vm, or the origin of a server"),
  jobs: z.int(),
});
export type Sitting = z.infer<typeof Sitting>;

/** run.json */
export const Run = z.looseObject({
  format: z.literal(FORMAT),
  id: z.string(),
  config: Config,
  sittings: z.array(Sitting),
  episodes: z.array(Planned).max(MOST_EPISODES),
});
export type Run = z.infer<typeof Run>;

const Failure = z.looseObject({ source: z.string(), code: z.string(), message: z.string(), fatal: z.boolean() });

const Outline = Planned.extend({
  format: z.literal(FORMAT),
  family: z.string().describe("Episodes of one family are not independent"),
  task_version: z.int().nullable().describe("Null, like image and options, if no machine started"),
  image: z.string().nullable(),
  options: Settings.nullable(),
  agent_config: Settings.describe("As at the episode's end"),
  started: z.iso.datetime(),
  seconds: z.number(),
  steps: z.int(),
  usage: z.looseObject({
    model_calls: z.int(),
    prompt_tokens: z.int(),
    completion_tokens: z.int(),
    format_errors: z.int(),
  }),
  earlier_errors: z.array(Failure).describe("Of the tries that this one replaces"),
});

const Graded = Outline.extend({
  status: z.literal("graded"),
  ...Outcome.shape,
  signals_unseen: z.array(z.string()).optional().describe("With a diagnosis: the key's signals that no step printed"),
  judgement: Judgement.optional(),
  error: z.null(),
});
export type Graded = z.infer<typeof Graded>;

const Errored = Outline.extend({ status: z.literal("errored"), score: z.null(), solved: z.null(), error: Failure });
export type Errored = z.infer<typeof Errored>;

/** episodes/<id>/result.json */
export const Result = z.discriminatedUnion("status", [Graded, Errored]);
export type Result = z.infer<typeof Result>;

export const isGraded = (result: Result): result is Graded => result.status === "graded";

/** Drops what is undefined, as writing it would. */
export const settingsOf = (values: object): Settings => JSON.parse(JSON.stringify(values));
