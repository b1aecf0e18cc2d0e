import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findCgroupParents } from "../src/sandbox/backends/own-cgroups.ts";
import { sum } from "./figures.ts";

/** What the kernel has charged to each live machine. */
export function accounts(file: string): string[] {
  const children = (path: string, pattern: RegExp): string[] =>
    readdirSync(path)
      .filter((name) => pattern.test(name))
      .map((name) => join(path, name));
  const groups = findCgroupParents().parents.flatMap((parent) => children(parent, /^rootgym-/));
  const paths = groups.flatMap((group) => children(group, /-main$/)).map((cgroup) => join(cgroup, file));
  return paths.filter(existsSync).map((path) => readFileSync(path, "utf8"));
}

export const cpuMs = (): number =>
  sum(accounts("cpu.stat").map((text) => Number(/usage_usec (\d+)/.exec(text)?.[1] ?? 0))) / 1000;

/** The host's, so what it falls by includes the kernel's share. */
export const availableMegabytes = (): number =>
  Number(/MemAvailable: +(\d+)/.exec(readFileSync("/proc/meminfo", "utf8"))?.[1]) / 1024;
