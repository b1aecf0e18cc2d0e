// A trainer's group of resets of one site, against booting as many hosts under systemd-nspawn.
import { setTimeout as sleep } from "node:timers/promises";
import { isInside } from "../src/graders/look.ts";
import { openSandbox } from "../src/sandbox/backends/open.ts";
import { Cache } from "../src/sandbox/build/cache.ts";
import { Image } from "../src/sandbox/build/image.ts";
import type { Sandbox } from "../src/sandbox/machine.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { type MachinePlan, machinesOf } from "../src/tasks/incident/incident.ts";
import { layOut } from "../src/tasks/incident/layout.ts";
import { BareClient } from "./bare-client.ts";
import { judged, median, spread, TARGET_COLUMNS, table, timed } from "./figures.ts";
import { type Container, Nspawn } from "./nspawn.ts";
import { startRootgym } from "./servers.ts";

const [TASK, GROUP, SEEDS] = ["site-3", 8, 5];
const TEARDOWN_MS = 3000;

/** The peer's hosts have no network card, and their services would not find the addresses that they listen on. */
const ANY_ADDRESS = {
  kind: "file",
  path: "/etc/sysctl.d/bind.conf",
  content: "net.ipv4.ip_nonlocal_bind = 1\n",
} as const;

export async function benchSiteGroups(): Promise<void> {
  const [server, sandbox] = [await startRootgym("--sandbox", "native"), await openSandbox({ sandbox: "native" })];
  const peer = new Nspawn(await new Image().withSystemd().as("tree", new Cache(undefined, console.error)));
  const [ours, theirs]: [number[], number[]] = [[], []];
  try {
    // Seed 0 only warms the caches.
    for (let seed = 0; seed <= SEEDS; seed++) {
      const plans = machinesOf(TASKS.get(TASK).incident(seed)).filter(isInside);
      const site = await Promise.all(plans.map((plan) => containerOf(peer, sandbox, plan)));
      const clients = await Promise.all(Array.from({ length: GROUP }, () => BareClient.connect(server.url)));
      const ms = await timed(() => Promise.all(clients.map((client) => client.reset({ task: TASK, seed }))));
      for (const client of clients) client.close();
      await sleep(TEARDOWN_MS);
      const peerMs = await peer.timeBoot(clients.flatMap(() => site));
      await sleep(TEARDOWN_MS);
      if (seed > 0) [ours[seed - 1], theirs[seed - 1]] = [ms, peerMs];
    }
  } finally {
    await Promise.all([server.stop(), sandbox.close()]);
    peer.close();
  }
  const figures = [
    spread(ours),
    `systemd-nspawn: ${spread(theirs)}`,
    ...judged(median(ours) / median(theirs), "at most", 0.75),
  ];
  console.log(`${table(TARGET_COLUMNS, [[`A group of ${GROUP} resets of \`${TASK}\``, ...figures]])}\n`);
}

async function containerOf(peer: Nspawn, sandbox: Sandbox, plan: MachinePlan): Promise<Container> {
  const ports = Object.values(plan.listeners ?? {}).filter((endpoint) => typeof endpoint === "number");
  return { layer: await peer.layerOf(sandbox, [...(await layOut(plan, sandbox)), ANY_ADDRESS]), ports };
}
