import { z } from "zod";
import type { Output } from "../../inference/agent.ts";
import { renderOutput } from "../../inference/render.ts";
import { invalid, parse } from "../../protocol/errors.ts";
import type { ToolResult } from "../../protocol/mcp.ts";
import { TOOLS as MODEL_TOOLS } from "../../protocol/prompt.ts";
import { Action, type Observation } from "../../protocol/step.ts";
import type { ToolStep } from "./session.ts";

/** The tools that our own inference loop offers a model, in MCP's spelling. */
export const TOOLS = MODEL_TOOLS.map(({ parameters, ...tool }) => ({ ...tool, inputSchema: parameters }));

/** `opening` is the observation of a reset, whose task may bring more. */
export function toolsOf(opening: Observation | undefined) {
  const more = (opening?.tools ?? []).map(({ name, description, parameters }) => ({
    name,
    description,
    inputSchema: parameters,
  }));
  return [...TOOLS, ...more];
}

const FlatArguments = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]));
const BashArguments = Action.pick({ command: true, timeout_s: true });
const SubmitArguments = Action.pick({ answer: true }).loose();

export function isTool(name: string, opening?: Observation): boolean {
  return toolsOf(opening).some((tool) => tool.name === name);
}

export function actionFor(tool: string, given: unknown, opening?: Observation): Action {
  if (tool === "bash") return parse(BashArguments, given ?? {}, "arguments");
  if (tool === "submit") {
    const values = parse(SubmitArguments, given ?? {}, "arguments");
    // A model may also give a diagnosis as the arguments themselves.
    return { command: "submit", answer: "causes" in values ? values : values.answer };
  }
  const { command } = opening?.tools?.find(({ name }) => name === tool) ?? {};
  if (command) {
    const json = JSON.stringify(parse(FlatArguments, given ?? {}, "arguments"));
    return { command: `${command} '${json.replaceAll("'", "\\u0027")}'` };
  }
  throw invalid(
    "name",
    `there is no tool ${JSON.stringify(tool)}. There are: ${toolsOf(opening)
      .map(({ name }) => name)
      .join(", ")}`,
  );
}

export function toolResult({ observation, done, ticket }: ToolStep): ToolResult {
  const output = outputOf(observation);
  const text = narrate(output, observation.end_reason);
  const texts = ticket === undefined ? [text] : [text, `Ticket:\n${ticket}`];
  return {
    content: texts.map((text) => ({ type: "text", text })),
    structured_content: { ...output, done, ticket },
    meta: null,
    data: text,
    is_error: false,
  };
}

/** Names what an agent may see, so that a field added to the verdict cannot leak. */
function outputOf({ stdout, stderr, exit_code, cwd, timed_out, truncated, step, steps_left }: Observation): Output {
  return { stdout, stderr, exit_code, cwd, timed_out, truncated, step, steps_left };
}

function narrate(output: Output, end: Observation["end_reason"]): string {
  if (end === "submitted") return "Submitted. The episode is over.";
  return renderOutput(output) + (end ? "\n[That was the last step. The episode is over.]" : "");
}
