import { readdirSync, readFileSync } from "node:fs";

/** The children of a process of ours that have this name. */
export function childrenNamed(parent: number, name: string): number[] {
  return readdirSync("/proc").flatMap((entry) => {
    const status = statusOf(entry);
    return status.includes(`\nPPid:\t${parent}\n`) && status.startsWith(`Name:\t${name}`) ? [Number(entry)] : [];
  });
}

export function isRunning(pid: number): boolean {
  return /\nState:\t[^ZX]/.test(statusOf(pid));
}

function statusOf(pid: number | string): string {
  try {
    return /^\d+$/.test(String(pid)) ? readFileSync(`/proc/${pid}/status`, "utf8") : "";
  } catch {
    return "";
  }
}
