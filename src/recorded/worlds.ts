// Where worlds are kept, and the tasks that they hold.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { TaskInfo } from "../protocol/task-info.ts";
import { Cache } from "../sandbox/build/cache.ts";
import { RECORDED } from "../tasks/catalogue/catalogue.ts";
import { Split } from "../tasks/catalogue/split.ts";
import type { WorldSpec } from "./plan/schedule.ts";
import { difficultyOf } from "./ticket.ts";
import { About, type Cut, openWorld, type World } from "./world.ts";

export const WORLD_FILE = "world.db";

/** Changes with the score, or with what the desk can find. What was recorded is in the id. */
const VERSION = 1;
/** Enough for eight causes, so that no task is hard for want of steps. */
const STEPS = 100;

export interface RecordedTask {
  readonly info: TaskInfo;
  readonly world: World;
  readonly cut: Cut;
}

export interface WorldsFlags {
  readonly worlds?: string;
  readonly cacheDir?: string;
}

export const worldsDirectory = ({ worlds, cacheDir }: WorldsFlags): string =>
  resolve(worlds ?? (process.env.ROOTGYM_WORLDS || join(new Cache(cacheDir).directory, "worlds")));

export const folderOf = (directory: string, { seed, hours }: WorldSpec): string =>
  join(directory, `seed-${seed}-${hours}h`);

/** Each `*.db` and `*\/world.db`, once, in an order that does not depend on their names. */
export function worldsIn(directory: string): World[] {
  const paths = (existsSync(directory) ? readdirSync(directory) : [])
    .filter((name) => !name.startsWith("."))
    .map((name) => (name.endsWith(".db") ? join(directory, name) : join(directory, name, WORLD_FILE)));
  const worlds = paths.filter((path) => existsSync(path)).map(openWorld);
  const distinct = [...new Map(worlds.map((world) => [world.hash, world])).values()];
  return distinct.sort((a, b) => a.seed - b.seed || a.hash.localeCompare(b.hash, "en"));
}

export function tasksOf(world: World): RecordedTask[] {
  return world.cuts.map((cut, number) => {
    const info: TaskInfo = {
      id: `${RECORDED}-${world.hash}.${String(number).padStart(2, "0")}`,
      version: VERSION,
      aliases: [],
      suites: [RECORDED, `${RECORDED}-${world.split}`],
      title: "Customers of the shop complained",
      difficulty: difficultyOf(cut),
      levers: [],
      stages: ["diagnosis"],
      ...(world.format > 1 && { max_steps: STEPS }),
    };
    return { info, world, cut };
  });
}

/** A world is in one split, so that no incident of `test` has been seen in `train`. */
export function recordedSplits(tasks: readonly RecordedTask[]): Split[] {
  return About.shape.split.options.flatMap((type) => {
    const ids = tasks.filter(({ world }) => world.split === type).map(({ info }) => info.id);
    return ids.length > 0 ? new Split(type, [{ tasks: ids, firstSeed: 0, seeds: 1 }], `${RECORDED}-${type}`) : [];
  });
}
