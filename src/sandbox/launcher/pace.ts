import { HostFailure, Starvation } from "../failures.ts";
import type { Machine } from "../machine.ts";

/** What it takes to start one program, timed from inside a machine. */
export interface Pace {
  readonly elapsedMs: number;
  readonly cpuMs: number;
}

/** Starting programs is most of what tasks and graders do, and what emulation slows most. */
const YARDSTICK = 'TIMEFORMAT="%R %U %S"; /bin/true; time for ((i = 0; i < $0; i++)); do /bin/true; done';
const YARDSTICK_TIMEOUT_MS = 3000;

export async function measurePace(machine: Machine, programs: number): Promise<Pace> {
  const argv = ["bash", "-c", YARDSTICK, String(programs)];
  const { stderr } = await machine.run(argv, { timeoutMs: YARDSTICK_TIMEOUT_MS });
  const [elapsed = Number.NaN, user = 0, system = 0] = stderr.split(" ").map((s) => (Number(s) * 1000) / programs);
  if (Number.isNaN(elapsed + user + system)) throw new HostFailure(`a clean machine cannot run programs: ${stderr}`);
  return { elapsedMs: elapsed, cpuMs: user + system };
}

/** Waits are written with room for a program to take this long to start, so only beyond it do they stretch. */
const UNSTRETCHED_PROGRAM_MS = 5;

/** Grading has a fixed limit, which longer waits would not fit into. */
export const MOST_SLOWNESS = 4;

export function slownessAt({ cpuMs }: Pace): number {
  return Math.min(MOST_SLOWNESS, Math.max(1, Math.round(cpuMs / UNSTRETCHED_PROGRAM_MS)));
}

/** The dearest look at a repaired machine of the catalogue uses a fifth of this. */
const ALLOWANCE = { leastMs: 1500, programs: 750 };

/** The CPU that a boot, or one look of a grader, may use before the machine counts as burning it. */
export function allowanceAt({ cpuMs }: Pace): number {
  return Math.max(ALLOWANCE.leastMs, ALLOWANCE.programs * cpuMs);
}

/**
 * Up to these, honest work still fits its waits. On bare metal a program takes about 1.5 ms. Emulated it takes 45 to
 * 80 ms on an idle host, and the dearest look needs about a third of its time.
 */
const STARVED_PROGRAM_MS = { fastest: 12, slowest: 120 };

/** The limit is absolute: compared with its own start, a host that was already overloaded then would seem fine. */
export function isStarved({ elapsedMs }: Pace, slowness: number): boolean {
  const { fastest, slowest } = STARVED_PROGRAM_MS;
  return elapsedMs > fastest + ((slowest - fastest) * (slowness - 1)) / (MOST_SLOWNESS - 1);
}

export function assertNotStarved(pace: Pace, slowness: number): void {
  if (!isStarved(pace, slowness)) return;
  throw new Starvation(`a program takes ${pace.elapsedMs.toFixed(0)} ms to start`);
}
