import { CGROUP_NAMES } from "./cgroup-settings.ts";
import type { Keeper } from "./keeper.ts";

/** The kernel's account of a machine and its probes, since the machine was made. */
export interface Usage {
  readonly cpuMs: number;
  /** How long they wanted a core and had none. Undefined where the kernel keeps no pressure figures for cgroups. */
  readonly waitedMs: number | undefined;
}

/** The first two are cgroup v2's. */
const FILES = ["cpu.pressure", "cpu.stat", "cpuacct.usage"];

export async function readUsage(keeper: Keeper): Promise<Usage> {
  const paths = CGROUP_NAMES.flatMap((name) => FILES.flatMap((file) => [name, file]));
  const reply = await keeper.ask(["read-cgroups", ...paths]);
  let cpuMs = 0;
  let waitedMs: number | undefined;
  for (const _ of CGROUP_NAMES) {
    const waitedUs = /^full .* total=(\d+)$/m.exec(reply.text())?.[1];
    const [usedUs, usedNs] = [/^usage_usec (\d+)$/m.exec(reply.text())?.[1], reply.text()];
    cpuMs += usedUs === undefined ? Number(usedNs) / 1e6 : Number(usedUs) / 1e3;
    if (waitedUs !== undefined) waitedMs = (waitedMs ?? 0) + Number(waitedUs) / 1e3;
  }
  return { cpuMs, waitedMs };
}
