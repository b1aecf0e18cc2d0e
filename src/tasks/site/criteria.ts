// Promises and faults, as checks and guards.
import { setTimeout as sleep } from "node:timers/promises";
import { type Check, type Criteria, type Guard, type Look, Unmet } from "../../graders/criteria.ts";
import { oncePerLook } from "../../graders/look.ts";
import { awaitListener, ifUp } from "../../graders/services.ts";
import { MachineFailure, SystemCallFailure } from "../../sandbox/failures.ts";
import { OUTCOME_WEIGHT } from "../incident/weights.ts";
import type { Injection } from "./fault.ts";
import type { Site, SitePromise } from "./site.ts";

/** After the last step or the boot, for services to find each other. */
const SETTLING_MS = { promise: 4000, cause: 2500 };
/** Even where the agent did nothing or the time is used up: a test has effects of its own, and so had the one before it. */
const LEAST_SETTLING_MS = 1200;
const FIRST_PAUSE_MS = 40;

/** When every service that is going to listen did, by the machine's clock. */
const listeningSince = oncePerLook(async (look: Look, site: Site): Promise<number> => {
  await Promise.all(
    site.estate.hosts.flatMap((host) =>
      Object.entries(site.listenersOn(host)).map((one) => ifUp(awaitListener(look.on(host.name), ...one))),
    ),
  );
  return look.clock.now();
});

/** Causes do not wait for each other's effects, so they share one spell of settling. */
async function settledBy(look: Look, site: Site, what: keyof typeof SETTLING_MS): Promise<number> {
  const [since, now] = [await listeningSince(look, site), look.clock.now()];
  const stretch = Math.sqrt(look.slowness);
  const least = now + LEAST_SETTLING_MS * stretch;
  if (look.disturbedAt <= 0) return least;
  return Math.max((what === "cause" ? since : now) + SETTLING_MS[what] * stretch, least);
}

/** Tries until the site has had time to settle. A promise gets a second try in any case, and a glance never does. */
async function insist(look: Look, site: Site, what: keyof typeof SETTLING_MS, test: (look: Look) => Promise<unknown>) {
  if (look.isGlance) return void (await test(look));
  const deadline = await settledBy(look, site, what);
  for (let tries = 1; ; tries++) {
    const isLast = look.clock.now() >= deadline && (tries > 1 || what === "cause");
    try {
      return void (await test(look));
    } catch (error) {
      // Grading would take a guard's failed probe for the work of a pending reboot, and look again after it.
      if (isLast && error instanceof SystemCallFailure) throw new Unmet(error.message);
      if (isLast || !(error instanceof Unmet || error instanceof MachineFailure)) throw error;
    }
    await sleep(FIRST_PAUSE_MS * tries * look.slowness);
  }
}

/** Those that are named, and all that need them. */
export function brokenBy(site: Site, { breaks }: Pick<Injection, "breaks">): Set<string> {
  const broken = new Set(breaks.map((id) => site.promise(id).id));
  for (const { id, needs = [] } of site.promises) if (needs.some((need) => broken.has(need))) broken.add(id);
  return broken;
}

export const causeId = (at: number): string => `cause-${at + 1}`;

export function criteriaOf(site: Site, injections: readonly Injection[]): Criteria {
  const turnOf = ({ isDrill, needs }: SitePromise): number => (isDrill ? 2 : 0) + (needs ? 1 : 0);
  const promises = site.promises.toSorted((one, other) => turnOf(one) - turnOf(other));
  const culpritsOf = ({ id }: SitePromise): string[] =>
    injections.flatMap((injection, at) => (brokenBy(site, injection).has(id) ? causeId(at) : []));
  const broken = promises.filter((promise) => culpritsOf(promise).length > 0);
  const criterionOf = ({ id, claim, only, isHarm, test }: SitePromise) => {
    return { id, claim, only, test: (look: Look) => (isHarm ? test(look) : insist(look, site, "promise", test)) };
  };

  const causes = injections.map(({ gone: { claim, only, isDear, test } }, at): Check => {
    const weight = (1 - OUTCOME_WEIGHT) / injections.length;
    return {
      id: causeId(at),
      claim,
      only,
      weight,
      readOnly: !isDear,
      test: (look) => insist(look, site, "cause", test),
    };
  });
  const outcomes = broken.map((promise): Check => {
    const earlier = promise.needs?.filter((need) => broken.some(({ id }) => id === need)) ?? [];
    return {
      ...criterionOf(promise),
      weight: OUTCOME_WEIGHT / broken.length,
      needs: [...culpritsOf(promise), ...earlier],
    };
  });
  const guards = promises
    .filter((promise) => !broken.includes(promise))
    .map((promise): Guard => {
      const { isHarm, isDrill, prepare } = promise;
      return { ...criterionOf(promise), isNoHarm: !isHarm, isDrill, prepare };
    });
  return { checks: [...causes, ...outcomes], guards };
}
