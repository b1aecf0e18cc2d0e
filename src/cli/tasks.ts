import { Command, Option } from "commander";
import { plain, plainJson } from "../eval/plain-text.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import { Catalogue } from "../tasks/catalogue/catalogue.ts";
import { referencePage, spoilerPage } from "../tasks/catalogue/pages.ts";
import { loadRecorded, loadTasks, TASKS_FLAG, type TasksFlag, taskNamed, WORLDS_FLAG } from "./shared/catalogue.ts";

const PAGES = { reference: referencePage, spoilers: spoilerPage };

interface TasksFlags extends TasksFlag {
  readonly url?: string;
  readonly suite?: string;
  readonly json?: boolean;
  readonly page?: keyof typeof PAGES;
}

export const tasksCommand = new Command("tasks")
  .description("list the tasks")
  .argument("[task...]", "only these, by id or alias")
  .option("--suite <suite>", "only this suite's")
  .addOption(TASKS_FLAG)
  .addOption(WORLDS_FLAG)
  .addOption(new Option("--url <url>", "list those of this rootgym server").conflicts(["tasks", "worlds"]))
  .option("--json", "print a JSON list, as GET /tasks does")
  .addOption(
    new Option("--page <page>", "print a Markdown page")
      .choices(Object.keys(PAGES))
      .conflicts(["url", "json", "suite"]),
  )
  .action(async (names: string[], flags: TasksFlags) => {
    if (flags.page && names.length > 0) throw new Error("--page prints every task, so name none.");
    if (flags.page) return void process.stdout.write(plain(PAGES[flags.page]((await loadTasks(flags)).all)));
    const tasks = chosen(await listTasks(flags), names, flags.suite);
    console.log(flags.json ? plainJson(tasks) : plain(table(tasks)));
  });

async function listTasks({ url, ...flags }: TasksFlags): Promise<readonly TaskInfo[]> {
  if (url === undefined) return (await loadTasks(flags)).with(await loadRecorded(flags)).all.map(({ info }) => info);
  const gym = await (await import("../client/remote-gym.ts")).RemoteGym.open(url);
  await gym.close();
  return gym.tasks;
}

function chosen(all: readonly TaskInfo[], names: string[], suite: string | undefined): readonly TaskInfo[] {
  if (names.length === 0 && suite === undefined) return all;
  const catalogue = new Catalogue(all.map((info) => ({ info })));
  const members = suite === undefined ? [] : catalogue.suite(suite);
  return [...new Set([...members, ...names.map((name) => taskNamed(catalogue, name))])].map(({ info }) => info);
}

function table(tasks: readonly TaskInfo[]): string {
  const header = ["id", "alias", "suites", "difficulty", "complaint"];
  const rows = [
    header,
    ...tasks.map((task) => [task.id, task.aliases.join(), task.suites.join(), task.difficulty, task.title]),
  ];
  const widths = header.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}
