import type { Env } from "../protocol/env.ts";
import { GymError, messageOf } from "../protocol/errors.ts";
import { Levers, type ResetRequest } from "../protocol/reset.ts";
import { NO_EPISODE, type State } from "../protocol/state.ts";
import { Briefing, type Observation, Verdict } from "../protocol/step.ts";
import { type Agent, GAVE_UP, type IncidentId, type Move, type Opening, type Output, type Usage } from "./agent.ts";
import { signalsUnseen } from "./decisive.ts";
import { type EpisodeRecord, type EpisodeResult, failureOf, type PlayedStep } from "./result.ts";

/** Follows an episode as it is played. */
export interface Watcher {
  started?(incident: IncidentId, briefing: Briefing): void;
  moved?(move: Move, step: number): void;
  answered?(step: PlayedStep, done: boolean): void;
  noticed?(text: string, said?: string, reasoning?: string): void;
}

const SUBMIT: Move = { action: { command: "submit" } };

/**
 * Plays one episode and closes `env`. It never rejects: if the gym or the model's endpoint fails, the machine is
 * discarded ungraded and the result holds an error in place of a score.
 */
export async function playEpisode(
  env: Env,
  agent: Agent,
  request: ResetRequest,
  watcher: Watcher = {},
): Promise<EpisodeResult> {
  const usage: Usage = { model_calls: 0, prompt_tokens: 0, completion_tokens: 0, format_errors: 0 };
  const transcript: PlayedStep[] = [];
  let state = NO_EPISODE;
  let briefing: Briefing | undefined;

  const record = (): EpisodeRecord => ({
    steps: transcript.length,
    task: state.task_name ?? request.task ?? null,
    task_version: state.task_version,
    seed: state.seed ?? request.seed ?? null,
    image: state.image,
    options: state.options,
    agent: agent.name,
    agent_config: agent.config,
    usage,
    ticket: briefing?.ticket ?? null,
    transcript,
  });

  try {
    const { observation: first } = await env.reset(request);
    briefing = Briefing.parse(first);
    state = await env.state();
    const incident = incidentOf(state);
    watcher.started?.(incident, briefing);

    const notice: Opening["notice"] = (...news) => watcher.noticed?.(...news);
    const [stages, levers] = [state.options?.stages, Levers.parse(state.options ?? {})];
    const moves = agent.play({ briefing, cwd: first.cwd, incident, stages, levers, usage, notice });
    let output = outputOf(first);
    let hasGivenUp = false;
    while (transcript.length < briefing.limits.max_steps) {
      const next = await moves.next(output);
      hasGivenUp ||= next.value === GAVE_UP;
      const move = next.done ? SUBMIT : next.value;
      watcher.moved?.(move, output.step + 1);
      const { observation, reward, done } = await env.step(move.action);
      output = outputOf(observation);
      const step = { ...move, output, reward };
      transcript.push(step);
      watcher.answered?.(step, done);
      if (!done) continue;
      const verdict = Verdict.parse(observation);
      const end_reason = hasGivenUp ? GAVE_UP : verdict.end_reason;
      return { ...verdict, end_reason, signals_unseen: signalsUnseen(transcript, verdict), error: null, ...record() };
    }
    throw new GymError("EPISODE_LOST", "The episode did not end at its step limit.");
  } catch (error) {
    return { score: null, solved: null, error: failureOf(error, "agent"), ...record() };
  } finally {
    await env.close().catch((error: unknown) => watcher.noticed?.(`Closing failed: ${messageOf(error)}`));
  }
}

function incidentOf({ task_name, task_version, seed }: State): IncidentId {
  if (task_name !== null && task_version !== null && seed !== null) return { task: task_name, task_version, seed };
  throw new GymError("EPISODE_LOST", "The episode was gone straight after its reset.");
}

/** Names each field, so that one added to observations does not reach agents by accident. */
function outputOf({ stdout, stderr, exit_code, cwd, timed_out, truncated, step, steps_left }: Observation): Output {
  return { stdout, stderr, exit_code, cwd, timed_out, truncated, step, steps_left };
}
