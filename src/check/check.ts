import { Episode } from "../episode/episode.ts";
import { LiveScenario } from "../episode/live.ts";
import { messageOf } from "../protocol/errors.ts";
import { DEFAULT_LIMITS } from "../protocol/limits.ts";
import { type Observation, Verdict } from "../protocol/step.ts";
import type { Host } from "../sandbox/machine.ts";
import { Catalogue } from "../tasks/catalogue.ts";
import type { Task } from "../tasks/kit/task.ts";
import { gapsIn, type Trial, trialsOf, withoutPoison } from "./trials.ts";

export interface Outcome {
  readonly task: string;
  readonly seed: number;
  readonly trial: string;
  /** Undefined if the trial went as it should. */
  readonly fault: string | undefined;
  readonly transcript: readonly { readonly command: string; readonly observation: Observation }[];
}

export interface CheckOptions {
  readonly seeds: readonly number[];
  /** Only the trials whose name holds this. */
  readonly only?: string;
  /** Trials played at once. */
  readonly jobs?: number;
  readonly onOutcome?: (outcome: Outcome) => void;
}

/** Plays every trial of a task on every seed, each on a fresh machine and through the agent's shell. */
export async function checkTask(host: Host, task: Task, options: CheckOptions): Promise<Outcome[]> {
  const { seeds, only = "", jobs = 4, onOutcome } = options;
  const outcomes: Outcome[] = [];
  const record = (outcome: Outcome): void => {
    outcomes.push(outcome);
    onOutcome?.(outcome);
  };
  const queue = seeds.flatMap((seed) => {
    const incident = task.incident(seed);
    for (const fault of gapsIn(incident))
      record({ task: task.info.id, seed, trial: "declaration", fault, transcript: [] });
    return trialsOf(incident).flatMap((trial) => (trial.name.includes(only) ? [{ seed, trial }] : []));
  });
  const work = async (): Promise<void> => {
    for (let next = queue.shift(); next; next = queue.shift())
      record(await playTrial(host, task, next.seed, next.trial));
  };
  await Promise.all(Array.from({ length: jobs }, work));
  return outcomes;
}

export async function playTrial(host: Host, task: Task, seed: number, trial: Trial): Promise<Outcome> {
  const scenarios = new Catalogue([new LiveScenario(trial.isHealthy ? withoutPoison(task) : task, host)]);
  const episode = new Episode({ scenarios, limits: DEFAULT_LIMITS, defaults: {} });
  const transcript: Outcome["transcript"][number][] = [];
  let fault: string | undefined;
  try {
    await episode.reset({ task: task.info.id, seed, max_steps: trial.commands.length + 1 });
    for (const command of [...trial.commands, "submit"]) {
      transcript.push({ command, observation: (await episode.step({ command })).observation });
    }
    fault = trial.fault(Verdict.parse(transcript.at(-1)?.observation));
  } catch (error) {
    fault = `should end in a score, and ended in an error: ${messageOf(error)}`;
  } finally {
    await episode.close();
  }
  return { task: task.info.id, seed, trial: trial.name, fault, transcript };
}
