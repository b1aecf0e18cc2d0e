import { z } from "zod";

/** A request on /ws. `data` is checked by whatever acts on it. Stray keys are refused: they are usually misplaced data. */
export const RequestFrame = z.strictObject({
  type: z.enum(["reset", "step", "state", "mcp", "close"]),
  data: z.unknown().optional(),
});
export type RequestFrame = z.infer<typeof RequestFrame>;

export const ReplyFrame = z.object({ type: z.enum(["observation", "state", "mcp", "error"]), data: z.unknown() });
export type ReplyFrame = z.infer<typeof ReplyFrame>;
