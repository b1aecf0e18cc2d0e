import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Task } from "../../src/tasks/incident/task.ts";

/** A starter of `new-task`, on the kit that the tests themselves use. */
export async function starter(kind: "systemd" | "site"): Promise<Task> {
  const source = readFileSync(`src/tasks/catalogue/scaffold-${kind}.txt`, "utf8");
  const folder = resolve(`dist.worked-${process.pid}`);
  mkdirSync(folder);
  try {
    writeFileSync(
      `${folder}/task.ts`,
      source.replaceAll("rootgym/kit", "../src/tasks/kit.ts").replace("{{id}}", "two-hosts"),
    );
    return (await import(`${folder}/task.ts`)).default;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const workedIncident = () => starter("systemd");
