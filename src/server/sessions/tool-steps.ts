import { GymError, parse } from "../../protocol/errors.ts";
import { ToolAction } from "../../protocol/mcp.ts";
import type { Session } from "./session.ts";
import { actionFor, isTool, toolResult, toolsOf } from "./tools.ts";

/** A step's reply. The envelope is the trainer's; of a tool call, the agent is shown only `observation.result`. */
interface Envelope {
  readonly observation: object;
  readonly reward: number | null;
  readonly done: boolean;
}

/** Takes an ordinary action, or the `list_tools` and `call_tool` actions of OpenEnv's MCP client. */
export function takeStep(session: Session, action: unknown): Promise<Envelope> {
  return isToolAction(action) ? takeToolStep(session, action) : session.step(action);
}

export function isToolAction(action: unknown): boolean {
  return typeof action === "object" && action !== null && "type" in action && !("command" in action);
}

async function takeToolStep(session: Session, request: unknown): Promise<Envelope> {
  const action = parse(ToolAction, request, "action");
  if (action.type === "list_tools") {
    const tools = toolsOf(session.opening).map(({ inputSchema, ...tool }) => ({ ...tool, input_schema: inputSchema }));
    return { observation: { tools }, reward: null, done: false };
  }

  const { tool_name } = action;
  try {
    const step = await session.stepForTool(actionFor(tool_name, action.arguments, session.opening), "call_tool");
    return { observation: { tool_name, result: toolResult(step), error: null }, reward: step.reward, done: step.done };
  } catch (error) {
    // Only the agent's own mistakes are observations. Our failures stay errors, which no trainer takes for a step.
    if (!(error instanceof GymError && error.code === "VALIDATION_ERROR")) throw error;
    const error_type = isTool(tool_name, session.opening) ? "invalid_args" : "tool_not_found";
    const observation = { tool_name, result: null, error: { error_type, message: error.message } };
    return { observation, reward: null, done: false };
  }
}
