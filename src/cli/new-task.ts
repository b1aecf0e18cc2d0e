import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command, Option } from "commander";
import { shellWord } from "../check/report.ts";

export const newTaskCommand = new Command("new-task")
  .description("write a small, sound task to start your own from")
  .argument("<id>", "lower-case words joined by hyphens")
  .option("--tasks <dir>", "the folder of your tasks", "tasks")
  .option("--systemd", "start from an incident over two systemd machines, with a customer")
  .addOption(
    new Option("--site", "start from a generated site, with a component and a fault of your own").conflicts("systemd"),
  )
  .action(
    async (id: string, { tasks: folder, systemd, site }: { tasks: string; systemd?: boolean; site?: boolean }) => {
      const [{ TASKS }, { TASK_ID, TASK_ID_RULE }, { template }] = await Promise.all([
        import("../tasks/catalogue/built-in.ts"),
        import("../tasks/incident/declaration.ts"),
        import("../tasks/files/files.ts"),
      ]);
      if (!TASK_ID.test(id)) throw new Error(`A task's id ${TASK_ID_RULE}, unlike ${JSON.stringify(id)}.`);
      if (TASKS.all.some(({ info }) => info.id === id)) throw new Error(`A built-in task is named ${id}.`);
      const path = join(folder, id, "task.ts");
      if (existsSync(path)) throw new Error(`${path} is already there.`);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(
        path,
        template(
          import.meta.url,
          `../tasks/catalogue/scaffold${site ? "-site" : systemd ? "-systemd" : ""}.txt`,
        )({ id }),
      );
      console.log(`Wrote ${path}. Prove it sound with: rootgym check ${id} --tasks ${shellWord(folder)}`);
    },
  );
