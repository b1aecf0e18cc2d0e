import { Command } from "commander";
import type { TaskInfo } from "../protocol/task-info.ts";
import { plain, plainJson } from "./plain-text.ts";

export const tasksCommand = new Command("tasks")
  .description("list the tasks")
  .option("--url <url>", "list those of this rootgym server")
  .option("--json", "print a JSON list, as GET /tasks does")
  .action(async ({ url, json }: { url?: string; json?: boolean }) => {
    const tasks = await listTasks(url);
    console.log(json ? plainJson(tasks) : plain(table(tasks)));
  });

async function listTasks(url: string | undefined): Promise<readonly TaskInfo[]> {
  if (url === undefined) return (await import("../tasks/index.ts")).TASKS.all.map(({ info }) => info);
  const gym = await (await import("../client/remote-gym.ts")).RemoteGym.open(url);
  await gym.close();
  return gym.tasks;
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
