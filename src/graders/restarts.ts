import { setTimeout as sleep } from "node:timers/promises";
import { SystemCallFailure } from "../sandbox/failures.ts";
import { type Look, Unmet } from "./criteria.ts";
import { type Endpoint, isAsleep, listenersOn } from "./processes.ts";
import { awaitListener } from "./services.ts";
import { until } from "./until.ts";

/** In a reload nginx keeps its old workers beside the new for 100 ms, with all of them asleep. */
const HANDOVER_MS = 150;

/**
 * Runs `test` once the services listen. A restart in the last step may still be under way, and then the old process is
 * the one that answers. So a failure counts only if the processes that were there before it are still there, at rest.
 */
export async function despiteRestarts(
  look: Look,
  services: Readonly<Record<string, Endpoint>>,
  test: () => Promise<void>,
): Promise<void> {
  await until(look, `restarting ${Object.keys(services).join(" and ")}`, async () => {
    const families = await Promise.all(Object.entries(services).map((service) => familyOf(look, ...service)));
    if (families.some((family) => family.length === 0)) return false;
    try {
      await test();
      return true;
    } catch (error) {
      if (!(error instanceof Unmet || error instanceof SystemCallFailure)) throw error;
      if (look.moment === "as-left" && families.some((family) => new Set(family).size > 2)) await sleep(HANDOVER_MS);
      for (const pid of families.flat()) if (!(await isAsleep(look, pid))) return false;
      throw error;
    }
  });
}

/** The listeners, after their children: a parent that is going down sleeps until its children have gone. */
async function familyOf(look: Look, service: string, endpoint: Endpoint): Promise<number[]> {
  await awaitListener(look, service, endpoint);
  const listeners = (await listenersOn(look, endpoint)).map(({ pid }) => pid);
  const children = (await look.processes()).filter(({ parent }) => listeners.includes(parent));
  return [...children.map(({ pid }) => pid), ...listeners];
}
