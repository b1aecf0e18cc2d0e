import { readFileSync } from "node:fs";
import { childrenOf } from "../tests/server/footprint.ts";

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

/** Like `meterCpu`, by the names of the processes that the server has now. What one has reaped counts as its "children". */
export function meterProcesses(server: number): () => Map<string, number> {
  const tree = [server];
  for (const pid of tree) tree.push(...childrenOf(pid));
  const start = tree.map(ticksOf);
  return () => {
    const used = new Map<string, number>();
    const add = (name: string, ticks: number): unknown => used.set(name, (used.get(name) ?? 0) + ticks * TICK_MS);
    for (const [at, { name, own, reaped }] of tree.map(ticksOf).entries()) {
      add(name, own - (start[at]?.own ?? 0));
      add(`children of ${name}`, reaped - (start[at]?.reaped ?? 0));
    }
    return used;
  };
}
