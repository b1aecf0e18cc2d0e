import { RemoteEnv } from "../src/client/remote-env.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import type { Task } from "../src/tasks/incident/task.ts";
import { meterCpu } from "./cpu.ts";
import { submitFor } from "./episodes.ts";
import { spread, table, timed } from "./figures.ts";
import { type RunningServer, startRootgym } from "./servers.ts";

const SUITES = ["gauntlet", "lite", "deception", "postmortems", "concurrent", "full"];
/** Many solutions and gradings wait for a service, so it takes more clients than cores to keep those busy. */
const CLIENTS = 12;
const LEAST_EPISODES = 144;

type Phases = Record<"reset" | "solution" | "grading", number>;

/** Whole episodes a second: reset, the reference solution, and its grade. */
export async function benchThroughput(): Promise<void> {
  const server = await startRootgym("--sandbox", "native");
  // Compiles the tasks' C programs.
  await playAll(server.url, TASKS.suite("full"), [0]);
  const rows: string[][] = [];
  for (const suite of SUITES) rows.push([`\`${suite}\``, ...(await timeSuite(server, TASKS.suite(suite)))]);
  await server.stop();
  const header = ["Suite", "Episodes a second", "Reset", "Solution", "Grading", "CPU, server", "CPU, machines"];
  console.log(`${table(header, rows)}\n`);
}

async function timeSuite({ url, pid }: RunningServer, tasks: readonly Task[]): Promise<string[]> {
  const seeds = Array.from({ length: Math.ceil(LEAST_EPISODES / tasks.length) }, (_, at) => at + 1);
  const [cpuSince, start] = [meterCpu(pid), performance.now()];
  const episodes = await playAll(url, tasks, seeds);
  const [cpu, seconds] = [cpuSince(), (performance.now() - start) / 1000];
  return [
    (episodes.length / seconds).toFixed(1),
    ...(["reset", "solution", "grading"] as const).map((phase) => spread(episodes.map((times) => times[phase]))),
    ...[cpu.server, cpu.machines].map((ms) => `${(ms / episodes.length).toFixed(0)} ms`),
  ];
}

async function playAll(url: string, tasks: readonly Task[], seeds: readonly number[]): Promise<Phases[]> {
  const queue = seeds.flatMap((seed) => tasks.map((task) => ({ task, seed })));
  const episodes: Phases[] = [];
  const work = async (): Promise<void> => {
    const env = new RemoteEnv(url);
    for (let next = queue.shift(); next; next = queue.shift()) episodes.push(await solve(env, next.task, next.seed));
    await env.close();
  };
  await Promise.all(Array.from({ length: CLIENTS }, work));
  return episodes;
}

async function solve(env: RemoteEnv, { info: { id }, incident }: Task, seed: number): Promise<Phases> {
  const { commands } = incident(seed).solutions[0];
  return {
    reset: await timed(() => env.reset({ task: id, seed })),
    solution: await timed(async () => {
      for (const command of commands) await env.step({ command });
    }),
    grading: await timed(() => submitFor(1, env)),
  };
}
