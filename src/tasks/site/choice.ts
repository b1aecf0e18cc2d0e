// Which faults an incident has.
import type { Random } from "../random.ts";
import { brokenBy } from "./criteria.ts";
import type { Fault, Injection } from "./fault.ts";
import type { Site } from "./site.ts";

/** Of the incidents of level 3 that begin with a commit, which comes back if it is mended on the hosts. */
const ALONE_ONE_IN = 3;

/** Each fault draws its own rank, so that a new one changes only the seeds on which it wins. */
function* candidates(site: Site, faults: readonly Fault[], random: Random): Generator<Injection> {
  const ranked = faults.map((fault) => ({ fault, rank: random.filler(`rank ${fault.id}`).int(0, 2 ** 40) }));
  for (const { fault } of ranked.sort((one, other) => one.rank - other.rank)) {
    const injection = fault.inject(site, random.stream(`fault ${fault.id}`));
    if (injection) yield injection;
  }
}

const placesOf = ({ commit, byHand, cause }: Injection): unknown[] => [
  ...(commit?.changes.keys() ?? []),
  ...(byHand?.files ?? []).map(({ path }) => path),
  ...[cause.where].flat(),
];

/** Not one that has yet to show, nor one of config management, through which others are mended. */
const canHaveCompany = ({ symptom, breaks }: Injection): boolean => !symptom && !breaks.includes("convergence");

const subjectsOf = (injection: Injection): unknown[] => [
  ...injection.breaks,
  ...placesOf(injection),
  [injection.cause.component].flat()[0],
];

/** In the order in which they can be found. Two never share a promise, a file or a service. Empty if none applies. */
export function chooseFaults(site: Site, faults: readonly Fault[], random: Random): Injection[] {
  const { level } = site.estate;
  const isForced = faults.length === 1;
  const eligible = faults.filter(({ isNearSymptom }) => isForced || level !== 2 || !isNearSymptom);
  let first: Injection | undefined;
  for (const next of candidates(site, eligible, random)) {
    const isAlone = isForced || level < 3 || (!first && next.commit && random.filler("count").oneIn(ALONE_ONE_IN));
    if (isAlone) return [next];
    if (!canHaveCompany(next)) continue;
    const taken = first ? subjectsOf(first) : [];
    if (first && !subjectsOf(next).some((subject) => taken.includes(subject)))
      return first.breaks.some((id) => brokenBy(site, next).has(id)) ? [next, first] : [first, next];
    first ??= next;
  }
  return first ? [first] : [];
}
