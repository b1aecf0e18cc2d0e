import { z } from "zod";
import { SessionId } from "./http.ts";
import { Action } from "./step.ts";

export const RPC_CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  atCapacity: -32000,
} as const;

export const RpcId = z.union([z.string().max(255), z.number()]).nullable();
export type RpcId = z.infer<typeof RpcId>;

export const RpcRequest = z.object({
  jsonrpc: z.literal("2.0"),
  method: z.string().max(255).describe("tools/list, tools/call, openenv/session/create or openenv/session/close"),
  params: z.record(z.string(), z.unknown()).nullish(),
  id: RpcId.optional(),
});
export type RpcRequest = z.infer<typeof RpcRequest>;

export const RpcResponse = z.object({
  jsonrpc: z.literal("2.0"),
  id: RpcId,
  result: z.unknown().optional(),
  error: z
    .object({ code: z.int(), message: z.string(), data: z.unknown() })
    .optional()
    .describe("Absent from a success"),
});
export type RpcResponse = z.infer<typeof RpcResponse>;

export const SessionParams = z.object({ session_id: SessionId.nullish() });

const toolName = z.string().min(1).max(255);
const toolArguments = z.record(z.string(), z.unknown()).nullish();

export const CallParams = z.object({ name: toolName, arguments: toolArguments });

/** MCP carried as an action, as OpenEnv's MCP client sends it. */
export const ToolAction = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("list_tools"), metadata: Action.shape.metadata }),
  z.strictObject({
    type: z.literal("call_tool"),
    tool_name: toolName,
    arguments: toolArguments,
    metadata: Action.shape.metadata,
  }),
]);

/** What an agent gets back from a tool. It never holds a reward or a verdict. */
export const ToolResult = z.object({
  content: z.array(z.object({ type: z.literal("text"), text: z.string() })),
  structured_content: z.record(z.string(), z.unknown()),
  meta: z.null(),
  data: z.string().describe("The output as text, which is what OpenEnv's client returns"),
  is_error: z.boolean(),
});
export type ToolResult = z.infer<typeof ToolResult>;
