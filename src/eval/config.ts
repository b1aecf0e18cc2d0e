import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import type { Agent } from "../inference/agent.ts";
import type { Env } from "../protocol/env.ts";
import { isInvalid } from "../protocol/errors.ts";
import { PROMPT_VERSION } from "../protocol/prompt.ts";
import type { ResetRequest } from "../protocol/reset.ts";
import { Briefing } from "../protocol/step.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import { type Config, type Planned, type Sitting, settingsOf } from "./format.ts";

export interface Request {
  readonly selection: object;
  readonly episodes: readonly Planned[];
  /** What every reset is given. */
  readonly options: ResetRequest;
  readonly agent: Agent;
  infoOf(task: string): TaskInfo;
}

export const resetFor = ({ task, seed, levers }: Planned, options: ResetRequest): ResetRequest => ({
  ...options,
  ...levers,
  task,
  seed,
});

/**
 * Starts one machine to learn the gym's image and defaults. That also has the gym refuse a bad option now, before
 * there is a folder that holds it.
 */
export async function settleConfig(env: Env, request: Request): Promise<Config> {
  const { selection, episodes, options, agent, infoOf } = request;
  const onePerTask = [...new Map(episodes.map((episode) => [episode.task, episode])).values()];
  try {
    const { episode, limits } = await startAny(env, onePerTask, options);
    const state = await env.state();
    const shared = Object.entries(state.options ?? {}).filter(([name]) => !(name in episode.levers));
    return {
      selection: settingsOf(selection),
      agent: agent.name,
      agent_config: settingsOf(agent.config),
      options: settingsOf(Object.fromEntries(shared)),
      command_timeout_s: limits.command_timeout_s,
      prompt_version: PROMPT_VERSION,
      image: state.image,
      task_versions: Object.fromEntries(onePerTask.map(({ task }) => [task, infoOf(task).version])),
    };
  } finally {
    await env.close();
  }
}

/** A task that this host cannot play is an error of its own episodes, and no reason to refuse the rest. */
async function startAny(env: Env, episodes: readonly Planned[], options: ResetRequest) {
  let refusal: unknown = new Error("There is no episode to play.");
  for (const episode of episodes) {
    try {
      const { observation } = await env.reset(resetFor(episode, options));
      return { episode, limits: Briefing.parse(observation).limits };
    } catch (error) {
      if (!isInvalid(error, "task")) throw error;
      refusal = error;
    }
  }
  throw refusal;
}

export function sittingAt(gym: string, jobs: number): Sitting {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  return {
    started: new Date().toISOString(),
    rootgym: version,
    node: process.version,
    platform: `${process.platform}-${process.arch}`,
    cores: availableParallelism(),
    gym,
    jobs,
  };
}
