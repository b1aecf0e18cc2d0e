import { setTimeout as sleep } from "node:timers/promises";
import { Timeout } from "../sandbox/failures.ts";
import type { Probes } from "../sandbox/machine.ts";
import { serverTime } from "../sandbox/waiting.ts";

const PATIENCE_MS = 5000;

/** Polls until `find` gives something truthy. To stop early on evidence of failure, throw from it. */
export async function until<T>(
  { slowness, clock }: Pick<Probes, "slowness"> & Partial<Pick<Probes, "clock">>,
  what: string,
  find: () => Promise<T | undefined | false>,
  patienceMs = PATIENCE_MS,
): Promise<T> {
  const now = (): number => clock?.now() ?? serverTime();
  const start = now();
  for (;;) {
    // Taken before looking, so that there is always one look after the time is up.
    const [waited, lookedAt] = [now() - start, performance.now()];
    const found = await find();
    if (found) return found;
    if (waited > patienceMs * slowness) throw new Timeout(what);
    // Resting for as long as the look took leaves a busy host to whatever is being waited for.
    const lookMs = performance.now() - lookedAt;
    await sleep(Math.max(2 * slowness, Math.min(Math.max(waited / 8, lookMs), 50 * slowness)));
  }
}
