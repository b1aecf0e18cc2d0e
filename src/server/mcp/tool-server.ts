import { Server } from "@modelcontextprotocol/server";
import { GymError, RESET_ADVICE } from "../../protocol/errors.ts";
import { type Action, Briefing, type Observation } from "../../protocol/step.ts";
import { METADATA } from "../routes/info.ts";
import type { ToolStep } from "../sessions/session.ts";
import { actionFor, toolResult, toolsOf } from "../sessions/tools.ts";

/** Standard MCP over one episode, for any transport. `opening` is the observation of its reset. */
export function toolServer(opening: Observation | undefined, step: (action: Action) => Promise<ToolStep>): Server {
  const briefing = Briefing.safeParse(opening).data;
  const server = new Server(
    { name: METADATA.name, version: METADATA.version },
    {
      capabilities: { tools: {} },
      instructions: briefing && `${briefing.system_prompt}\n\nTicket:\n${briefing.ticket}`,
    },
  );
  server.setRequestHandler("tools/list", () => ({ tools: JSON.parse(JSON.stringify(toolsOf(opening))) }));
  server.setRequestHandler("tools/call", async ({ params }) => {
    try {
      // Text alone: given structured content too, some hosts show a model only that.
      return { content: toolResult(await step(actionFor(params.name, params.arguments, opening))).content };
    } catch (error) {
      if (!(error instanceof GymError)) throw error;
      const text = error.message.replace(RESET_ADVICE, "There is nothing more to do.");
      return { content: [{ type: "text", text }], isError: true };
    }
  });
  return server;
}
