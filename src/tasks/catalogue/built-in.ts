import { FAMILIES } from "../classic/families.ts";
import type { Task } from "../incident/task.ts";
import { HELD_OUT_SITES, SITES } from "../site/levels.ts";
import { Catalogue, catalogueOf } from "./catalogue.ts";
import { falseAlarmOf } from "./false-alarm.ts";
import { joinTasks } from "./pair.ts";
import { FALSE_ALARMS, PAIRS, suitesOf } from "./suites.ts";

const families = new Catalogue(FAMILIES);

const inSuites = (task: Task, suites: string[]): Task => ({ ...task, info: { ...task.info, suites } });

export const TASKS = catalogueOf([
  ...FAMILIES.map((task) => inSuites(task, suitesOf(task.info))),
  ...PAIRS.map(([one, other]) => inSuites(joinTasks(families.get(one), families.get(other)), ["concurrent"])),
  ...FALSE_ALARMS.map((id) => inSuites(falseAlarmOf(families.get(id)), ["false-alarms"])),
  ...SITES,
  ...HELD_OUT_SITES,
  ...SITES.map((task) => inSuites(falseAlarmOf(task), ["site-false-alarms"])),
]);
