// The score of an answer to a recorded incident. docs/recorded.md gives the reasons.
import { isoOf, MINUTE } from "./time.ts";
import type { CauseName, Cut, FaultKind, KeyCause } from "./world.ts";

/** A cause as an answer names it. */
export interface Claim {
  readonly kind: FaultKind;
  readonly component: string;
  /** At least the first seven digits of a commit, or of the id of a change. */
  readonly hash?: string;
  readonly start?: number;
  /** Left out if it is still going on. */
  readonly end?: number;
}

export interface Marks {
  readonly score: number;
  /** How many of the key's causes are named exactly, and how many more have the right service. */
  readonly exact: number;
  readonly placed: number;
  readonly notes: string[];
}

/** In causes. */
const WORTH = { exact: 0.7, start: 0.15, end: 0.15, service: 0.1, kind: 0.03, extra: 0.6 };
const ON_TIME = 5 * MINUTE;
const TOO_FAR = 30 * MINUTE;
/** What has no hash is known by its time. */
const SAME_EVENT = 60 * MINUTE;

const ALIASES = new Map([["postgresql", "postgres"]]);

export function serviceIn(name: string): string {
  const bare = name.toLowerCase().replace(/\b(?:the|service|server)\b|[^a-z0-9]/g, "");
  return ALIASES.get(bare) ?? bare;
}

const distance = (at: number, [from, to]: readonly [number, number]): number => Math.max(from - at, at - to, 0);

function closeness(at: number | undefined, span: readonly [number, number]): number {
  return at === undefined ? 0 : Math.max(0, Math.min(1, (TOO_FAR - distance(at, span)) / (TOO_FAR - ON_TIME)));
}

const isMishap = ({ kind }: Claim): boolean => kind === "outage" || kind === "flood";

export const namesOf = (cause: KeyCause): CauseName[] => [cause, ...(cause.also ?? [])];

function isCalled({ kind, component, hash, start }: Claim, name: CauseName, began: KeyCause["start"]): boolean {
  if (name.hash !== null) return hash !== undefined && name.hash.startsWith(hash);
  const isThen = start !== undefined && distance(start, began) <= SAME_EVENT;
  return kind === name.kind && isThen && (kind === "flood" || serviceIn(component) === name.component);
}

const isExactly = (claim: Claim, cause: KeyCause): boolean =>
  namesOf(cause).some((name) => isCalled(claim, name, cause.start));

const timeWorth = ({ start, end }: Claim, cause: KeyCause, cutUs: number): number =>
  WORTH.start * closeness(start, cause.start) + WORTH.end * closeness(end ?? cutUs, cause.end ?? [cutUs, cutUs]);

const isAt = ({ component }: Claim, cause: KeyCause): boolean => serviceIn(component) === cause.component;

const partWorth = (claim: Claim, cause: KeyCause): number =>
  (isAt(claim, cause) ? WORTH.service : 0) + (claim.kind === cause.kind ? WORTH.kind : 0);

export const nameOf = ({ kind, component, hash, start }: KeyCause): string =>
  hash ? `The ${kind} ${hash.slice(0, 8)} of ${component}` : `The ${kind} of ${component} at ${isoOf(start[0])}`;

export function mark(claims: readonly Claim[], { causes, borderline, cut_us }: Cut): Marks {
  const left = [...claims];
  const textOf = ({ kind, component, hash, start, end }: Claim): string => String([kind, component, hash, start, end]);
  /** One commit may hold a cause and a borderline fault, and saying the same twice must still cost. */
  const isCopy = (claim: Claim): boolean =>
    !isMishap(claim) && claims.find((one) => textOf(one) === textOf(claim)) !== claim;
  /** Each claim answers for one cause at most. Of repeated ones the first counts, so that repeating buys no second try. */
  const take = (fit: (claim: Claim) => boolean): Claim | undefined => {
    const at = left.findIndex(fit);
    return at < 0 ? undefined : left.splice(at, 1)[0];
  };
  const notes: string[] = [];
  let [earned, placed] = [0, 0];

  // Two releases of a service, or two changes at a partner, may lie within an hour. A claim is then of the nearer.
  const isOf = (claim: Claim, cause: KeyCause, rivals: readonly KeyCause[]): boolean => {
    const isNearer = (other: KeyCause): boolean =>
      isExactly(claim, other) && distance(claim.start ?? 0, other.start) < distance(claim.start ?? 0, cause.start);
    return isExactly(claim, cause) && (isMishap(claim) || !rivals.some(isNearer));
  };
  /** A cause with two names may be given under both, and then the better times count. */
  const withOtherNames = (cause: KeyCause, first: Claim | undefined): Claim[] => {
    if (!first) return [];
    const used = namesOf(cause).find((name) => isCalled(first, name, cause.start));
    const others = namesOf(cause).filter((name) => name !== used);
    return [first, ...others.flatMap((name) => take((one) => isCalled(one, name, cause.start)) ?? [])];
  };

  // A claim that is nearer to a borderline fault stands for a cause only if no other does.
  const timed = [...causes, ...borderline.filter(({ hash }) => hash === null)];
  const firsts = causes.map(
    (cause) => take((one) => isOf(one, cause, timed)) ?? take((one) => isOf(one, cause, causes)),
  );
  const missed = causes.filter((cause, at) => {
    const named = withOtherNames(cause, firsts[at]);
    if (named.length === 0) return true;
    const forTimes = Math.max(...named.map((claim) => timeWorth(claim, cause, cut_us)));
    if (forTimes < WORTH.start + WORTH.end) notes.push(`${nameOf(cause)} is named, with times that are off.`);
    earned += WORTH.exact + forTimes;
    return false;
  });
  for (const cause of borderline)
    withOtherNames(
      cause,
      take((one) => isExactly(one, cause) && !isCopy(one)),
    );
  // A near miss stands in for a cause that is missed, but a repeat never does.
  const repeats = left.filter((claim) => [...causes, ...borderline].some((cause) => isExactly(claim, cause)));
  for (const repeat of repeats) take((claim) => claim === repeat);
  const pairs = missed.flatMap((cause) => left.map((claim) => ({ cause, claim, worth: partWorth(claim, cause) })));
  const answered = new Set<KeyCause>();
  for (const { cause, claim, worth } of pairs.sort((a, b) => b.worth - a.worth)) {
    if (worth === 0 || answered.has(cause) || !take((one) => one === claim)) continue;
    answered.add(cause);
    earned += worth;
    if (isAt(claim, cause)) placed += 1;
  }
  notes.push(...missed.map((cause) => `${nameOf(cause)} is not named.`));

  const extras = left.length + repeats.length;
  if (extras > 0) notes.push(`${extras} of the answer's causes ${extras === 1 ? "is" : "are"} wrong or repeated.`);
  const score = Math.round((Math.max(0, earned - extras * WORTH.extra) / causes.length) * 1e6) / 1e6;
  return { score, exact: causes.length - missed.length, placed, notes };
}
