// From a seed to what will be done to the shop, and when.
import { nth, Random } from "../../tasks/random.ts";
import { languagesOf, namesOf, ROLES } from "../services.ts";
import { drawChanges, type Moments } from "./changes.ts";
import { FIELDS, type Field, featureName, KINDS } from "./features.ts";
import { historyOf } from "./history.ts";
import { drawMishaps, type Mishap } from "./mishaps.ts";
import { type Feature, type Shop, shopOf } from "./shop.ts";
import { DAY, HOUR, MINUTE, type PlannedFault, type Step } from "./steps.ts";

export interface WorldSpec {
  readonly seed: number;
  readonly hours: number;
}

export interface Schedule {
  readonly seed: number;
  readonly shop: Shop;
  readonly opens: number;
  readonly closes: number;
  readonly visits_a_minute: number;
  readonly steps: readonly Step[];
  readonly faults: readonly PlannedFault[];
}

const FIRST_DAY = Date.UTC(2025, 0, 6) / 1000;
const SPLITS = ["train", "train", "train", "train", "validation", "test"] as const;
/** Shoppers choose among so many of the latest features of each field. */
const ADVERTISED = 4;
const FIRST_FEATURES = 2;
/** How long a feature may be live before shoppers hear of it. */
const MOST_DARK = 10 * HOUR;

export const isRenamed = (seed: number): boolean => seed % 2 === 1;
export const splitOf = (seed: number) => nth(SPLITS, seed % SPLITS.length);

export function scheduleOf({ seed, hours }: WorldSpec): Schedule {
  const random = new Random(`world ${seed}`);
  const names = namesOf(random, isRenamed(seed));
  const opens = FIRST_DAY + random.int(0, 300) * DAY;
  const closes = opens + hours * HOUR;
  const mishaps = drawMishaps(random, names, opens, hours);
  const moments = drawMoments(random, opens, closes, mishaps);
  const shop = shopOf(random, names, languagesOf(random), drawFeatures(random, moments), splitOf(seed) === "test");
  const history = historyOf(random, shop, drawChanges(random, shop, moments, mishaps, [opens, closes]), opens);
  const restarts = timesBetween(random, opens, closes, 2, 30).map(
    (at): Step => ({ do: "restart", at, service: names[random.pick(ROLES)] }),
  );
  const steps = [...history.steps, ...mishaps.flatMap((mishap) => mishap.steps), ...restarts].sort(
    (a, b) => a.at - b.at,
  );
  const faults = [...history.faults, ...mishaps.flatMap(({ fault }) => fault ?? [])];
  return { seed, shop, opens, closes, visits_a_minute: 4, steps, faults };
}

function timesBetween(random: Random, from: number, to: number, leastMinutes: number, mostMinutes: number): number[] {
  const times: number[] = [];
  for (
    let at = from + random.int(MINUTE, mostMinutes * MINUTE);
    at < to;
    at += random.int(leastMinutes * MINUTE, mostMinutes * MINUTE)
  )
    times.push(at);
  return times;
}

/**
 * Changes of all kinds go out together, in windows, so that the time at which harm began points to no one of them.
 * The windows go on after the shop closes, so that its last hours are like any others.
 */
function drawMoments(random: Random, opens: number, closes: number, mishaps: readonly Mishap[]): Moments {
  const every = (least: number, most: number): number[] => timesBetween(random, opens, closes + 4 * HOUR, least, most);
  // An import needs its database.
  const isCalm = (at: number): boolean =>
    !mishaps.some(({ from, until }) => at > from - 5 * MINUTE && at < until + MINUTE);
  const windows = every(25, 50);
  const everyFew = (): number[] => {
    const own: number[] = [];
    for (let at = random.int(0, 3); at < windows.length; at += random.int(2, 4)) own.push(nth(windows, at));
    return own;
  };
  return new Map([
    ...ROLES.map((role): [string, number[]] => [role, everyFew()]),
    ["setting", windows],
    ["table", windows.filter(isCalm)],
    ["partner", [...windows, ...every(60, 180)].sort((a, b) => a - b)],
  ]);
}

function drawFeatures(random: Random, moments: Moments): Feature[] {
  return (Object.keys(FIELDS) as Field[]).flatMap((field) => {
    const kinds = random.shuffle(KINDS.filter((kind) => kind.field === field));
    const releases = moments.get(FIELDS[field]) ?? [];
    const later = releases.filter(() => random.oneIn(3));
    const launches = [...Array<number>(FIRST_FEATURES).fill(0), ...later];
    return launches.map((launch, at): Feature => {
      const { template, draw } = nth(kinds, at % kinds.length);
      const life = [launch, launches[at + ADVERTISED] ?? Infinity] as const;
      const due = launch - random.int(0, MOST_DARK);
      const shipped = Math.min(launch, releases.find((one) => one >= due) ?? launch);
      return { field, template, name: featureName(random, field, at + 1), shipped, life, ...draw(random) };
    });
  });
}
