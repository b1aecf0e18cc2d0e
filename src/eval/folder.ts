import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Trajectory } from "./atif.ts";
import { readStored } from "./files.ts";
import { Result, Run } from "./format.ts";

export const RUN_FILE = "run.json";
export const RESULT_FILE = "result.json";
export const TRAJECTORY_FILE = "trajectory.json";

const REMOVE_RESULT =
  "Remove that file: a report then counts its episode as not played, and a resumed run plays it again.";

export const episodeFile = (folder: string, id: string, name: string): string => join(folder, "episodes", id, name);

/** A run as far as it has got. */
export interface StoredRun {
  readonly folder: string;
  readonly run: Run;
  /** In the order of the plan. An episode that has not been played has none. */
  readonly results: readonly Result[];
}

/** Takes no lock, so it can look at a run that is still going. */
export function readRun(path: string): StoredRun {
  const folder = basename(path) === RUN_FILE ? dirname(path) : path;
  const isFolder = statSync(folder, { throwIfNoEntry: false })?.isDirectory();
  if (!isFolder) throw new Error(`${folder} is not a folder. Give one that \`rootgym eval\` wrote.`);
  const run = readStored(join(folder, RUN_FILE), Run);
  if (!run)
    throw new Error(`${folder} has no ${RUN_FILE}, so it is not a run. For the runs in it, give ${join(folder, "*")}`);
  const results = run.episodes.flatMap(({ id }) => {
    const file = episodeFile(folder, id, RESULT_FILE);
    const result = readStored(file, Result, REMOVE_RESULT);
    if (result && result.id !== id)
      throw new Error(`${file} is the result of another episode, ${result.id}. ${REMOVE_RESULT}`);
    return result ?? [];
  });
  return { folder, run, results };
}

const NOT_TRAJECTORIES = new Map([
  [RUN_FILE, "a run's plan"],
  [RESULT_FILE, "an episode's result"],
]);

/** `path` is a trajectory or its episode's folder. */
export function readTrajectory(path: string): Trajectory {
  const file = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, TRAJECTORY_FILE) : path;
  const where = `A run keeps each in episodes/<id>/${TRAJECTORY_FILE}.`;
  const other = NOT_TRAJECTORIES.get(basename(file));
  if (other) throw new Error(`${file} holds ${other}, not a trajectory. ${where}`);
  const trajectory = readStored(file, Trajectory);
  if (trajectory) return trajectory;
  throw new Error(`There is no trajectory at ${file}. ${where}`);
}
