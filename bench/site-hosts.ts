// How the CPU of a whole episode grows with its hosts.
import { setTimeout as sleep } from "node:timers/promises";
import { RemoteEnv } from "../src/client/remote-env.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { insideOf } from "../src/tasks/incident/incident.ts";
import { meterCpu } from "./cpu.ts";
import { median, sum, table } from "./figures.ts";
import { startRootgym } from "./servers.ts";

/** The level that each size is played at. */
const LEVELS = { 2: 1, 3: 2, 4: 3, 5: 3, 6: 4, 7: 5, 8: 5 };
const EPISODES = 3;
const TEARDOWN_MS = 500;

export async function benchSiteHosts(): Promise<void> {
  const server = await startRootgym("--sandbox", "native", "--spares", "0");
  const env = new RemoteEnv(server.url);
  const secondsOf = async (work: () => Promise<unknown>): Promise<number> => {
    const cpuSince = meterCpu(server.pid);
    await work();
    return sum(Object.values(cpuSince())) / 1000;
  };
  const play = async (task: string, seed: number): Promise<number[]> => [
    await secondsOf(() => env.reset({ task, seed })),
    await secondsOf(async () => {
      for (const command of TASKS.get(task).incident(seed).solutions[0].commands) await env.step({ command });
    }),
    await secondsOf(async () => {
      const { solved, reasoning } = (await env.step({ command: "submit" })).observation;
      if (!solved) throw new Error(`${task}, seed ${seed}, got the wrong verdict: ${reasoning}`);
      await sleep(TEARDOWN_MS);
    }),
  ];

  // It compiles a program, and warms the caches.
  await play("site-3", 0);
  const rows: string[][] = [];
  for (const [hosts, level] of Object.entries(LEVELS)) {
    const [task, costs] = [TASKS.get(`site-${level}`), [] as number[][]];
    for (let seed = 0; costs.length < EPISODES; seed++)
      if (insideOf(task.incident(seed)).length === Number(hosts)) costs.push(await play(task.info.id, seed));
    const phases = [0, 1, 2].map((at) => median(costs.map((cost) => cost[at] ?? Number.NaN)));
    const whole = median(costs.map(sum));
    const figures = [...phases, whole, whole / Number(hosts)].map((seconds) => seconds.toFixed(2));
    rows.push([hosts, `\`${task.info.id}\``, ...figures]);
  }
  await env.close();
  await server.stop();
  console.log(
    `${table(["Hosts", "Task", "Reset, s of CPU", "Solution", "Grading", "In all", "For each host"], rows)}\n`,
  );
}
