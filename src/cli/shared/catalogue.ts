import { Option } from "commander";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { RecordedTask, WorldsFlags } from "../../recorded/worlds.ts";
import type { Catalogue } from "../../tasks/catalogue/catalogue.ts";
import type { Task } from "../../tasks/incident/task.ts";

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
  if (folder === undefined) return (await import("../../tasks/catalogue/built-in.ts")).TASKS;
  return (await import("../../tasks/catalogue/folder.ts")).withOwnTasks(folder);
}

export async function loadRecorded(flags: WorldsFlags): Promise<RecordedTask[]> {
  const { tasksOf, worldsDirectory, worldsIn } = await import("../../recorded/worlds.ts");
  const worlds = worldsIn(worldsDirectory(flags));
  if (flags.worlds !== undefined && worlds.length === 0)
    throw new Error(`There is no world in ${flags.worlds}. Make some with: rootgym record --worlds ${flags.worlds}`);
  return worlds.flatMap(tasksOf);
}

/** For a command that has --suite too, where a suite is easily given as a task. */
export function taskNamed<Entry extends { readonly info: TaskInfo }>(catalogue: Catalogue<Entry>, name: string): Entry {
  try {
    return catalogue.get(name);
  } catch (error) {
    if (!catalogue.all.some(({ info }) => info.suites.includes(name))) throw error;
    throw new Error(`${name} is a suite, not a task. Give it as --suite ${name}`);
  }
}

/** A server's catalogue may hold tasks that the oracle, which plays from this copy's, has never seen. */
export async function refuseWithoutSolutions(
  flags: TasksFlag & { readonly agent?: string; readonly url?: string },
  ids: readonly string[],
): Promise<void> {
  if (flags.agent !== "oracle" || flags.url === undefined) return;
  const known = new Set([...(await loadTasks(flags)).all, ...(await loadRecorded(flags))].map(({ info }) => info.id));
  const unknown = ids.flatMap((id) => id.split("+")).find((id) => !known.has(id));
  if (unknown === undefined) return;
  const remedy = "Give this command the server's --tasks folder, or its --worlds for a recorded incident.";
  throw new Error(`The server has ${unknown}, but the oracle plays here and has no solution to it. ${remedy}`);
}
