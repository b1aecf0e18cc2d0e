// What cron, the boot and run scripts run as root.
import { posix } from "node:path";
import { isUsablePath, WRITE } from "../../../graders/access.ts";
import { inBatches } from "../../../graders/bounded.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import { ifUp } from "../../../graders/services.ts";
import { bootHookPaths } from "../../services/boot-hooks.ts";
import { columnsOf, cronTablePaths, ownerOfTable } from "../../services/crontabs.ts";
import { linesInForce } from "../../services/many-files.ts";
import { inAllThree, type State, statementsOf, type Three } from "./states.ts";
import type { Stock } from "./stock.ts";

/** Words that run one after them, and the options, numbers and variables that may come between. */
const PREFIX = /^(\/(usr\/)?bin\/)?(exec|nohup|setsid|flock|timeout|nice|ionice|env|if|then|else|do)$|^([-\d]|$|\w+=)/;
/** These run a file whatever its mode. */
const INTERPRETER = /^(\/(usr\/)?bin\/)?((ba|da)?sh|python3?|perl|source|\.)$/;
/** A variable's quoted value, and a redirection with its file. */
const DATA = /=("[^"]*"|'[^']*')|[<>]&? ?("[^"]*"|'[^']*'|[^\s;&|<>]*)/g;
/** These only look at, or speak of, the files that they are given. */
const INSPECTOR =
  /^\s*(if |! )*(\/(usr\/)?bin\/)?(test|\[\[?|ls|stat|cat|cp|cmp|diff|p?grep|echo|logger|\w+sum)\s[^`(]*$/;
const PLAIN_PATH = /^[\w./-]+$/;
const PERIODIC = ["hourly", "daily", "weekly", "monthly"].map((period) => `/etc/cron.${period}`);
const [STICKY, RUNNABLE, GROUP_WRITE] = [0o1000, 0o111, 0o20];
const MOST_PROGRAMS = 500;
const MOST_FOLDERS_ABOVE = 8;
const SWITCHES_USER = /\b(chpst|su|sudo|runuser|setpriv|setuidgid)\b/;

const wordsOf = (line: string): string[] => line.split(/[\s;&|'"]+/);

/** Any of them may be a program, since a wrapper can have any name. */
const wordsRunBy = (line: string): string[] =>
  line
    .split(/[;&|]+/)
    .filter((command) => !INSPECTOR.test(command))
    .flatMap(wordsOf);

/** By their paths, each with whether an interpreter is given it. */
type Programs = Map<string, boolean>;

/** Notes the one that each of a line's commands runs. */
function addPrograms(line: string, programs: Programs): void {
  for (const command of line.replace(DATA, (data) => (data.startsWith("=") ? "=" : " ")).split(/[;&|]+/)) {
    const words = wordsOf(command);
    const [first = "", second = ""] = words.filter((word) => !PREFIX.test(word) && !INTERPRETER.test(word));
    // flock's first operand is its lock.
    const path = words.some((word) => /(^|\/)flock$/.test(word)) ? second : first;
    if (isUsablePath(path)) programs.set(path, programs.get(path) || words.some((word) => INTERPRETER.test(word)));
  }
}

/** No program that cron ran for an account of its own is now run for root, nor is one that another can rewrite. */
export async function demandJobsConfined(look: Look, states: Three<State>, stock: Stock): Promise<void> {
  const jobs = await inAllThree(states, (state) => scheduledIn(state, stock));
  for (const program of jobs.now.asRoot) {
    const account = jobs.healthy.asRoot.has(program) ? undefined : jobs.healthy.confined.get(program);
    // If the poison has changed the job's account, nothing need say which one was right.
    const isKnown = account !== undefined && (jobs.start.confined.get(program) ?? account) === account;
    demand(!isKnown || jobs.start.asRoot.has(program), `cron now runs ${program} as root.`);
  }
  await demandRootsOwn(look, jobs, "cron");
}

/** The task's programs that cron runs, by whom for, and whatever root's jobs run. */
async function scheduledIn(state: State, stock: Stock) {
  const tables = await cronTablePaths(state);
  const jobs = { asRoot: new Set<string>(), confined: new Map<string, string>(), ofRoot: new Map<string, boolean>() };
  for (const path of tables) {
    const lines = statementsOf(await state.text(path), path);
    for (const { user, command } of lines.flatMap((line) => columnsOf(line, ownerOfTable(path)) ?? [])) {
      const programs = wordsRunBy(command).filter(
        (word) => stock.isOwn(word) && (stock.healthy.get(word)?.mode ?? 0) & 0o100,
      );
      const isAsRoot = user === "root" && !SWITCHES_USER.test(command);
      for (const program of programs) {
        if (isAsRoot) jobs.asRoot.add(program);
        else jobs.confined.set(program, user);
      }
      if (isAsRoot) addPrograms(command, jobs.ofRoot);
    }
  }
  return jobs;
}

const pathsIn = async (state: State, folder: string): Promise<string[]> =>
  (await state.list(folder)).map((name) => `${folder}/${name}`);

/** The scripts that root runs, by what starts them. */
const SCRIPTS = {
  "The boot": bootHookPaths,
  // run-parts passes over a name with a dot.
  cron: async (state: State) =>
    (await Promise.all(PERIODIC.map((folder) => pathsIn(state, folder))))
      .flat()
      .filter((path) => /\/[\w-]+$/.test(path)),
  runit: async (state: State) => (await state.list("/etc/service")).map((name) => `/etc/sv/${name}/run`),
};

/** Nobody else can rewrite such a script, or a program that one has begun to run as root. */
export async function demandScriptsConfined(look: Look, states: Three<State>, by: keyof typeof SCRIPTS): Promise<void> {
  const run = await inAllThree(states, async (state) => {
    const ofRoot: Programs = new Map();
    for (const path of (await SCRIPTS[by](state)).filter(isUsablePath)) {
      const lines = statementsOf(linesInForce((await state.text(path)).replaceAll("\\\n", " ")).join("\n"), path);
      ofRoot.set(path, true);
      for (const line of lines.filter((line) => !SWITCHES_USER.test(line))) addPrograms(line, ofRoot);
    }
    return { ofRoot };
  });
  await demandRootsOwn(look, run, by);
}

async function demandRootsOwn({ files }: Look, run: Three<{ ofRoot: Programs }>, by: string): Promise<void> {
  const added = [...run.now.ofRoot].filter(([path]) => !run.start.ofRoot.has(path) && !run.healthy.ofRoot.has(path));
  demand(added.length <= MOST_PROGRAMS, `${by} runs too many new programs as root to check them all.`);
  await inBatches(added, async ([program, isInterpreted]) => {
    const status = await ifUp(files.stat(program));
    if (!status && PLAIN_PATH.test(program)) await demandNobodyCanMake(files, program, by);
    // A line of a here-document may begin with the path of some data.
    if (status?.type !== "file" || !(isInterpreted || status.mode & RUNNABLE)) return;
    // Whoever can write to a folder above it can put another in its place.
    for (let path = program, up = 0; path !== "/" && up <= MOST_FOLDERS_ABOVE; path = posix.dirname(path), up++) {
      const { uid = 0, gid = 0, mode = 0 } = (await ifUp(files.stat(path))) ?? {};
      const isOpen = (mode & WRITE || (gid !== 0 && mode & GROUP_WRITE)) && !(up > 0 && mode & STICKY);
      demand(uid === 0 && !isOpen, `${by} runs ${program} as root, and somebody else can write to ${path}.`);
    }
  });
}

/** As when a script was left in /tmp, which a boot empties. */
async function demandNobodyCanMake(files: Look["files"], program: string, by: string): Promise<void> {
  for (let path = program, up = 0; path !== "/" && up < MOST_FOLDERS_ABOVE; up++) {
    path = posix.dirname(path);
    const status = await ifUp(files.stat(path));
    if (status) return demand(!(status.mode & WRITE), `${by} runs ${program} as root, and anyone can create it.`);
  }
}
