import { HostFailure } from "./failures.ts";
import type { Machine } from "./machine.ts";

/** A fixed piece of work, timed from inside a machine. */
export interface Pace {
  readonly elapsedMs: number;
  readonly cpuMs: number;
  readonly programs: number;
}

/** Starting programs is most of what tasks and graders do, and what emulation slows most. */
const YARDSTICK = 'TIMEFORMAT="%R %U %S"; /bin/true; time for ((i = 0; i < $0; i++)); do /bin/true; done';
const YARDSTICK_TIMEOUT_MS = 3000;

export async function measurePace(machine: Machine, programs: number): Promise<Pace> {
  const argv = ["bash", "-c", YARDSTICK, String(programs)];
  const { stderr } = await machine.run(argv, { timeoutMs: YARDSTICK_TIMEOUT_MS });
  const [elapsed = Number.NaN, user = 0, system = 0] = stderr.split(" ").map((seconds) => Number(seconds) * 1000);
  if (Number.isNaN(elapsed + user + system)) throw new HostFailure(`a clean machine cannot run programs: ${stderr}`);
  return { elapsedMs: elapsed, cpuMs: user + system, programs };
}

/** Waits are written with room for a program to take this long to start, so only beyond it do they stretch. */
const UNSTRETCHED_PROGRAM_MS = 5;

/** Grading has a fixed limit, which longer waits would not fit into. */
export const MOST_SLOWNESS = 4;

export function slownessAt({ cpuMs, programs }: Pace): number {
  return Math.min(MOST_SLOWNESS, Math.max(1, Math.round(cpuMs / programs / UNSTRETCHED_PROGRAM_MS)));
}

/** At bare-metal speed, waits allow some fifty times what honest work needs. A slow host has less to spare. */
const MOST_SLOWDOWN = 10;

/** Throws if the host is so much slower now than when it was opened that honest work could miss a deadline. */
export function assertNotStarved(now: Pace, usual: Pace): void {
  // A guest counts the time that it was kept waiting as its own work, so the usual cost is the safer measure.
  const neededMs = Math.min(now.cpuMs, (usual.cpuMs / usual.programs) * now.programs);
  const slowdown = now.elapsedMs / Math.max(neededMs, 1);
  if (slowdown > MOST_SLOWDOWN / slownessAt(usual))
    throw new HostFailure(`the host is starved: work takes ${slowdown.toFixed(1)} times as long as usual`);
}
