import { setTimeout as sleep } from "node:timers/promises";
import { Episode } from "../episode/episode.ts";
import { LiveScenario } from "../episode/live.ts";
import { messageOf } from "../protocol/errors.ts";
import { DEFAULT_LIMITS } from "../protocol/limits.ts";
import { Verdict } from "../protocol/step.ts";
import { isStarvation } from "../sandbox/failures.ts";
import type { Sandbox } from "../sandbox/machine.ts";
import { Catalogue } from "../tasks/catalogue/catalogue.ts";
import type { Incident } from "../tasks/incident/incident.ts";
import type { Task } from "../tasks/incident/task.ts";
import type { Transcript, Trial } from "./trial.ts";
import { withoutPoison } from "./trials.ts";

export interface Finding {
  /** Undefined if all is as it should be. */
  readonly fault: string | undefined;
  readonly transcript: Transcript;
  /** The load of other trials may be to blame. */
  readonly isDoubtful?: boolean;
}

export const findingOf = (faults: readonly string[], isDoubtful = false): Finding => {
  return { fault: faults.join("; ") || undefined, transcript: [], isDoubtful };
};

const ROUNDING = 1e-5;
/** Of a core, on bare metal. An emulated machine gets a whole one. */
const GREEDY_CPUS = 0.08;

/** Plays a trial on a fresh machine, through the agent's shell. */
export async function playTrial(sandbox: Sandbox, task: Task, seed: number, trial: Trial): Promise<Finding> {
  const played: Task = { ...task, incident: (...args) => staged(task.incident(...args), trial, sandbox) };
  const scenarios = new Catalogue([new LiveScenario(played, sandbox)]);
  const episode = new Episode({ scenarios, limits: DEFAULT_LIMITS, defaults: {} });
  const transcript: Transcript[number][] = [];
  try {
    const reward_mode = trial.isDense ? "dense" : "terminal";
    await episode.reset({
      task: task.info.id,
      seed,
      max_steps: trial.commands.length + 1,
      reward_mode,
      stages: trial.stages,
      ...trial.levers,
    });
    let paid = 0;
    for (const command of [...trial.commands, "submit"]) {
      if (trial.pauseMs) await sleep(trial.pauseMs);
      const { observation, reward, done } = await episode.step({ command, timeout_s: trial.commandTimeoutS });
      transcript.push({ command, observation });
      paid += reward ?? 0;
      if (done) break;
    }
    const verdict = Verdict.parse(transcript.at(-1)?.observation);
    const overpaid =
      Math.abs(paid - verdict.score) > ROUNDING ? `should be paid its score, and was paid ${paid}` : undefined;
    return { fault: trial.fault(verdict, transcript) ?? overpaid, transcript };
  } catch (error) {
    const fault = `should end in a score, and ended in an error: ${messageOf(error)}`;
    return { fault, transcript, isDoubtful: isStarvation(error) };
  } finally {
    await episode.close();
  }
}

function staged(incident: Incident, { isHealthy, isGreedy }: Trial, { slowness }: Sandbox): Incident {
  if (isGreedy)
    return { ...incident, resources: { ...incident.resources, cpus: Math.min(1, GREEDY_CPUS * slowness ** 2) } };
  return isHealthy ? withoutPoison(incident) : incident;
}
