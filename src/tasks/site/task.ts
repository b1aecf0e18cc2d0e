import type { IncidentDefinition } from "../incident/incident.ts";
import { defineTask, type Task, WHOLE_MACHINE } from "../incident/task.ts";
import { Random } from "../random.ts";
import { chooseFaults } from "./choice.ts";
import { componentsWith } from "./components/all.ts";
import { drawEstate } from "./estate.ts";
import type { Fault } from "./fault.ts";
import { HELD_OUT } from "./held-out.ts";
import { incidentOf } from "./incident.ts";
import type { Level } from "./layouts.ts";
import { mostHosts } from "./layouts.ts";
import { chooseLies, LIES } from "./lies/all.ts";
import { withRestorers } from "./restorers.ts";
import type { Component } from "./site.ts";
import { Site } from "./site.ts";

export interface SiteTaskDefinition {
  readonly id: string;
  readonly version: number;
  readonly title?: string;
  readonly level: Level;
  readonly suites?: readonly string[];
  /** Besides those of every site. They may use any of them that offers a service. */
  readonly components?: readonly Component[];
  readonly faults: readonly Fault[];
  /** Each incident has software, a fault and a lie that other tasks go without. */
  readonly isHeldOut?: boolean;
}

const LEVELS = {
  1: { difficulty: "easy", max_steps: 30, title: "A small shop has one fault" },
  2: { difficulty: "medium", max_steps: 40, title: "A shop on three hosts has a fault, away from its symptom" },
  3: {
    difficulty: "hard",
    max_steps: 60,
    title: "A shop on four or five hosts has one or two faults, and one may come back",
  },
  4: {
    difficulty: "hard",
    max_steps: 80,
    title: "A shop on five or six hosts has faults that hide and restore each other, among misleading evidence",
    default_levers: { deception: "on" },
  },
  5: {
    difficulty: "hard",
    max_steps: 120,
    title: "A shop on six to eight hosts has many faults, and orders that a careless repair would lose",
    default_levers: { deception: "on" },
  },
} as const;

/** A task with few faults may have to draw several sites before one of them applies. */
const MOST_SITES = 200;
/** A fault that applies to none of so many is not one of that level. */
const SITES_SAMPLED = 40;

export function defineSiteTask({
  level,
  components = [],
  faults: given,
  isHeldOut = false,
  ...heading
}: SiteTaskDefinition): Task {
  if (!LEVELS[level]) throw new Error(`level: must be one of ${Object.keys(LEVELS).join(", ")}`);
  const all = componentsWith(components);
  for (const [what, ids] of Object.entries({ components: all, faults: given }).map(
    ([what, list]) => [what, list.map(({ id }) => id)] as const,
  )) {
    const repeated = ids.find((id, at) => ids.indexOf(id) !== at);
    if (repeated) throw new Error(`two ${what} are named ${repeated}`);
  }

  const isKept = ({ id }: { readonly id: string }): boolean => [...HELD_OUT.faults, ...HELD_OUT.lies].includes(id);
  const [faults, lies] = [
    given.filter((one) => isHeldOut || !isKept(one)),
    LIES.filter((one) => isHeldOut || !isKept(one)),
  ];

  const draw = (some: readonly Fault[], random: Random, mostSites: number) => {
    for (let attempt = 0; attempt < mostSites; attempt++) {
      const own = random.stream(`site ${attempt}`);
      random.drawn.clear();
      const site = new Site(drawEstate(level, own.stream("estate"), isHeldOut), all, own);
      const injections = chooseFaults(site, some, some.filter(isKept), own).map(({ injection }) => injection);
      if (injections.length > 0) return { site, injections, own };
    }
    return undefined;
  };
  const taskWith = (some: readonly Fault[], id: string): Task =>
    defineTask({
      ...{ ...LEVELS[level], ...heading, id, level },
      machines: { init: "systemd", count: mostHosts(level) },
      packages: all.flatMap(({ packages = [] }) => packages),
      uses: [WHOLE_MACHINE],
      nativeOnly: level > 1 ? "so many hosts cannot boot and be graded within a reply's time when emulated" : undefined,
      generate(random): IncidentDefinition {
        const drawn = draw(some, random, MOST_SITES);
        if (!drawn) throw new Error(`none of its faults applies to any of ${MOST_SITES} sites of level ${level}`);
        const { site, own } = drawn;
        const injections =
          some.length > 1 ? withRestorers(site, drawn.injections, own.stream("restorers")) : drawn.injections;
        return incidentOf(
          site,
          injections,
          chooseLies(site, injections, { lies, required: lies.filter(isKept) }, own.filler("lies")),
          own,
        );
      },
    });

  const alone = (): Map<string, Task> => {
    const usable = faults.filter(
      (fault) => isKept(fault) === isHeldOut && draw([fault], new Random(fault.id), SITES_SAMPLED),
    );
    return new Map(usable.map((fault) => [fault.id, taskWith([fault], `${heading.id}-with-${fault.id}`)]));
  };
  return { ...taskWith(faults, heading.id), faults: alone };
}
