// Episodes of one family rise and fall together, so the family, and not the episode, is the unit of every interval.

export const CONFIDENCE = 0.95;
/** With fewer families than this, an interval is rough. */
export const FEW_FAMILIES = 10;

export interface Sample {
  readonly family: string;
  readonly value: number;
}

export interface Estimate {
  readonly mean: number;
  /** Null, like the interval, with only one family. */
  readonly standard_error: number | null;
  readonly interval: readonly [low: number, high: number] | null;
  readonly samples: number;
  readonly families: number;
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
export const mean = (values: readonly number[]): number => sum(values) / values.length;

export function median(values: readonly number[]): number {
  const middle = (values.length - 1) / 2;
  return mean(values.toSorted((one, other) => one - other).slice(Math.floor(middle), Math.ceil(middle) + 1));
}

export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, [Item, ...Item[]]> {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The mean of values from 0 to 1. Null if there are none. */
export function estimateShare(samples: readonly Sample[]): Estimate | null {
  return estimate(samples, 0, () => true);
}

/** The mean of paired differences, from -1 to 1. */
export function estimateDifference(samples: readonly Sample[]): Estimate | null {
  return estimate(samples, -1, (standardError) => standardError < 1e-9);
}

/**
 * A t interval on the delete-one-family jackknife. Alone, that would claim certainty when the families agree, as when
 * all score 0. But a share `unseen` of all families could lie at either end of the scale and still be missed by a draw
 * of this many, so the interval makes room for them.
 */
function estimate(
  samples: readonly Sample[],
  least: number,
  allowsUnseen: (error: number) => boolean,
): Estimate | null {
  if (samples.length === 0) return null;
  const totalOf = (some: readonly Sample[]): number => sum(some.map(({ value }) => value));
  const total = totalOf(samples);
  const centre = total / samples.length;
  const clusters = [...groupBy(samples, ({ family }) => family).values()];
  const families = clusters.length;
  const counts = { samples: samples.length, families };
  if (families === 1) return { mean: centre, standard_error: null, interval: null, ...counts };

  const shifts = clusters.map((cluster) => (total - totalOf(cluster)) / (samples.length - cluster.length) - centre);
  const error = Math.sqrt(((families - 1) / families) * sum(shifts.map((shift) => shift ** 2)));
  const reach = criticalT(families - 1) * error;
  const unseen = allowsUnseen(error) ? 1 - ((1 - CONFIDENCE) / 2) ** (1 / families) : 0;
  const low = Math.max(least, centre - Math.max(reach, unseen * (centre - least)));
  const high = Math.min(1, centre + Math.max(reach, unseen * (1 - centre)));
  return { mean: centre, standard_error: error, interval: [low, high], ...counts };
}

/** The t within which Student's distribution has the share CONFIDENCE, found by bisection on its angle. */
export function criticalT(degrees: number): number {
  let [low, high] = [0, Math.PI / 2];
  for (let halving = 0; halving < 52; halving++) {
    const angle = (low + high) / 2;
    if (centralShare(angle, degrees) < CONFIDENCE) low = angle;
    else high = angle;
  }
  return Math.sqrt(degrees) * Math.tan(low);
}

/** P(|T| < √degrees · tan angle), which for whole degrees is a finite series in the angle's cosine. */
function centralShare(angle: number, degrees: number): number {
  const parity = degrees % 2;
  let series = 0;
  for (let power = parity, term = Math.cos(angle) ** parity; power < degrees - 1; power += 2) {
    series += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  return parity === 0 ? Math.sin(angle) * series : (2 / Math.PI) * (angle + Math.sin(angle) * series);
}

/** The chance that `k` of the attempts, drawn without replacement, hold a success: 1 − C(n − c, k) / C(n, k). */
export function passAtK(attempts: number, successes: number, k: number): number {
  let allFail = 1;
  for (let drawn = 0; drawn < k; drawn++) allFail *= Math.max(0, attempts - successes - drawn) / (attempts - drawn);
  return 1 - allFail;
}
