import { onTestFinished } from "vitest";
import { Episode } from "../../src/episode/episode.ts";
import { LiveScenario } from "../../src/episode/live.ts";
import type { Env } from "../../src/protocol/env.ts";
import { DEFAULT_LIMITS, type Limits } from "../../src/protocol/limits.ts";
import type { ResetOptions } from "../../src/protocol/reset.ts";
import type { Sandbox } from "../../src/sandbox/machine.ts";
import { Catalogue } from "../../src/tasks/catalogue/catalogue.ts";
import type { Task } from "../../src/tasks/incident/task.ts";

/** An episode over these tasks alone, for the length of one test. */
export function episodeOf(
  sandbox: Sandbox,
  tasks: Task[],
  limits: Partial<Limits> = {},
  defaults: ResetOptions = {},
  onFinished = onTestFinished,
) {
  const scenarios = new Catalogue(tasks.map((task) => new LiveScenario(task, sandbox)));
  const episode = new Episode({ scenarios, limits: { ...DEFAULT_LIMITS, ...limits }, defaults });
  onFinished(() => episode.close());
  return episode;
}

/** Resets, runs the commands and submits. */
export async function playOut(episode: Env, commands: readonly string[], reset: object = {}) {
  await episode.reset(reset);
  const rewards = [];
  for (const command of commands) rewards.push((await episode.step({ command })).reward);
  const { observation, reward } = await episode.step({ command: "submit" });
  return { ...observation, rewards: [...rewards, reward] };
}
