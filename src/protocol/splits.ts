import { z } from "zod";
import { Lever, Levers } from "./reset.ts";
import { TaskInfo } from "./task-info.ts";

/** In one reply. */
export const MOST_ROWS = 400_000;

export const SplitInfo = z.object({ name: z.string(), type: z.enum(["train", "validation", "test"]) });
export type SplitInfo = z.infer<typeof SplitInfo>;

/** It can be given to reset as it is. */
export const Row = z.object({
  split: z.string(),
  index: z.int(),
  task: z.string(),
  seed: z.int(),
  ...Levers.shape,
  difficulty: TaskInfo.shape.difficulty.optional(),
  level: z.int().optional().describe("Of a site"),
  held_out: z.boolean().optional().describe("Of a site: it has software, a fault and a lie that no training row has"),
});
export type Row = z.infer<typeof Row>;

/** The columns that rows can be filtered by. */
export const Column = z.enum(["task", "difficulty", "level", "held_out", ...Lever.options]);

export const RowChoice = z.object({
  where: z
    .partialRecord(Column, z.array(z.union([z.string(), z.number(), z.boolean()])).max(1000))
    .nullish()
    .describe("Keeps the rows that have one of these values in each of these columns"),
  sample: z.int().min(0).nullish().describe("Draws this many of them. A larger sample starts with the smaller one"),
  sample_seed: z.int().nullish().describe("0 unless given"),
});
export type RowChoice = z.infer<typeof RowChoice>;

export const SplitRequest = z.object({ split: z.string().max(255) });
export const RowRequest = SplitRequest.extend({ index: z.int() });
export const RangeRequest = SplitRequest.extend({
  start: z.int().nullish(),
  stop: z.int().nullish().describe("Exclusive. Both ends work as in a Python slice"),
  ...RowChoice.shape,
});
