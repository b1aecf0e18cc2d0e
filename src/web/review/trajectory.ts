// Loaded only when a file is opened, since it brings the schemas along.
import "./jitless.ts";
import { Trajectory } from "../../eval/atif.ts";
import { resetOf } from "../../eval/replay.ts";
import { parse } from "../../protocol/errors.ts";
import { parseReset } from "../../protocol/reset.ts";
import type { ReviewedStep, Subject } from "./subject.ts";

const MOST_MEGABYTES = 64;
const MOST_STEPS = 5000;

export async function readTrajectory(file: File): Promise<Subject> {
  if (file.size > MOST_MEGABYTES << 20) throw new Error(`it is over the limit of ${MOST_MEGABYTES} MB.`);
  const json: unknown = JSON.parse(await file.text());
  if (typeof json !== "object" || json === null || !("schema_version" in json)) {
    throw new Error("it is no trajectory. A run keeps them as episodes/<id>/trajectory.json.");
  }
  const trajectory = parse(Trajectory, json, "trajectory");
  const { agent, steps, extra } = trajectory;
  if (steps.length > MOST_STEPS) throw new Error(`it has ${steps.length} steps, and the limit is ${MOST_STEPS}.`);
  const { result } = extra;
  const played = steps.flatMap(
    ({ source, message, reasoning_content: reasoning, tool_calls, observation }): ReviewedStep[] =>
      source === "agent"
        ? [{ action: tool_calls?.[0].arguments, message, reasoning, recorded: observation?.results[0].extra }]
        : [],
  );
  return {
    kind: "trajectory",
    title: result.task,
    player: agent.model_name ?? agent.name,
    reset: { ...parseReset(resetOf(trajectory)), task: result.task },
    recordedOn: result,
    ticket: steps.find(({ source }) => source === "user")?.message,
    steps: played,
    ...(result.status === "graded" ? { recorded: result } : { failure: result.error.message }),
  };
}
