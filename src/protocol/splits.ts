import { z } from "zod";
import { Levers } from "./reset.ts";

export const SplitInfo = z.object({ name: z.string(), type: z.enum(["train", "validation", "test"]) });
export type SplitInfo = z.infer<typeof SplitInfo>;

/** It can be given to reset as it is. */
export const Row = z.object({
  split: z.string(),
  index: z.int(),
  task: z.string(),
  seed: z.int(),
  ...Levers.shape,
  level: z.int().optional().describe("Of a site"),
  held_out: z.boolean().optional().describe("Of a site: it has software, a fault and a lie that no training row has"),
});
export type Row = z.infer<typeof Row>;

export const SplitRequest = z.object({ split: z.string().max(255) });
export const RowRequest = SplitRequest.extend({ index: z.int() });
export const RangeRequest = SplitRequest.extend({
  start: z.int().nullish(),
  stop: z.int().nullish().describe("Exclusive. Both ends work as in a Python slice"),
});
