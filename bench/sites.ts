import { setTimeout as sleep } from "node:timers/promises";
import { RemoteEnv } from "../src/client/remote-env.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { accounts, availableMegabytes, cpuMs } from "./cgroups.ts";
import { type EpisodeTimes, timeEpisodes } from "./episodes.ts";
import { median, quantile, sum, table } from "./figures.ts";
import { startRootgym } from "./servers.ts";

const SEEDS = 6;
const IDLE_SECONDS = 10;

export async function benchSites(): Promise<void> {
  const server = await startRootgym("--sandbox", "native", "--spares", "0");
  const envs = Array.from({ length: SEEDS }, () => new RemoteEnv(server.url));
  const rows: string[][] = [];
  for (const task of TASKS.suite("site")) {
    const times: EpisodeTimes[] = [];
    // The first compiles a program, and warms the caches.
    await envs[0]?.reset({ task: task.info.id, seed: 0 });
    for (const [seed, env] of envs.entries()) times.push(await timeEpisodes(env, task, seed));
    await sleep(2000);
    const free = availableMegabytes();
    for (const [seed, env] of envs.entries()) await env.reset({ task: task.info.id, seed });
    await sleep(6000);
    const before = cpuMs();
    await sleep(IDLE_SECONDS * 1000);
    const idlePercent = (cpuMs() - before) / SEEDS / IDLE_SECONDS / 10;
    const charged = sum([...accounts("memory.usage_in_bytes"), ...accounts("memory.current")].map(Number)) / 2 ** 20;
    const spans = (["reset", "untouched", "solved"] as const).map((key) => {
      const seconds = times.map((time) => time[key] / 1000);
      return `${median(seconds).toFixed(1)} (${quantile(seconds, 1).toFixed(1)})`;
    });
    const megabytes = [charged, free - availableMegabytes()].map((all) => (all / SEEDS).toFixed(0));
    rows.push([`\`${task.info.id}\``, ...spans, ...megabytes, `${idlePercent.toFixed(1)}%`]);
    for (const env of envs) await env.step({ command: "submit" });
  }
  await Promise.all(envs.map((env) => env.close()));
  await server.stop();
  const columns = [
    "Reset, s",
    "Grading untouched, s",
    "Grading solved, s",
    "MB in its cgroups",
    "MB of the host's",
    "Of a core, idle",
  ];
  console.log(`${table(["Median (slowest)", ...columns], rows)}\n`);
}
