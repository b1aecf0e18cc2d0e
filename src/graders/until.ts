import { setTimeout as sleep } from "node:timers/promises";
import { Timeout } from "../sandbox/failures.ts";
import type { Probes } from "../sandbox/machine.ts";

const PATIENCE_MS = 5000;

/** Polls until `find` gives something truthy. To stop early on evidence of failure, throw from it. */
export async function until<T>(
  { slowness }: Pick<Probes, "slowness">,
  what: string,
  find: () => Promise<T | undefined | false>,
  patienceMs = PATIENCE_MS,
): Promise<T> {
  const start = performance.now();
  for (;;) {
    // Taken before looking, so that there is always one look after the time is up.
    const waited = performance.now() - start;
    const found = await find();
    if (found) return found;
    if (waited > patienceMs * slowness) throw new Timeout(what);
    // Resting for as long as the look took leaves a busy host to whatever is being waited for.
    const lookMs = performance.now() - start - waited;
    await sleep(Math.max(2 * slowness, Math.min(Math.max(waited / 8, lookMs), 50 * slowness)));
  }
}
