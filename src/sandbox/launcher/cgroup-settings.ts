import type { Resources } from "../machine.ts";
import type { Field } from "./stream/message.ts";

export type CgroupVersion = 1 | 2;

/** One for what the agent can reach, and one for the probes. */
export const CGROUP_NAMES = ["main", "probe"] as const;
export type CgroupName = (typeof CGROUP_NAMES)[number];

const PERIOD_US = 100_000;

/** Of the machine's memory. Cgroup v1 counts what waits in its sockets apart from the rest. */
const SOCKETS_SHARE = 1 / 8;

/** A machine being graded gets this many times the CPU of one being played. */
export const GRADING_PRIORITY = 16;

const required = (file: string, value: string | number): Field[] => [file, value, 1];
const ifPresent = (file: string, value: string | number): Field[] => [file, value, 0];

export function launcherSettings(version: CgroupVersion): Field[] {
  return version === 2 ? required("cgroup.subtree_control", "+memory +pids +cpu") : [];
}

export function limitSettings(version: CgroupVersion, { memoryMegabytes, processes, cpus }: Resources): Field[] {
  const bytes = memoryMegabytes * 2 ** 20;
  const quota = Math.round(cpus * PERIOD_US);
  const settings =
    version === 2
      ? [required("memory.max", bytes), ifPresent("memory.swap.max", 0), required("cpu.max", `${quota} ${PERIOD_US}`)]
      : [
          required("memory.limit_in_bytes", bytes),
          ifPresent("memory.memsw.limit_in_bytes", bytes),
          ifPresent("memory.kmem.tcp.limit_in_bytes", Math.round(bytes * SOCKETS_SHARE)),
          // Refused only when a parent's quota is lower still, which then applies.
          ifPresent("cpu.cfs_quota_us", quota),
        ];
  return [...settings.flat(), ...required("pids.max", processes)];
}

export function prioritySettings(version: CgroupVersion, priority: number): Field[] {
  return version === 2 ? required("cpu.weight", 100 * priority) : required("cpu.shares", 1024 * priority);
}
