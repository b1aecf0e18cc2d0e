import type { Env } from "../src/protocol/env.ts";
import type { Task } from "../src/tasks/kit/task.ts";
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

/** Plays one seed twice, untouched and then repaired. A wrong verdict ends the benchmark. */
export async function timeEpisodes(env: Env, { info: { id }, incident }: Task, seed: number): Promise<EpisodeTimes> {
  const submit = async (expected: number): Promise<void> => {
    const { score, reasoning } = (await env.step({ command: "submit" })).observation;
    if (score !== expected) throw new Error(`${id}, seed ${seed}, scored ${score} and not ${expected}: ${reasoning}`);
  };
  const reset = await timed(async () => {
    await env.reset({ task: id, seed });
    await env.step({ command: "/bin/true" });
  });
  const step = await timed(() => env.step({ command: "/bin/true" }));
  const untouched = await timed(() => submit(0));

  await env.reset({ task: id, seed });
  for (const command of incident(seed).solutions[0].commands) await env.step({ command });
  return { task: id, reset, step, untouched, solved: await timed(() => submit(1)) };
}
