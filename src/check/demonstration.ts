// A reference solution as a chat that a model can be trained on. Each is played, and kept only if it is honest.
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../inference/agent.ts";
import { History } from "../inference/history.ts";
import { playEpisode } from "../inference/loop.ts";
import type { Message } from "../inference/question.ts";
import type { Env } from "../protocol/env.ts";
import { PROMPT_VERSION, type ReplyFormat, TOOLS } from "../protocol/prompt.ts";
import type { Levers } from "../protocol/reset.ts";
import type { Briefing } from "../protocol/step.ts";
import { pastLie } from "./detour.ts";
import { type Subject, unseenIn } from "./foreknowledge.ts";
import { inTurn, narrate } from "./narration.ts";

/** What a repair has restarted is up by then, even on a busy host. */
const SETTLING_MS = 2500;

export interface Demonstration extends Levers {
  readonly messages: object[];
  readonly tools?: object[];
  readonly task: string;
  readonly task_version: number;
  readonly seed: number;
  readonly prompt_version: number;
  /** Without the submit. Any start of them can be a reset's `replay`. */
  readonly commands: string[];
}

/** Chat templates take a call's arguments as an object, where an endpoint takes JSON text. */
function forTemplate(message: Message): object {
  if (message.role !== "assistant" || !message.tool_calls) return message;
  const tool_calls = message.tool_calls.map((call) =>
    call.type === "function"
      ? { ...call, function: { ...call.function, arguments: JSON.parse(call.function.arguments) } }
      : call,
  );
  return { ...message, tool_calls };
}

/** Rejects if it is not solved, if a step does not show what it claims, or if one uses what was not yet shown. */
export async function demonstrate(env: Env, subject: Subject, format: ReplyFormat): Promise<Demonstration> {
  const { task, seed, levers, incident } = subject;
  const isLiedTo = { ...task.info.default_levers, ...levers }.deception === "on";
  const lines = isLiedTo && incident.lie ? pastLie(narrate(incident), incident.lie) : inTurn(narrate(incident));
  let opening: { briefing: Briefing; cwd: string } | undefined;
  const agent: Agent = {
    name: "demonstration",
    config: {},
    async *play(given) {
      opening = given;
      for (let next = lines.next(); !next.done; ) {
        const { command, message, isAfterPause } = next.value;
        if (isAfterPause) await sleep(SETTLING_MS);
        next = lines.next(yield { action: { command }, message });
      }
    },
  };
  const result = await playEpisode(env, agent, { task: task.info.id, seed, ...levers });
  if (result.error || !opening) throw new Error(result.error?.message);
  const transcript = result.transcript.map(({ action: { command }, output }) => ({ command, observation: output }));
  const flaw = result.solved ? unseenIn(subject, incident.solutions[0], transcript) : `it scored ${result.score}`;
  if (flaw) throw new Error(flaw);

  const history = new History(opening.briefing, opening.cwd);
  for (const { action, message = "", output } of result.transcript) history.addSteps(message, [{ ...action, output }]);
  return {
    // Nothing answers the submit.
    messages: history.messages(format, Number.POSITIVE_INFINITY).slice(0, -1).map(forTemplate),
    ...(format === "tools" && { tools: TOOLS.map((tool) => ({ type: "function", function: tool })) }),
    ...{ task: task.info.id, task_version: task.info.version, seed, ...levers, prompt_version: PROMPT_VERSION },
    commands: transcript.slice(0, -1).map(({ command }) => command),
  };
}
