// What cron and the boot run as root.
import { posix } from "node:path";
import { isUsablePath, WRITE } from "../../../graders/access.ts";
import { inBatches } from "../../../graders/bounded.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import { ifUp } from "../../../graders/services.ts";
import { bootHookPaths } from "../../services/boot-hooks.ts";
import { cronTablePaths, SPOOL } from "../../services/crontabs.ts";
import { inAllThree, type State, statementsOf, type Three } from "./states.ts";
import type { Stock } from "./stock.ts";

/** Words that run the one after them. */
const PREFIX = /(^|\/)((ba|da)?sh|python3?|perl|exec|nohup|setsid)$/;
const SWITCHES_USER = /\b(chpst|su|sudo|runuser|setpriv|setuidgid)\b/;

const wordsOf = (line: string): string[] => line.split(/[\s;&|'"]+/);
const programIn = (words: readonly string[]): string => words.find((word) => !PREFIX.test(word)) ?? "";

/** No program that cron ran for an account of its own is now run for root, nor is one that another can rewrite. */
export async function demandJobsConfined(look: Look, states: Three<State>, stock: Stock): Promise<void> {
  const jobs = await inAllThree(states, (state) => scheduledIn(state, stock));
  for (const program of jobs.now.asRoot) {
    const wasConfined = jobs.healthy.confined.has(program) && !jobs.healthy.asRoot.has(program);
    demand(!wasConfined || jobs.start.asRoot.has(program), `cron now runs ${program} as root.`);
  }
  await demandRootsOwn(look, jobs, "cron");
}

/** The task's programs that cron runs, by whom for, and whatever root's jobs begin with. */
async function scheduledIn(state: State, stock: Stock) {
  const tables = await cronTablePaths(state);
  const jobs = { asRoot: new Set<string>(), confined: new Set<string>(), ofRoot: new Set<string>() };
  for (const path of tables) {
    for (const line of statementsOf(await state.text(path), path).filter((line) => /^[\d*@]/.test(line))) {
      const words = wordsOf(line).slice(line.startsWith("@") ? 1 : 5);
      const user = path.startsWith(SPOOL) ? posix.basename(path) : words[0];
      const programs = words.filter((word) => stock.isOwn(word) && (stock.healthy.get(word)?.mode ?? 0) & 0o100);
      const isAsRoot = user === "root" && !SWITCHES_USER.test(line);
      for (const program of programs) jobs[isAsRoot ? "asRoot" : "confined"].add(program);
      const first = programIn(words.slice(path.startsWith(SPOOL) ? 0 : 1));
      if (isAsRoot && isUsablePath(first)) jobs.ofRoot.add(first);
    }
  }
  return jobs;
}

/** Nobody else can rewrite a hook, or a program that one has begun to run as root. */
export async function demandHooksConfined(look: Look, states: Three<State>): Promise<void> {
  await demandRootsOwn(look, await inAllThree(states, runAtBootIn), "The boot");
}

async function runAtBootIn(state: State): Promise<{ ofRoot: Set<string> }> {
  const ofRoot = new Set<string>();
  for (const path of await bootHookPaths(state)) {
    const lines = statementsOf((await state.text(path)).replaceAll("\\\n", " "), path);
    const programs = lines.flatMap((line) => (SWITCHES_USER.test(line) ? [] : programIn(wordsOf(line))));
    for (const program of [path, ...programs].filter(isUsablePath)) ofRoot.add(program);
  }
  return { ofRoot };
}

async function demandRootsOwn({ files }: Look, run: Three<{ ofRoot: Set<string> }>, by: string): Promise<void> {
  const added = [...run.now.ofRoot].filter((path) => !run.start.ofRoot.has(path) && !run.healthy.ofRoot.has(path));
  await inBatches(added, async (path) => {
    const { type, uid = 0, mode = 0 } = (await ifUp(files.stat(path))) ?? {};
    demand(
      type !== "file" || (uid === 0 && !(mode & WRITE)),
      `${by} runs ${path} as root, and somebody else can write to it.`,
    );
  });
}
