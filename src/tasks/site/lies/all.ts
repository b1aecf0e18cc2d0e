// Which lies an incident has when deception is on.
import { all } from "../../../graders/diagnosis/key.ts";
import type { Misdirection } from "../../incident/incident.ts";
import { nth, type Random } from "../../random.ts";
import type { Injection } from "../fault.ts";
import type { Level } from "../layouts.ts";
import type { Site } from "../site.ts";
import { COPY_LIES } from "./copies.ts";
import { HISTORY_LIES } from "./history.ts";
import type { SiteLie } from "./lie.ts";
import { MONITOR_LIES } from "./monitors.ts";
import { PEOPLE_LIES } from "./people.ts";
import { TOOL_LIES } from "./tools.ts";

/** In the order in which a solution exposes them. */
export const LIES: readonly SiteLie[] = [...TOOL_LIES, ...COPY_LIES, ...MONITOR_LIES, ...HISTORY_LIES, ...PEOPLE_LIES];

const COUNTS: Record<Level, number> = { 1: 1, 2: 1, 3: 2, 4: 4, 5: 5 };

/**
 * Those that hide the most come first, and then those that bear on one, the last found first. One in two incidents has one
 * that is drawn with no regard to them.
 */
export function chooseLies(
  site: Site,
  faults: readonly Injection[],
  pool: { readonly lies: readonly SiteLie[]; readonly required: readonly SiteLie[] },
  random: Random,
): Misdirection[] {
  const left = random.shuffle(pool.lies);
  const told = new Map<SiteLie, Misdirection>();
  const add = (isWanted: (lie: SiteLie) => boolean): void => {
    const groups = [...told.keys()].flatMap(({ group }) => group ?? []);
    for (const lie of left.filter((one) => !told.has(one) && !groups.includes(one.group ?? "") && isWanted(one))) {
      const parts = told.size < COUNTS[site.estate.level] && lie.tell(site, faults, random.filler(lie.id));
      if (parts) return void told.set(lie, { id: lie.id, ...parts });
    }
  };
  add((lie) => pool.required.includes(lie));
  const places = faults.flatMap(({ cause, involved = [] }) => [nth(all(cause.where), 0), ...involved.slice(0, 1)]);
  const hiddenBy = ({ hides }: SiteLie): number => places.filter((path) => hides?.(site, path)).length;
  for (const lie of pool.lies.filter(hiddenBy).sort((one, other) => hiddenBy(other) - hiddenBy(one)))
    add((one) => one === lie);
  if (random.oneIn(2)) add(() => true);
  for (const { at = [] } of [...faults, ...faults].reverse())
    add(({ bearsOn }) => [at].flat().some((stage) => bearsOn.includes(stage)));
  for (const _lie of left) add(() => true);
  return LIES.flatMap((lie) => told.get(lie) ?? []);
}
