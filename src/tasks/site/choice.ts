// Which faults an incident has.
import type { FileSpec } from "../files/files.ts";
import type { Random } from "../random.ts";
import { brokenBy } from "./criteria.ts";
import { editsOf, type Fault, type Injection, isPlainEdit } from "./fault.ts";
import type { Level } from "./layouts.ts";
import type { Site } from "./site.ts";
import { ASIDE, STAGES, type Stage } from "./stages.ts";

export interface Choice {
  readonly fault: Fault;
  readonly injection: Injection;
}

type Wish = (choice: Choice) => boolean;

const stagesOf = ({ at = [] }: Injection): Stage[] => [at].flat();

const anyFault: Wish = () => true;
const isSubtle: Wish = ({ fault }) => (fault.leastLevel ?? 1) > 3;
const isAside: Wish = ({ injection }) =>
  stagesOf(injection)
    .slice(0, 1)
    .every((stage) => ASIDE.includes(stage));
const isInTheWay: Wish = (choice) => !isAside(choice);
const isDormant: Wish = ({ injection }) => injection.noticed === "never";
const isEdit: Wish = ({ injection }) => isPlainEdit(injection) && !injection.breaks.includes("convergence");
const isOfData: Wish = ({ injection }) => stagesOf(injection).includes("records");

/** One for each fault of an incident. */
const WISHES: Record<Level, readonly Wish[]> = {
  1: [anyFault],
  2: [anyFault],
  3: [anyFault, anyFault],
  4: [isSubtle, isInTheWay, isDormant, isAside],
  5: [isOfData, isDormant, isEdit, isInTheWay, isDormant, isSubtle, isAside],
};

/** Of the incidents of level 3 that begin with a commit, which comes back if it is mended on the hosts. */
const ALONE_ONE_IN = 3;

/** Each fault draws its own rank, so that a new one changes only the seeds on which it wins. */
function finderOf(site: Site, faults: readonly Fault[], random: Random): (wish: Wish) => Choice | undefined {
  const ranked = faults
    .map((fault) => ({ fault, rank: random.filler(`rank ${fault.id}`).int(0, 2 ** 40) }))
    .sort((one, other) => one.rank - other.rank);
  const tried = new Map<Fault, Injection | undefined>();
  return (wish) => {
    for (const { fault } of ranked) {
      if (!tried.has(fault)) tried.set(fault, fault.inject(site, random.filler(`fault ${fault.id}`)));
      const injection = tried.get(fault);
      if (injection && wish({ fault, injection })) return { fault, injection };
    }
    return undefined;
  };
}

/** A drop-in hides those of its name in systemd's other folders. */
const placeOf = ({ path }: FileSpec): string => path.replace(/^.*\/(?=[^/]+\.service\.d\/)/, "");

const placesOf = (injection: Injection): unknown[] => [
  ...(injection.commit?.changes.keys() ?? []),
  ...editsOf(injection).flatMap(({ files }) => files.map(placeOf)),
  ...[injection.cause.where].flat(),
  ...stagesOf(injection),
];

/** Reverting the last commit of that file would undo the repair, and not the fault. */
const mendsFileOf = ({ repairs }: Injection, { commit }: Injection): boolean =>
  [...(commit?.changes.keys() ?? [])].some((source) =>
    repairs.some(({ commands }) => commands.some((command) => command.includes(source))),
  );

/** Not one that has yet to show, nor one of config management, through which others are mended. */
const isPlain = ({ symptom, breaks }: Injection): boolean => !symptom && !breaks.includes("convergence");

const subjectsOf = ({ breaks, cause }: Injection): unknown[] => [...breaks, [cause.component].flat()[0]];

/** Below level 4, two faults never share a promise or a service. */
function canMeet(level: Level, one: Injection, other: Injection): boolean {
  const share = (partsOf: (injection: Injection) => unknown[]): boolean =>
    partsOf(one).some((part) => partsOf(other).includes(part));
  if (share(placesOf) || mendsFileOf(one, other) || mendsFileOf(other, one)) return false;
  return (level > 3 && !!one.at && !!other.at) || (isPlain(one) && isPlain(other) && !share(subjectsOf));
}

function inOrderFound(site: Site, choices: readonly Choice[]): Choice[] {
  const rankOf = ({ injection }: Choice): number => {
    const [stage] = stagesOf(injection);
    return stage ? STAGES.indexOf(stage) : STAGES.length;
  };
  const hides = (one: Choice, other: Choice): number =>
    Number(other.injection.breaks.some((id) => brokenBy(site, one.injection).has(id)));
  return choices.toSorted((one, other) =>
    one.injection.at && other.injection.at
      ? rankOf(one) - rankOf(other)
      : hides(other, one) - hides(one, other) || rankOf(one) - rankOf(other),
  );
}

/** In the order in which they can be found. Empty if none applies, or none of `required` where that has any. */
export function chooseFaults(
  site: Site,
  faults: readonly Fault[],
  required: readonly Fault[],
  random: Random,
): Choice[] {
  const { level } = site.estate;
  const isForced = faults.length === 1;
  const suits = ({ isNearSymptom, leastLevel = 1 }: Fault): boolean =>
    leastLevel <= level && (isForced || !isNearSymptom || level === 1 || level === 3);
  const find = finderOf(site, faults.filter(suits), random);
  const [chosen, wishes] = [[] as Choice[], [...WISHES[level]]];
  const fits: Wish = ({ injection }) =>
    (level < 4 || isForced || !!injection.at || isPlain(injection)) &&
    chosen.every((one) => canMeet(level, one.injection, injection));

  if (required.length > 0) {
    const first = find((choice) => required.includes(choice.fault) && fits(choice));
    if (!first) return [];
    chosen.push(first);
    wishes.splice(
      wishes.findIndex((wish) => wish(first)),
      1,
    );
  }
  for (const wish of wishes) {
    if (level === 3 && chosen[0]?.injection.commit && random.filler("count").oneIn(ALONE_ONE_IN)) break;
    const next = find((choice) => wish(choice) && fits(choice)) ?? find(fits);
    if (next) chosen.push(next);
  }
  // Once more, and this time what it draws is noted: a solution need not find out what the others would have drawn.
  for (const { fault } of chosen) fault.inject(site, random.stream(`fault ${fault.id}`));
  return inOrderFound(site, chosen);
}
