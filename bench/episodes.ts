import type { Env } from "../src/protocol/env.ts";
import type { Task } from "../src/tasks/incident/task.ts";
import { timed } from "./figures.ts";

/** Milliseconds, as the client sees them. */
export interface EpisodeTimes {
  readonly task: string;
  /** From the reset to the first command's reply. */
  readonly reset: number;
  readonly step: number;
  readonly untouched: number;
  readonly solved: number;
}

/** Plays one seed twice, untouched and then repaired. */
export async function timeEpisodes(env: Env, { info: { id }, incident }: Task, seed: number): Promise<EpisodeTimes> {
  const reset = await timed(async () => {
    await env.reset({ task: id, seed });
    await env.step({ command: "/bin/true" });
  });
  const step = await timed(() => env.step({ command: "/bin/true" }));
  const untouched = await timed(() => submitFor(0, env));

  await env.reset({ task: id, seed });
  for (const command of incident(seed).solutions[0].commands) await env.step({ command });
  return { task: id, reset, step, untouched, solved: await timed(() => submitFor(1, env)) };
}

/** A wrong verdict ends the benchmark. */
export async function submitFor(expected: number, env: Env): Promise<void> {
  const { score, reasoning } = (await env.step({ command: "submit" })).observation;
  if (score === expected) return;
  const { task_name, seed } = await env.state();
  throw new Error(`${task_name}, seed ${seed}, scored ${score} and not ${expected}: ${reasoning}`);
}
