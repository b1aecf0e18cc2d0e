import { Option } from "commander";
import type { Catalogue } from "../tasks/catalogue.ts";
import type { Task } from "../tasks/kit/task.ts";

export const TASKS_FLAG = new Option("--tasks <dir>", "load your own tasks from this folder too; their code runs here");

export interface TasksFlag {
  readonly tasks?: string;
}

/** Imported on use: every command loads this file, and some need no task. */
export async function loadTasks({ tasks: folder }: TasksFlag): Promise<Catalogue<Task>> {
  if (folder === undefined) return (await import("../tasks/index.ts")).TASKS;
  return (await import("../tasks/folder.ts")).withOwnTasks(folder);
}
