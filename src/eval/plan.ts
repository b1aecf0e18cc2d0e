import { Lever, Levers, type Stage } from "../protocol/reset.ts";
import { siteOf } from "../protocol/site-id.ts";
import type { Row } from "../protocol/splits.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import { MOST_EPISODES, type Planned } from "./format.ts";

const MOST_NAMED = 6;
const MOST_SLUG_CHARS = 80;

export type Incident = Pick<Planned, "task" | "seed" | "levers" | "index">;

/** What is done with each incident. */
export interface Treatment {
  readonly attempts: number;
  /** Each incident is played under each of these, which win over its own. */
  readonly levers: readonly Levers[];
  readonly stages?: readonly Stage[];
  /** Leaves out a task that lacks one of the levers or stages, where otherwise it is an error. */
  readonly onlySupported: boolean;
}

/** Seed by seed, so that a run which is cut short has seen every task about as often. */
export function incidentsOf(tasks: readonly string[], firstSeed: number, seeds: number): Incident[] {
  refuseTooMany(tasks.length * seeds);
  if (!Number.isSafeInteger(firstSeed + seeds - 1)) throw new Error(`No seed is over ${Number.MAX_SAFE_INTEGER}.`);
  const round = (_: unknown, at: number) => tasks.map((task) => ({ task, seed: firstSeed + at, levers: {} }));
  return Array.from({ length: seeds }, round).flat();
}

export const incidentOfRow = (row: Row): Incident => ({
  task: row.task,
  seed: row.seed,
  levers: Levers.parse(row),
  index: row.index,
});

export function planEpisodes(
  incidents: readonly Incident[],
  { attempts, levers, stages = [], onlySupported }: Treatment,
  infoOf: (task: string) => TaskInfo,
): Planned[] {
  const asked = Lever.options.filter((lever) => levers.some((each) => each[lever] !== undefined));
  const lacking = (task: string): string[] => [
    ...asked.filter((lever) => !infoOf(task).levers.includes(lever)),
    ...stages.filter((stage) => !infoOf(task).stages.includes(stage)),
  ];
  const refusing = [...new Set(incidents.map(({ task }) => task))].filter((task) => lacking(task).length > 0);
  const kept = incidents.filter(({ task }) => !refusing.includes(task));
  if (refusing.length > 0 && (!onlySupported || kept.length === 0)) {
    const which = [...new Set(refusing.flatMap(lacking))].join(" or ");
    const advice = kept.length > 0 ? " Add --only-supported to leave such tasks out." : "";
    throw new Error(`${which} is not supported by ${some(refusing)}.${advice}`);
  }
  refuseTooMany(kept.length * levers.length * attempts);
  const round = kept.flatMap((incident) =>
    levers.map((each) => ({ ...incident, levers: { ...incident.levers, ...each } })),
  );
  return Array.from({ length: attempts }, (_, at) => round.map((incident) => ({ ...incident, attempt: at + 1 })))
    .flat()
    .map((episode, at) => ({ id: idOf(episode, at), ...episode }));
}

/** The number makes it unique. The task's name may come from a server, so only safe characters of it are kept. */
export function idOf({ task, seed }: Incident, at: number): string {
  const slug = task.replace(/[^\w.+-]/g, "_").slice(0, MOST_SLUG_CHARS);
  return `${String(at).padStart(5, "0")}-${slug}-s${seed}`;
}

/** A variant such as "a.false-alarm" is of the family of "a". Each seed of a site is another system, with other faults. */
export function familyOf({ task, seed }: Pick<Incident, "task" | "seed">): string {
  const [name = task] = task.split(".");
  return siteOf(task) ? `${name}/${seed}` : name;
}

function refuseTooMany(episodes: number): void {
  if (episodes > MOST_EPISODES) throw new Error(`A run has at most ${MOST_EPISODES} episodes. Ask for fewer.`);
}

/** The first few, and how many more there are. */
export function some(names: readonly string[], most = MOST_NAMED): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}
