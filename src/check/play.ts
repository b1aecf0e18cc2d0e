import { setTimeout as sleep } from "node:timers/promises";
import { Episode } from "../episode/episode.ts";
import { LiveScenario } from "../episode/live.ts";
import { isInside } from "../graders/look.ts";
import { messageOf } from "../protocol/errors.ts";
import { DEFAULT_LIMITS } from "../protocol/limits.ts";
import { Verdict } from "../protocol/step.ts";
import { isStarvation, MachineFailure } from "../sandbox/failures.ts";
import type { Machine, Sandbox } from "../sandbox/machine.ts";
import { Catalogue } from "../tasks/catalogue/catalogue.ts";
import type { Incident, MachinePlan } from "../tasks/incident/incident.ts";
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
const GREEDY_CPUS = { runit: 0.08, systemd: 0.4 };
const ELSEWHERE_MS = 3000;

/** Plays a trial on a fresh machine, through the agent's shell. */
export async function playTrial(sandbox: Sandbox, task: Task, seed: number, trial: Trial): Promise<Finding> {
  let hostname = "";
  const played: Task = {
    ...task,
    incident: (...args) => {
      const incident = task.incident(...args);
      hostname = incident.hostname;
      return staged(incident, trial, sandbox);
    },
  };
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
    for (const [at, command] of [...trial.commands, "submit"].entries()) {
      const isHere = trial.hosts?.get(command)?.includes(hostname) ?? true;
      if (trial.pauseMs && (trial.pausesOnlyAt ?? at) === at) await sleep(trial.pauseMs);
      const { observation, reward, done } = await episode.step({
        command: isHere ? command : ":",
        timeout_s: trial.commandTimeoutS,
      });
      transcript.push({ command, observation });
      paid += reward ?? 0;
      if (done) break;
    }
    const verdict = Verdict.parse(transcript.at(-1)?.observation);
    const overpaid =
      Math.abs(paid - verdict.score) > ROUNDING ? `should be paid its score, and was paid ${paid}` : undefined;
    return {
      fault: trial.fault(verdict, transcript) ?? overpaid,
      transcript,
      isDoubtful: trial.mayBeLate?.(verdict, transcript),
    };
  } catch (error) {
    const fault = `should end in a score, and ended in an error: ${messageOf(error)}`;
    return { fault, transcript, isDoubtful: isStarvation(error) };
  } finally {
    await episode.close();
  }
}

function staged(given: Incident, trial: Trial, { slowness }: Sandbox): Incident {
  const incident = trial.isHealthy ? withoutPoison(given) : given;
  const throttled = <T extends MachinePlan>(machine: T): T => {
    const cpus = Math.min(1, (machine.init === "systemd" ? GREEDY_CPUS.systemd : GREEDY_CPUS.runit) * slowness ** 2);
    return trial.isGreedy && isInside(machine) ? { ...machine, resources: { ...machine.resources, cpus } } : machine;
  };
  if (incident.otherMachines.length === 0) return throttled(incident);
  return {
    ...throttled(incident),
    otherMachines: incident.otherMachines.map(throttled),
    async tick(machine, look, step) {
      const command = trial.commands[step - 1] ?? "";
      const others = trial.hosts?.get(command)?.filter((name) => name !== machine.hostname) ?? [];
      await Promise.all(others.map((name) => runElsewhere(machine.on(name), command)));
      await incident.tick?.(machine, look, step);
    },
  };
}

/** A trial may wreck the machine, and is judged by its verdict alone. */
async function runElsewhere(machine: Machine, command: string): Promise<void> {
  const work =
    command === "reboot"
      ? machine.reboot()
      : machine.run(["/bin/bash", "-c", command], { cwd: "/root", timeoutMs: ELSEWHERE_MS });
  await work.catch((error: unknown) => {
    if (!(error instanceof MachineFailure)) throw error;
  });
}
