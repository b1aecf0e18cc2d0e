import { setTimeout as sleep } from "node:timers/promises";
import { BareClient } from "./bare-client.ts";
import { availableMegabytes } from "./cgroups.ts";
import { meterCpu, meterProcesses } from "./cpu.ts";
import { judged, quantile, spread, sum, TARGET_COLUMNS, table, timed } from "./figures.ts";
import { startRootgym } from "./servers.ts";

const FEW = 10;
const MANY = 1000;
const STEPS = 5000;
/** The kernel frees a machine's namespaces a little after it has gone. */
const SETTLE_MS = 3000;
const IDLE_MS = 20_000;

/** What it costs to hold many episodes at once. */
export async function benchCrowd(): Promise<void> {
  await sleep(SETTLE_MS);
  const available = availableMegabytes();
  const server = await startRootgym("--sandbox", "native", "--max-episodes", String(MANY));
  const empty = await idleShares(server.pid);
  const few = await BareClient.playing(server.url, FEW);
  await stepInTurn(few);
  const amongFew = await stepInTurn(few);
  for (const client of few) client.close();

  const many = await BareClient.playing(server.url, MANY);
  await sleep(SETTLE_MS);
  const idle = await idleShares(server.pid);
  const megabytes = available - availableMegabytes();
  const amongMany = await stepInTurn(many);
  for (const client of many) client.close();
  await server.stop();

  const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
  const rows = [
    [
      `Memory of ${MANY} live episodes`,
      `${megabytes.toFixed(0)} MB`,
      "24 GB",
      ...judged(megabytes / 24_000, "at most", 1),
    ],
    ["Their CPU when idle", percent(idle.own), "One core", ...judged(idle.own, "at most", 0.1)],
    ["The whole host's meanwhile", percent(idle.host), `With no episode: ${percent(empty.host)}`, "", "", ""],
    [
      "A step among them, by its p99",
      spread(amongMany),
      `Among ${FEW}: ${spread(amongFew)}`,
      ...judged(quantile(amongMany, 0.99) / quantile(amongFew, 0.99), "at most", 3),
    ],
  ];
  console.log(`${table(TARGET_COLUMNS, rows)}\n`);
}

/** Of one core: for the server and all below it, and for the whole host, which includes the kernel's own threads. */
async function idleShares(server: number): Promise<Record<"own" | "host", number>> {
  const [ownSince, hostSince] = [meterProcesses(server), meterCpu(server)];
  await sleep(IDLE_MS);
  const host = sum(Object.values(hostSince())) / IDLE_MS;
  return { own: sum([...ownSince().values()]) / IDLE_MS, host };
}

/** One step at a time, going round all the episodes. */
async function stepInTurn(clients: readonly BareClient[]): Promise<number[]> {
  const times: number[] = [];
  while (times.length < STEPS) for (const client of clients) times.push(await timed(() => client.step()));
  return times;
}
