// A reference solution as a chat that a model can be trained on. Each is played, and kept only if it is honest.
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent, Move } from "../inference/agent.ts";
import { History } from "../inference/history.ts";
import { playEpisode } from "../inference/loop.ts";
import type { Message } from "../inference/question.ts";
import type { Env } from "../protocol/env.ts";
import { PROMPT_VERSION, type ReplyFormat, TOOLS } from "../protocol/prompt.ts";
import type { Levers } from "../protocol/reset.ts";
import type { Briefing } from "../protocol/step.ts";
import type { Incident } from "../tasks/incident/incident.ts";
import type { Task } from "../tasks/incident/task.ts";
import { commandOf } from "../tasks/scripts.ts";
import { unseenIn } from "./foreknowledge.ts";
import { strayFrom, THINKING_MS } from "./trials.ts";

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

export const isDemonstrable = (task: Task): boolean => {
  const { trail, verification } = task.incident(0);
  return trail !== undefined && verification !== undefined;
};

/** Each says what follows from the output before it, and so nothing that has not been shown. */
function movesOf({ solutions: [{ commands }], trail = [], verification = [] }: Incident): Move[] {
  const moves: Move[] = [];
  let next = 0;
  let so: string | undefined = "I will look before I change anything.";
  for (const command of commands) {
    const sighting = trail[next]?.command === command ? trail[next++] : undefined;
    moves.push({
      action: { command },
      message: so ?? (sighting ? "I will look again." : "The repair has another step."),
    });
    so = sighting?.so;
  }
  for (const step of verification) {
    moves.push({ action: { command: commandOf(step) }, message: so ?? "Now I will see whether it has worked." });
    so = typeof step === "string" ? undefined : step.so;
  }
  return [...moves, { action: { command: "submit" }, message: so ?? "The causes that I found are mended." }];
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
export async function demonstrate(
  env: Env,
  task: Task,
  seed: number,
  levers: Levers,
  format: ReplyFormat,
): Promise<Demonstration> {
  const incident = task.incident(seed, levers);
  const moves = movesOf(incident);
  let opening: { briefing: Briefing; cwd: string } | undefined;
  const agent: Agent = {
    name: "demonstration",
    config: {},
    async *play(given) {
      opening = given;
      for (const [at, move] of moves.entries()) {
        if (at === incident.solutions[0].commands.length) await sleep(THINKING_MS);
        yield move;
      }
    },
  };
  const result = await playEpisode(env, agent, { task: task.info.id, seed, ...levers });
  if (result.error || !opening) throw new Error(result.error?.message);
  const transcript = result.transcript.map(({ action: { command }, output }) => ({ command, observation: output }));
  const flaw = result.solved
    ? (strayFrom(
        [...(incident.trail ?? []), ...(incident.verification ?? []).filter((step) => typeof step !== "string")],
        transcript,
      ) ?? unseenIn(task, seed, incident.solutions[0], transcript))
    : `it scored ${result.score}`;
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
