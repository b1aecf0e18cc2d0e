import { readdirSync, readFileSync } from "node:fs";

/** The children of a process of ours that have this name. */
export function childrenNamed(parent: number, name: string): number[] {
  return readdirSync("/proc").flatMap((entry) => {
    const status = statusOf(entry);
    return status.includes(`\nPPid:\t${parent}\n`) && status.startsWith(`Name:\t${name}`) ? [Number(entry)] : [];
  });
}

/** Those whose command line holds this text. */
export function childrenRunning(parent: number, text: string): number[] {
  return childrenNamed(parent, "").filter((pid) => fileOf(pid, "cmdline").includes(text));
}

export function isRunning(pid: number): boolean {
  return /\nState:\t[^ZX]/.test(statusOf(pid));
}

const statusOf = (pid: number | string): string => fileOf(pid, "status");

function fileOf(pid: number | string, name: string): string {
  try {
    return /^\d+$/.test(String(pid)) ? readFileSync(`/proc/${pid}/${name}`, "utf8") : "";
  } catch {
    return "";
  }
}
