import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startRootgym } from "./servers.ts";
import { StepLoad } from "./steps.ts";

/** The kernel frees a machine's namespaces a little after it has gone. */
const SETTLE_MS = 3000;

/** What a new server with this many live episodes takes from MemAvailable, which counts the kernel's share too. */
export async function megabytesFor(episodes: number): Promise<number> {
  await sleep(SETTLE_MS);
  const before = availableMegabytes();
  const server = await startRootgym("--max-episodes", String(episodes));
  const load = await StepLoad.connect(server.url, episodes);
  await load.stepsPerSecond(1);
  await sleep(SETTLE_MS);
  const used = before - availableMegabytes();
  load.close();
  await server.stop();
  return used;
}

function availableMegabytes(): number {
  return Number(/MemAvailable:\s+(\d+)/.exec(readFileSync("/proc/meminfo", "utf8"))?.[1]) / 1024;
}
