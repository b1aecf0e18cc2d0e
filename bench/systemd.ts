import { setTimeout as sleep } from "node:timers/promises";
import { lookAt } from "../src/graders/look.ts";
import { awaitListener } from "../src/graders/services.ts";
import { openSandbox } from "../src/sandbox/backends/open.ts";
import { Cache } from "../src/sandbox/build/cache.ts";
import { Image } from "../src/sandbox/build/image.ts";
import type { Entry } from "../src/sandbox/files.ts";
import type { Machine, MachineSpec, Sandbox } from "../src/sandbox/machine.ts";
import { type FileSpec, file } from "../src/tasks/files/files.ts";
import { enablePackaged } from "../src/tasks/files/units.ts";
import { layOut } from "../src/tasks/incident/layout.ts";
import { nginxConfig, nginxSite } from "../src/tasks/services/nginx.ts";
import { sshKey } from "../src/tasks/services/ssh.ts";
import { accounts, cpuMs } from "./cgroups.ts";
import { judged, median, spread, TARGET_COLUMNS, table } from "./figures.ts";
import { Nspawn } from "./nspawn.ts";

const ROUNDS = 15;
const IDLE = { hosts: 10, seconds: 20 };
const LISTENERS = { nginx: 80, ssh: 22 };
const SERVICES = [
  nginxConfig("/etc/nginx"),
  nginxSite("site", "server { listen 80; }\n"),
  file("/etc/ssh/ssh_host_ed25519_key", sshKey(Buffer.alloc(32)).privateKey, { mode: 0o600 }),
  ...[...Object.keys(LISTENERS), "cron"].map((name) => enablePackaged(name)),
];

const entriesOf = (sandbox: Sandbox, healthy: readonly FileSpec[]): Promise<Entry[]> =>
  layOut({ hostname: "", label: "", healthy, poison: [], background: [] }, sandbox);

/** Ours are also joined by a network, which the peer's are not. */
async function boot(sandbox: Sandbox, count: number, healthy: readonly FileSpec[], listeners = {}): Promise<Machine> {
  const specOf = (at: number): MachineSpec => {
    return {
      hostname: `host${at}`,
      init: "systemd",
      links: count > 1 ? [{ network: "lan", address: `10.0.0.${at + 1}/24` }] : [],
    };
  };
  const first = await sandbox.create(specOf(0), ...Array.from({ length: count - 1 }, (_, at) => specOf(at + 1)));
  const entries = await entriesOf(sandbox, healthy);
  const start = async (machine: Machine): Promise<void> => {
    await machine.install(entries);
    await machine.startServices();
    for (const [name, port] of Object.entries<number>(listeners))
      await awaitListener(lookAt(machine, "rebooted", machine.now()), name, port);
  };
  await Promise.all(first.peers.map(start));
  return first;
}

export async function benchSystemd(): Promise<void> {
  const sandbox = await openSandbox({ sandbox: "native" });
  const peer = new Nspawn(await new Image().withSystemd().as("tree", new Cache(undefined, console.error)));
  const rows: string[][] = [];
  try {
    const container = {
      layer: await peer.layerOf(sandbox, await entriesOf(sandbox, SERVICES)),
      ports: Object.values(LISTENERS),
    };
    for (const count of [1, 5]) {
      const [ours, theirs]: [number[], number[]] = [[], []];
      // The two take turns, and the first round only warms the caches.
      for (let round = 0; round <= ROUNDS; round++) {
        const start = performance.now();
        const machine = await boot(sandbox, count, SERVICES, LISTENERS);
        const ms = performance.now() - start;
        await machine.destroy();
        const peerMs = await peer.timeBoot(Array.from({ length: count }, () => container));
        if (round > 0) [ours[round - 1], theirs[round - 1]] = [ms, peerMs];
      }
      rows.push([
        `Boot ${count} to services up`,
        spread(ours),
        `systemd-nspawn: ${spread(theirs)}`,
        ...judged(median(ours) / median(theirs), "at most", 1),
      ]);
    }
    console.log(`${table(TARGET_COLUMNS, rows)}\n`);

    await Promise.all(Array.from({ length: IDLE.hosts }, () => boot(sandbox, 1, [])));
    await sleep(2000);
    const before = cpuMs();
    await sleep(IDLE.seconds * 1000);
    const megabytes =
      median([...accounts("memory.usage_in_bytes"), ...accounts("memory.current")].map(Number)) / 2 ** 20;
    const used = ((cpuMs() - before) / IDLE.hosts).toFixed(2);
    console.log(`An idle systemd host: ${megabytes.toFixed(1)} MB, and ${used} ms of CPU in ${IDLE.seconds} s.\n`);
  } finally {
    await sandbox.close();
    peer.close();
  }
}
