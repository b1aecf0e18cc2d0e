// What it costs to hold many sites at once.
import { setTimeout as sleep } from "node:timers/promises";
import { slotsOf } from "../src/protocol/task-info.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { BareClient } from "./bare-client.ts";
import { availableMegabytes } from "./cgroups.ts";
import { meterCpu } from "./cpu.ts";
import { judged, quantile, spread, sum, TARGET_COLUMNS, table, timed } from "./figures.ts";
import { startRootgym } from "./servers.ts";

const [TASK, FEW, MANY, STEPS] = ["site-3", 5, 100, 600];
/** Customers come after each step. So many steps a second is what 100 episodes ask of a model that takes 20 s a turn. */
const PAUSE_MS = 200;
const SETTLE_MS = 10_000;
const IDLE_MS = 20_000;
/** Machines have no swap, so a host that runs out of memory may not come back. */
const LEAST_AVAILABLE_MB = 4000;

export async function benchSiteCrowd(): Promise<void> {
  const available = availableMegabytes();
  const slots = (FEW + MANY) * slotsOf(TASKS.get(TASK).info);
  const server = await startRootgym("--sandbox", "native", "--max-episodes", String(slots));
  const few = await BareClient.playing(server.url, FEW, TASK);
  const amongFew = await stepInTurn(few);
  for (const client of few) client.close();

  const many = await BareClient.playing(server.url, MANY, TASK, () => availableMegabytes() > LEAST_AVAILABLE_MB);
  await sleep(SETTLE_MS);
  const cpuSince = meterCpu(server.pid);
  await sleep(IDLE_MS);
  const idlePercent = (100 * sum(Object.values(cpuSince()))) / IDLE_MS;
  const amongMany = await stepInTurn(many);
  const megabytes = available - availableMegabytes();
  for (const client of many) client.close();
  await server.stop();

  const lateness = quantile(amongMany, 0.99) / quantile(amongFew, 0.99);
  const rows = [
    [`Live episodes of \`${TASK}\``, String(many.length), String(MANY), ...judged(many.length / MANY, "at least", 1)],
    ["Their memory", `${megabytes.toFixed(0)} MB`, "24 GB", ...judged(megabytes / 24_000, "at most", 1)],
    ["The whole host's CPU while they idle", `${idlePercent.toFixed(0)}% of a core`, "", "", "", ""],
    [
      "A step among them, by its p99",
      spread(amongMany),
      `Among ${FEW}: ${spread(amongFew)}`,
      ...judged(lateness, "at most", 3),
    ],
  ];
  console.log(`${table(TARGET_COLUMNS, rows)}\n`);
}

async function stepInTurn(clients: readonly BareClient[]): Promise<number[]> {
  const times: number[] = [];
  while (times.length < STEPS) {
    for (const client of clients) {
      times.push(await timed(() => client.step()));
      await sleep(PAUSE_MS);
    }
  }
  return times;
}
