import { Command } from "commander";
import { Cache } from "../sandbox/cache.ts";
import { guestFiles } from "../sandbox/guest.ts";
import { Image } from "../sandbox/image.ts";
import { packagesOf } from "../tasks/catalogue.ts";
import { loadTasks, TASKS_FLAG, type TasksFlag } from "./catalogue.ts";
import { CACHE_DIR_FLAG } from "./options.ts";

export const buildCommand = new Command("build")
  .description("fill a cache directory that serves both hosts, for a container or a cluster; needs no privileges")
  .addOption(CACHE_DIR_FLAG)
  .addOption(TASKS_FLAG)
  .action(async (flags: TasksFlag & { cacheDir?: string }) => {
    const cache = new Cache(flags.cacheDir, console.error);
    await guestFiles(cache, new Image(packagesOf(await loadTasks(flags))));
    console.log(`The image is ready in ${cache.directory}`);
  });
