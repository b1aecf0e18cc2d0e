import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { register } from "node:module";
import { join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf } from "../../protocol/errors.ts";
import type { Task } from "../incident/task.ts";
import { TASKS } from "./built-in.ts";
import { type Catalogue, catalogueOf } from "./catalogue.ts";
import type { HookSettings } from "./folder-hooks.ts";

/** Every task from a folder is in this suite. */
export const OWN_SUITE = "own";

const ENTRY_NAMES = ["task.ts", "task.js", "task.mjs"];
const SEEDS_TRIED = 20;

/**
 * The built-in tasks, and those in `folder`: a task's own folder, or one that holds such folders. Their code runs in
 * this process, with its privileges. A faulty one is refused with its file and the reason.
 */
export async function withOwnTasks(folder: string): Promise<Catalogue<Task>> {
  const entries = entriesIn(folder).map((entry) => realpathSync(entry));
  const data: HookSettings = {
    kit: new URL("../kit.js", import.meta.url).href,
    folders: [realpathSync(folder), ...entries.map((entry) => join(entry, ".."))].map(
      (path) => pathToFileURL(`${path}/`).href,
    ),
  };
  register(new URL("folder-hooks.js", import.meta.url), { data });
  let catalogue = TASKS;
  for (const entry of entries) {
    try {
      catalogue = catalogueOf([...catalogue.all, await load(entry)]);
    } catch (error) {
      throw new Error(`${placeOf(error, entry)}: ${messageOf(error)}`);
    }
  }
  return catalogue;
}

function entriesIn(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${folder} is not a folder.`);
  const entryOf = (path: string): string[] =>
    ENTRY_NAMES.map((name) => join(path, name))
      .filter(existsSync)
      .slice(0, 1);
  const own = entryOf(folder);
  const entries =
    own.length > 0
      ? own
      : readdirSync(folder)
          .sort()
          .flatMap((name) => entryOf(join(folder, name)));
  if (entries.length === 0) throw new Error(`There is no task.ts in ${folder}, or in a folder in it.`);
  return entries;
}

async function load(entry: string): Promise<Task> {
  const { default: task }: { default?: Task } = await import(pathToFileURL(entry).href);
  if (typeof task?.incident !== "function") throw new Error("its default export must be what defineTask returns");
  // A suite's scores are compared between servers, so its members are fixed.
  const taken = task.info.suites.find((suite) => TASKS.all.some(({ info }) => info.suites.includes(suite)));
  if (taken) throw new Error(`the suite ${taken} is built in; name one of your own`);
  for (let seed = 0; seed < SEEDS_TRIED; seed++) {
    try {
      task.incident(seed);
    } catch (error) {
      throw Object.assign(new Error(`seed ${seed}: ${messageOf(error)}`), { stack: (error as Error).stack });
    }
  }
  return { ...task, info: { ...task.info, suites: [...new Set([OWN_SUITE, ...task.info.suites])] } };
}

/** The innermost line of the task's own code that the error passed through, or else its entry file. */
function placeOf(error: unknown, entry: string): string {
  const folder = pathToFileURL(join(entry, "../")).href;
  const frames = [...((error as Error | undefined)?.stack ?? "").matchAll(/(file:\S+?):(\d+):\d+/g)];
  const [, url, line] = frames.find(([, url]) => url?.startsWith(folder)) ?? [];
  const path = url ? fileURLToPath(url) : entry;
  const shown = relative(".", path).startsWith("..") ? path : relative(".", path);
  return line ? `${shown}:${line}` : shown;
}
