import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { BareClient } from "./bare-client.ts";
import { meterProcesses } from "./cpu.ts";
import { judged, median, spread, timed } from "./figures.ts";
import { type RunningServer, startReference } from "./servers.ts";

const CONNECTIONS = 32;
const ROUNDS = 5;
const ROUND_MS = 4000;
const WARM_UP_MS = 1000;
const LOOP_TURNS = 4000;
const LEAST_SHOWN_MS = 0.02;

interface Load {
  readonly perSecond: number;
  readonly latencies: number[];
}

/** Each client sends its next step as soon as the last returns. */
async function stepFor(ms: number, clients: readonly BareClient[]): Promise<Load> {
  const start = performance.now();
  const latencies: number[] = [];
  const drive = async (client: BareClient): Promise<void> => {
    while (performance.now() - start < ms) latencies.push(await timed(() => client.step()));
  };
  await Promise.all(clients.map(drive));
  return { perSecond: (1000 * latencies.length) / (performance.now() - start), latencies };
}

/** Rows of TARGET_COLUMNS. Ours and the peers take turns, so that a noisy moment falls on all. */
export async function benchSteps({ url, pid }: RunningServer): Promise<string[][]> {
  const reference = await startReference();
  const [ours, theirs, loops]: [Load[], Load[], number[]] = [[], [], []];
  for (let turn = 0; turn < ROUNDS; turn++) {
    ours.push(await round(url));
    theirs.push(await round(reference.url));
    loops.push(await plainLoopsPerSecond());
  }
  await reference.stop();

  const rate = (loads: Load[]): number => median(loads.map(({ perSecond }) => perSecond));
  const shown = (loads: Load[]): string =>
    `${rate(loads).toFixed(0)} a second, ${spread(loads.flatMap(({ latencies }) => latencies))}`;
  return [
    [
      `\`/bin/true\` steps, ${CONNECTIONS} WebSockets`,
      shown(ours),
      `OpenEnv with \`bash -c\`: ${shown(theirs)}`,
      ...judged(rate(ours) / rate(theirs), "at least", 2.5),
    ],
    [
      "The same",
      "",
      `Plain bash loops: ${median(loops).toFixed(0)} a second`,
      ...judged(rate(ours) / median(loops), "at least", 0.55),
    ],
    ["The CPU of one such step", await profileStep(url, pid), "", "", "", ""],
  ];
}

/** Connected afresh each time, so that our idle machines cost the peers nothing. */
async function round(url: string): Promise<Load> {
  const clients = await BareClient.playing(url, CONNECTIONS);
  await stepFor(WARM_UP_MS, clients);
  const load = await stepFor(ROUND_MS, clients);
  for (const client of clients) client.close();
  return load;
}

async function profileStep(url: string, server: number): Promise<string> {
  const clients = await BareClient.playing(url, CONNECTIONS);
  await stepFor(WARM_UP_MS, clients);
  const usedSince = meterProcesses(server);
  const steps = (await stepFor(2 * ROUND_MS, clients)).latencies.length;
  const used = [...usedSince()].filter(([, ms]) => ms / steps >= LEAST_SHOWN_MS);
  for (const client of clients) client.close();
  return used.map(([name, ms]) => `${name} ${(ms / steps).toFixed(2)} ms`).join(", ");
}

/** One loop for each core, on the host. */
async function plainLoopsPerSecond(): Promise<number> {
  const script = `for ((i = 0; i < ${LOOP_TURNS}; i++)); do /bin/true; done`;
  const loop = (): Promise<unknown> => once(spawn("/bin/bash", ["-c", script], { env: {}, stdio: "ignore" }), "exit");
  const ms = await timed(() => Promise.all(Array.from({ length: availableParallelism() }, loop)));
  return (1000 * LOOP_TURNS * availableParallelism()) / ms;
}
