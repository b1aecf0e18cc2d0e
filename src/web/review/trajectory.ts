// Loaded only when a file is opened, since it brings the schemas along.
import "./jitless.ts";
import { Trajectory } from "../../eval/atif.ts";
import { resetOf } from "../../eval/replay.ts";
import { parse } from "../../protocol/errors.ts";
import { parseReset } from "../../protocol/reset.ts";
import type { ReviewedStep, Subject } from "./subject.ts";

const MOST_MEGABYTES = 64;
const MOST_STEPS = 5000;
const WHERE = "A run keeps them as episodes/<id>/trajectory.json.";

function jsonIn(text: string): unknown {
  if (text.trim() === "") throw new Error("it is empty.");
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(
      /^\s*\{/.test(text) ? "its JSON is cut off or damaged." : `it is no trajectory, nor JSON. ${WHERE}`,
    );
  }
}

export async function readTrajectory(file: File): Promise<Subject> {
  if (file.size > MOST_MEGABYTES << 20) throw new Error(`it is over the limit of ${MOST_MEGABYTES} MB.`);
  const json = jsonIn(await file.text());
  if (typeof json !== "object" || json === null || !("schema_version" in json)) {
    throw new Error(`it is no trajectory. ${WHERE}`);
  }
  const versions: readonly unknown[] = Trajectory.shape.schema_version.options;
  if (!versions.includes(json.schema_version)) {
    const given = String(JSON.stringify(json.schema_version)).slice(0, 40);
    throw new Error(`its version is ${given}, and this console reads ${versions.join(" and ")}.`);
  }
  if (!("extra" in json && json.extra instanceof Object && "result" in json.extra))
    throw new Error(`it was not written by rootgym, and names no task to review. ${WHERE}`);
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
