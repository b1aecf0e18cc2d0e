import { readdirSync, readFileSync } from "node:fs";
import { descendantsOf } from "../tests/server/footprint.ts";
import { sum } from "./figures.ts";

const TICK_MS = 10;

/** Milliseconds of CPU. */
export interface CpuUse {
  /** The server's Node process. */
  readonly server: number;
  /** All else on the host but the benchmark itself: the launcher, the machines, and the kernel's work for them. */
  readonly machines: number;
}

/** The function returned says what has been used since. It needs an otherwise idle host. */
export function meterCpu(server: number): () => CpuUse {
  const read = (): CpuUse => {
    const [own, benchmark] = [ticksOf(server), ticksOf("self")];
    return {
      server: own.own * TICK_MS,
      machines: (busyTicks() - own.own - benchmark.own - benchmark.reaped) * TICK_MS,
    };
  };
  const start = read();
  return () => {
    const now = read();
    return { server: now.server - start.server, machines: now.machines - start.machines };
  };
}

function ticksOf(pid: number | "self"): { name: string; own: number; reaped: number } {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [user = 0, system = 0, childUser = 0, childSystem = 0] = fields.slice(11, 15).map(Number);
  return {
    name: stat.slice(stat.indexOf("(") + 1, stat.lastIndexOf(")")),
    own: user + system,
    reaped: childUser + childSystem,
  };
}

function busyTicks(): number {
  const fields = readFileSync("/proc/stat", "utf8").split(/\s+/, 8).slice(1).map(Number);
  const [user = 0, nice = 0, system = 0, , , interrupts = 0, softInterrupts = 0] = fields;
  return user + nice + system + interrupts + softInterrupts;
}

/**
 * Like `meterCpu`, but exact and blind to the rest of the host: by the names of the processes that the server has now.
 * What one has reaped counts as its "children".
 */
export function meterProcesses(server: number): () => Map<string, number> {
  const tree = [server, ...descendantsOf(server).map(({ pid }) => pid)];
  const start = tree.map(useOf);
  return () => {
    const used = new Map<string, number>();
    const add = (name: string, ms: number): unknown => used.set(name, (used.get(name) ?? 0) + ms);
    for (const [at, now] of tree.map(useOf).entries()) {
      const before = start[at];
      if (!now || !before) continue;
      add(now.name, now.ownMs - before.ownMs);
      add(`children of ${now.name}`, now.reapedMs - before.reapedMs);
    }
    return used;
  };
}

/** Undefined if it has ended. */
function useOf(pid: number): { name: string; ownMs: number; reapedMs: number } | undefined {
  try {
    const { name, reaped } = ticksOf(pid);
    const nanosecondsOf = (thread: string): number =>
      Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
    return { name, ownMs: sum(readdirSync(`/proc/${pid}/task`).map(nanosecondsOf)) / 1e6, reapedMs: reaped * TICK_MS };
  } catch {
    return undefined;
  }
}
