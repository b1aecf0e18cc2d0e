import { Option } from "commander";
import type { RecordedTask, WorldsFlags } from "../recorded/worlds.ts";
import type { Catalogue } from "../tasks/catalogue.ts";
import type { Task } from "../tasks/kit/task.ts";

export const TASKS_FLAG = new Option("--tasks <dir>", "load your own tasks from this folder too; their code runs here");

export const WORLDS_FLAG = new Option(
  "--worlds <dir>",
  "where recorded worlds are kept (default: $ROOTGYM_WORLDS, or worlds/ in the cache)",
);

export interface TasksFlag extends WorldsFlags {
  readonly tasks?: string;
}

/** Imported on use: every command loads this file, and some need no task. */
export async function loadTasks({ tasks: folder }: TasksFlag): Promise<Catalogue<Task>> {
  if (folder === undefined) return (await import("../tasks/index.ts")).TASKS;
  return (await import("../tasks/folder.ts")).withOwnTasks(folder);
}

export async function loadRecorded(flags: WorldsFlags): Promise<RecordedTask[]> {
  const { tasksOf, worldsDirectory, worldsIn } = await import("../recorded/worlds.ts");
  const worlds = worldsIn(worldsDirectory(flags));
  if (flags.worlds !== undefined && worlds.length === 0)
    throw new Error(`There is no world in ${flags.worlds}. Make some with: rootgym record --worlds ${flags.worlds}`);
  return worlds.flatMap(tasksOf);
}
