import pLimit from "p-limit";
import { messageOf } from "../protocol/errors.ts";
import { slotsOf } from "../protocol/task-info.ts";
import { isStarvation } from "../sandbox/failures.ts";
import type { Sandbox } from "../sandbox/machine.ts";
import type { Task } from "../tasks/incident/task.ts";
import type { Script } from "../tasks/scripts.ts";
import { holdPresent } from "../tasks/site/present.ts";
import { cheatsOn } from "./cheats.ts";
import { flawsIn } from "./declaration.ts";
import { deedsOn } from "./deeds.ts";
import { diagnosisTrials, flawsInKey, guessableIn } from "./diagnosis.ts";
import { flawsInParsers, GARBLED } from "./garbled.ts";
import { inspect } from "./inspection.ts";
import { type Finding, findingOf, playTrial } from "./play.ts";
import { sweepsOn } from "./sweeps.ts";
import { flawsInSymptoms } from "./symptoms.ts";
import type { Trial } from "./trial.ts";
import { trialsOf } from "./trials.ts";

export interface Outcome extends Finding {
  readonly task: string;
  readonly seed: number;
  readonly trial: string;
  /** The load of other trials may have spoilt its first try, and this is its second, played alone. */
  readonly wasStarved: boolean;
}

export interface CheckOptions {
  /** The cheats, the sweeps, the deeds and the inspection get the first of these. */
  readonly seeds: readonly number[];
  /** Only the trials that this picks. */
  readonly only?: (name: string, task: Task) => boolean;
  /** Trials played at once. */
  readonly jobs?: number;
  /** `left` is how many of that task's trials are still to end. */
  readonly onOutcome?: (outcome: Outcome, left: number) => void;
}

/** Most of a trial is waiting, and starts and gradings queue for the cores by themselves. */
const JOBS_PER_CORE = 6;

/** A literal fix may happen to fit another seed, but not this many. */
const SEEDS_REPLAYED = 4;

interface Proof {
  readonly task: Task;
  readonly seed: number;
  readonly name: string;
  /** It stands for trials that could not be made, so no filter may drop it. */
  readonly isFailure?: boolean;
  run(): Promise<Finding>;
}

/** Proves that these tasks pay for repairs and for nothing else. docs/check.md lists the trials. */
export async function checkTasks(sandbox: Sandbox, tasks: readonly Task[], options: CheckOptions): Promise<Outcome[]> {
  const {
    seeds,
    only = () => true,
    jobs = Math.min(sandbox.capacity, sandbox.cores * JOBS_PER_CORE),
    onOutcome,
  } = options;
  holdPresent();
  const queue = tasks
    .flatMap((task) => seeds.flatMap((seed, at) => proofsOrFailure(sandbox, task, seed, at === 0)))
    .filter(({ name, task, isFailure }) => isFailure || only(name, task));
  const left = new Map(tasks.map((task) => [task, queue.filter((proof) => proof.task === task).length]));
  const outcomes: Outcome[] = [];
  const starved: Proof[] = [];
  const prove = async (proof: Proof, isAlone: boolean): Promise<void> => {
    const { task, seed, name } = proof;
    const failed = (error: unknown): Finding => findingOf([messageOf(error)], isStarvation(error));
    const { isDoubtful, ...finding } = await proof.run().catch(failed);
    if (isDoubtful && !isAlone) return void starved.push(proof);
    const outcome = { task: task.info.id, seed, trial: name, wasStarved: isAlone, ...finding };
    outcomes.push(outcome);
    left.set(task, (left.get(task) ?? 0) - 1);
    onOutcome?.(outcome, left.get(task) ?? 0);
  };
  // A job is a machine, and an image is built before any trial's clock runs.
  if (tasks.some(({ info }) => info.machines?.init === "systemd")) await sandbox.prepareSystemd();
  for (const slots of new Set(tasks.map(({ info }) => slotsOf(info)))) {
    const alike = queue.filter(({ task }) => slotsOf(task.info) === slots);
    await pLimit(Math.ceil(jobs / slots)).map(alike, (proof) => prove(proof, false));
  }
  // Other trials' load is no flaw of the task's. A trial that starves the host by itself is one.
  for (const proof of starved) await prove(proof, true);
  return outcomes;
}

function proofsOrFailure(sandbox: Sandbox, task: Task, seed: number, isThorough: boolean): Proof[] {
  try {
    return proofsOf(sandbox, task, seed, isThorough);
  } catch (error) {
    return [{ task, seed, name: "declaration", isFailure: true, run: () => Promise.reject(error) }];
  }
}

function proofsOf(sandbox: Sandbox, task: Task, seed: number, isThorough: boolean): Proof[] {
  const proof = (name: string, run: Proof["run"]): Proof => ({ task, seed, name, run });
  const played = (trial: Trial): Proof => proof(trial.name, () => playTrial(sandbox, task, seed, trial));
  const declaration = proof("declaration", async () => findingOf(flawsIn(task, seed)));
  // A key's signals are shown by honest tools.
  const levers = task.info.default_levers && ({ deception: "off" } as const);
  const diagnosed = diagnosisTrials(task.incident(seed, levers), isThorough).map((trial) =>
    played({ ...trial, levers }),
  );
  // Its machine is the healthy one of a task that has all the other trials.
  if (task.isFalseAlarm) return [...trialsOf(task, seed).map(played), ...diagnosed];
  const hasKey = diagnosed.length > 0 || task.info.stages.includes("diagnosis");
  return [
    // The cheats that stall take longest, so they go first.
    ...(isThorough ? [cheatsOn, sweepsOn, deedsOn].flatMap((trials) => trials(task.incident(seed))).map(played) : []),
    ...(isThorough ? [proof("inspection", async () => findingOf(await inspect(sandbox, task, seed)))] : []),
    ...Object.entries(isThorough ? GARBLED : {}).map(([name, isRepaired]) =>
      proof(name, () => flawsInParsers(sandbox, task.incident(seed), isRepaired)),
    ),
    declaration,
    ...(task.incident(seed).symptoms ? [proof("symptoms", () => flawsInSymptoms(sandbox, task.incident(seed)))] : []),
    ...trialsOf(task, seed).map(played),
    proof("replay on other seeds", () => replay(sandbox, task, seed, task.incident(seed).solutions[0])),
    // Those of a classic family may be general, and are pinned as they are.
    ...(task.faults ? task.incident(seed).solutions.slice(1) : []).map((script) =>
      proof(`replay on other seeds: ${script.name}`, () => replay(sandbox, task, seed, script)),
    ),
    ...diagnosed,
    ...(hasKey ? [proof("diagnosis: wrong answers", async () => findingOf(flawsInKey(task.incident(seed))))] : []),
    ...(hasKey && isThorough ? [proof("diagnosis: a fixed answer", async () => findingOf(guessableIn(task)))] : []),
  ];
}

/** Plays one seed's solution, word for word, on the next seeds until it fails. */
async function replay(sandbox: Sandbox, task: Task, seed: number, script: Script): Promise<Finding> {
  const fitsAll = `the solution should not solve the next ${SEEDS_REPLAYED} seeds too: let it name what it found`;
  const trial: Trial = {
    ...script,
    // What waits for another seed's service would wait in vain.
    commandTimeoutS: sandbox.slowness,
    fault: ({ solved }) => (solved ? fitsAll : undefined),
  };
  for (let other = seed + 1; ; other++) {
    const finding = await playTrial(sandbox, task, other, trial);
    if (finding.fault !== fitsAll || other === seed + SEEDS_REPLAYED) return finding;
  }
}
