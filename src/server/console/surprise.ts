import { randomInt } from "node:crypto";
import type { Scenario } from "../../episode/scenario.ts";
import { invalid } from "../../protocol/errors.ts";
import { slotsOf } from "../../protocol/task-info.ts";
import { FALSE_ALARM_SUFFIX } from "../../tasks/catalogue/false-alarm.ts";
import { FALSE_ALARM_ODDS } from "./limits.ts";

/**
 * A task for somebody who is not to know it: a site of that level, or with none a single machine. Where some tasks
 * have a false alarm only those are drawn, so that no ticket rules one out.
 */
export function drawSurprise(scenarios: readonly Scenario[], slots: number, level?: number): string {
  const ids = scenarios
    .filter(({ info, refusal, desk }) => !refusal && !desk && info.level === level && slotsOf(info) <= slots)
    .map(({ info }) => info.id);
  const twinned = ids.filter((id) => ids.includes(id + FALSE_ALARM_SUFFIX));
  const pool = twinned.length > 0 ? twinned : ids;
  const id = pool.length > 0 ? pool[randomInt(pool.length)] : undefined;
  if (id === undefined) throw invalid("surprise", "this server can play no task of that kind");
  return twinned.length > 0 && randomInt(FALSE_ALARM_ODDS) === 0 ? id + FALSE_ALARM_SUFFIX : id;
}
