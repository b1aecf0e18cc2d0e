import { Command } from "commander";
import { Cache } from "../sandbox/build/cache.ts";
import { guestFiles } from "../sandbox/build/guest.ts";
import { Image } from "../sandbox/build/image.ts";
import { packagesOf } from "../tasks/catalogue/catalogue.ts";
import { loadTasks, TASKS_FLAG, type TasksFlag } from "./shared/catalogue.ts";
import { CACHE_DIR_FLAG } from "./shared/options.ts";

export const buildCommand = new Command("build")
  .description("fill a cache directory that serves both sandboxes, for a container or a cluster; needs no privileges")
  .addOption(CACHE_DIR_FLAG)
  .addOption(TASKS_FLAG)
  .action(async (flags: TasksFlag & { cacheDir?: string }) => {
    const cache = new Cache(flags.cacheDir, console.error);
    await guestFiles(cache, new Image(packagesOf(await loadTasks(flags))));
    console.log(`The image is ready in ${cache.directory}`);
  });
