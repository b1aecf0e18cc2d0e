import { z } from "zod";
import { WireError } from "./errors.ts";
import { ResetRequest } from "./reset.ts";
import { Action } from "./step.ts";

export const SessionId = z
  .string()
  .regex(/^[!-~]{1,128}$/, "Expected 1 to 128 visible ASCII characters")
  .describe("Of the client's choosing: selects a private episode in place of the default one");

export const Repeatable = z.object({
  request_id: z.string().min(1).max(255).nullish().describe("A repeat gets the stored reply, and runs nothing"),
});

export const ResetBody = ResetRequest.extend(Repeatable.shape);

export const StepBody = Repeatable.extend({
  action: Action,
  timeout_s: Action.shape.timeout_s.describe("Used if the action has none"),
});

export const Closed = z.object({ closed: z.boolean().describe("False if there was nothing to close") });
export type Closed = z.infer<typeof Closed>;

export const Health = z.object({ status: z.literal("healthy") });
export type Health = z.infer<typeof Health>;

export const Metadata = z.object({
  name: z.string(),
  description: z.string(),
  readme_content: z.string().nullable(),
  version: z.string().describe("Of the wire format"),
  author: z.string().nullable(),
  documentation_url: z.string().nullable(),
});
export type Metadata = z.infer<typeof Metadata>;

export const JsonSchema = z.record(z.string(), z.unknown()).describe("A JSON Schema");
export type JsonSchema = z.infer<typeof JsonSchema>;

export const Schemas = z.object({
  action: JsonSchema,
  observation: JsonSchema,
  state: JsonSchema,
  reset: JsonSchema,
  reset_observation: JsonSchema,
});
export type Schemas = z.infer<typeof Schemas>;

export const HttpError = WireError.extend({
  detail: z
    .union([z.string(), z.array(z.object({ type: z.string(), loc: z.array(z.string()), msg: z.string() }))])
    .describe("The same error as FastAPI would give it"),
});
export type HttpError = z.infer<typeof HttpError>;

/** Only a strict object forbids other keys, so a reply may gain fields without breaking a client that validates. */
export function jsonSchema(schema: z.ZodType): JsonSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input" });
  return rest;
}
