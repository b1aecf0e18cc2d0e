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
  .option("--no-systemd", "leave out the image of systemd machines, which is 1.3 GB")
  .action(async (flags: TasksFlag & { cacheDir?: string; systemd: boolean }) => {
    const cache = new Cache(flags.cacheDir, console.error);
    const tasks = await loadTasks(flags);
    const image = new Image(packagesOf(tasks));
    await guestFiles(cache, image);
    if (flags.systemd && tasks.all.some(({ info }) => info.machines?.init === "systemd"))
      await guestFiles(cache, image.withSystemd());
    console.log(`The image is ready in ${cache.directory}`);
  });
