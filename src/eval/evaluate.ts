import { setMaxListeners } from "node:events";
import type { Agent } from "../inference/agent.ts";
import { playEpisode, type Watcher } from "../inference/loop.ts";
import type { EpisodeResult } from "../inference/result.ts";
import type { Env } from "../protocol/env.ts";
import type { ResetRequest } from "../protocol/reset.ts";
import { resetFor } from "./config.ts";
import { FORMAT, type Planned, Result, settingsOf } from "./format.ts";
import { familyOf } from "./plan.ts";
import { inPool } from "./pool.ts";
import { Recorder } from "./recorder.ts";
import type { RunWriter } from "./writer.ts";

/** By then the endpoint or the gym is down, and the rest of the run would only add errors. */
export const MOST_ERRORS_IN_A_ROW = 20;

export interface Follower extends Watcher {
  /** The result is on disk. There is none if the episode was given up. */
  ended?(result?: Result): void;
}

export interface Evaluation {
  readonly gym: { episode(): Env };
  readonly agent: Agent;
  readonly options: ResetRequest;
  readonly jobs: number;
  /** Gives up the episodes under way, of which nothing is kept. */
  readonly signal: AbortSignal;
  follow(episode: Planned): Follower;
}

/** Plays what the run still lacks. Gives the reason if errors made it stop early. */
export async function evaluate(writer: RunWriter, evaluation: Evaluation): Promise<string | undefined> {
  const { jobs, signal } = evaluation;
  setMaxListeners(0, signal);
  let errorsInARow = 0;
  let reason: string | undefined;
  await inPool(jobs, writer.unfinished, async (episode) => {
    if (reason || signal.aborted) return;
    const result = await playAndSave(writer, episode, evaluation);
    errorsInARow = result?.error ? errorsInARow + 1 : 0;
    if (result?.error?.fatal) reason ??= "every further episode would fail in the same way";
    if (errorsInARow >= MOST_ERRORS_IN_A_ROW) reason ??= `${MOST_ERRORS_IN_A_ROW} episodes in a row failed`;
  });
  return reason;
}

async function playAndSave(writer: RunWriter, episode: Planned, evaluation: Evaluation): Promise<Result | undefined> {
  const { gym, agent, options, signal, follow } = evaluation;
  const [started, clock] = [new Date(), performance.now()];
  const [recorder, follower] = [new Recorder(agent), follow(episode)];
  const watcher = both(recorder, follower, signal);
  const played = await unlessAborted(
    playEpisode(gym.episode(), recorder.agent, resetFor(episode, options), watcher),
    signal,
  );
  if (!played) {
    follower.ended?.();
    return undefined;
  }
  const result = Result.parse({
    format: FORMAT,
    ...episode,
    ...outcomeOf(played),
    family: familyOf(episode),
    started: started.toISOString(),
    seconds: Math.round(performance.now() - clock) / 1000,
    earlier_errors: writer.errorsOf(episode.id),
  });
  const saved = await writer.save(recorder.finish(writer.run, result));
  follower.ended?.(saved);
  return saved;
}

/** The transcript is the trajectory's to keep, and the incident is named by the plan. */
function outcomeOf(played: EpisodeResult): object {
  const { transcript: _transcript, ticket: _ticket, agent: _agent, task: _task, seed: _seed, ...outcome } = played;
  return {
    ...outcome,
    options: played.options && settingsOf(played.options),
    status: played.error ? "errored" : "graded",
  };
}

function both(recorder: Watcher, follower: Watcher, signal: AbortSignal): Watcher {
  const tell = (what: (watcher: Watcher) => void): void => {
    if (!signal.aborted) [recorder, follower].forEach(what);
  };
  return {
    started: (...args) => tell((watcher) => watcher.started?.(...args)),
    moved: (...args) => tell((watcher) => watcher.moved?.(...args)),
    answered: (...args) => tell((watcher) => watcher.answered?.(...args)),
    noticed: (...args) => tell((watcher) => watcher.noticed?.(...args)),
  };
}

export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    signal.addEventListener("abort", giveUp, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
