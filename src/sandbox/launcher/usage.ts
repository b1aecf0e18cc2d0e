import type { Usage } from "../clock.ts";
import { CGROUP_NAMES } from "./cgroup-settings.ts";
import type { Keeper } from "./keeper.ts";

/** The first two are cgroup v2's. */
const FILES = ["cpu.pressure", "cpu.stat", "cpuacct.usage"];

export async function readUsage(keepers: readonly Keeper[]): Promise<Usage> {
  const paths = CGROUP_NAMES.flatMap((name) => FILES.flatMap((file) => [name, file]));
  const replies = await Promise.all(keepers.map((keeper) => keeper.ask(["read-cgroups", ...paths])));
  let cpuMs = 0;
  let waitedMs: number | undefined;
  for (const reply of replies.flatMap((one) => CGROUP_NAMES.map(() => one))) {
    const waitedUs = /^full .* total=(\d+)$/m.exec(reply.text())?.[1];
    const [usedUs, usedNs] = [/^usage_usec (\d+)$/m.exec(reply.text())?.[1], reply.text()];
    cpuMs += usedUs === undefined ? Number(usedNs) / 1e6 : Number(usedUs) / 1e3;
    if (waitedUs !== undefined) waitedMs = (waitedMs ?? 0) + Number(waitedUs) / 1e3;
  }
  return { cpuMs, waitedMs };
}
