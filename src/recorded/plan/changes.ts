// Which knobs are turned, and when. A harmless change and a harmful one are timed, made and followed up alike.
import type { Random } from "../../tasks/random.ts";
import type { Mishap } from "./mishaps.ts";
import type { Knob, Shape, Shop } from "./shop.ts";
import { SOURCES, TABLES } from "./sources.ts";
import { AFTERMATH, HOUR, MINUTE, mayBeConfused, type Reach, signatureOf } from "./steps.ts";

/** When changes are made: by the role that is released, and for "setting", "table" and "partner". */
export type Moments = ReadonlyMap<string, readonly number[]>;

export interface Edit {
  readonly knob: Knob;
  /** Any other sound value, unless given. */
  readonly value?: string;
  /** Of a copy: it is done to one that nothing reads. */
  readonly isSpare?: boolean;
  /** Of a bug in a feature: it is there only while no shopper chooses that. */
  readonly isDormant?: boolean;
  readonly from: number;
  /** When a follow-up gives it a sound value. */
  readonly until: number;
}

export interface Change {
  /** Of two, the second lies within the first. */
  readonly edits: readonly Edit[];
  /** None if it is harmless. */
  readonly shape?: Shape;
}

/** Most causes are in no diff, or in one that is right or wrong only by the data. */
const FAMILY_WEIGHTS: Record<Shape["family"], number> = { bug: 3, pair: 2, switch: 6, skew: 8, setting: 1 };
/** So that every fault has a healthy time before it to be compared with. */
const CALM = 75 * MINUTE;
const GAP = 2 * AFTERMATH;
const TRIES = 40;
/** How long a feature is still worked on after shoppers have left it. */
const UPKEEP = 8 * HOUR;

const channelOf = (knob: Knob): string =>
  knob.medium === "copy"
    ? TABLES.includes(knob.source.holder)
      ? "table"
      : "partner"
    : knob.medium === "code"
      ? knob.role
      : "setting";

export const reachOf = ({ symptoms, role, scope, misreading }: Shape, { names }: Shop): Reach => ({
  signatures: misreading
    ? [`misread ${misreading.fact}`]
    : symptoms.map((symptom) => signatureOf(symptom, names[role])),
  scope,
});

interface Period {
  readonly from: number;
  readonly until: number;
}

const overlap = (one: Period, other: Period): boolean => one.from < other.until + GAP && other.from < one.until + GAP;

class Calendar {
  readonly changes: Change[] = [];
  readonly #locks: (Period & { lock: string })[] = [];
  readonly #faults: (Period & Reach)[];

  constructor(
    private readonly random: Random,
    private readonly shop: Shop,
    private readonly moments: Moments,
    mishaps: readonly Mishap[],
  ) {
    this.#faults = mishaps.flatMap(({ from, until, fault }) => (fault ? { ...fault, from, until } : []));
  }

  /** Each turn at its knob's next moment. Says whether there was room. `held` are knobs that must stay as they are. */
  book(at: number, turns: readonly Omit<Edit, keyof Period>[], shape?: Shape, held: readonly Knob[] = []): boolean {
    const edits = this.#timed(at, turns);
    const [outer, inner] = [edits?.[0], edits?.at(-1)];
    if (!edits || !outer || !inner) return false;
    const locks = [...turns.map(({ knob }) => knob), ...held].map(({ lock }) => ({
      lock,
      from: outer.from,
      until: outer.until,
    }));
    if (locks.some((one) => this.#locks.some((other) => one.lock === other.lock && overlap(one, other)))) return false;
    if (shape) {
      const fault = { from: inner.from, until: inner.until, ...reachOf(shape, this.shop) };
      if (this.#faults.some((other) => overlap(fault, other) && mayBeConfused(fault, other))) return false;
      this.#faults.push(fault);
    }
    this.#locks.push(...locks);
    this.changes.push({ edits, shape });
    return true;
  }

  #timed(at: number, [turn, ...others]: readonly Omit<Edit, keyof Period>[]): Edit[] | undefined {
    if (!turn) return [];
    const next = (after: number): number =>
      this.moments.get(channelOf(turn.knob))?.find((one) => one >= after) ?? Infinity;
    const from = next(at);
    const feature = turn.knob.medium === "code" ? turn.knob.file.feature : undefined;
    const [launch, retirement] = feature?.life ?? [0, Infinity];
    const inner = this.#timed(from + 20 * MINUTE, others);
    if (!inner || from < (feature?.shipped ?? 0) || from === Infinity) return undefined;
    // What is shipped before its launch is noticed only after it.
    const met = turn.isDormant ? from : Math.max(from, launch);
    const until = next(inner[0] ? inner[0].until + GAP : met + this.random.int(30 * MINUTE, 130 * MINUTE));
    const isUnused = until < launch || (from > retirement + GAP && from < retirement + UPKEEP);
    return (turn.isDormant ? isUnused : until <= retirement) ? [{ ...turn, from, until }, ...inner] : undefined;
  }
}

export function drawChanges(
  random: Random,
  shop: Shop,
  moments: Moments,
  mishaps: readonly Mishap[],
  [opens, closes]: readonly [number, number],
): Change[] {
  const calendar = new Calendar(random, shop, moments, mishaps);
  const families = Object.entries(FAMILY_WEIGHTS).flatMap(([family, weight]) => Array<string>(weight).fill(family));
  let unused = shop.shapes;
  for (let at = opens + CALM; at < closes; at += random.int(5 * MINUTE, 50 * MINUTE)) {
    const family = random.pick(families);
    const candidates = random.shuffle(unused.filter((shape) => shape.family === family)).slice(0, TRIES);
    const booked = candidates.find((shape) => calendar.book(at, random.shuffle(shape.turns), shape));
    // A bug in the code is used once. Data can go wrong in the same way again.
    if (booked && ["bug", "pair"].includes(family)) unused = unused.filter(({ name }) => name !== booked.name);
  }
  const slots = [...moments].flatMap(([channel, times]) => times.map((at) => ({ channel, at })));
  // These come first, or the imports would leave no room for them, and most switches would be faults.
  const switches = SOURCES.flatMap((source) => shop.knobOf.get(source) ?? []).filter(({ medium }) => medium === "code");
  for (const knob of switches)
    for (const at of moments.get(knob.role) ?? []) if (random.oneIn(2)) calendar.book(at, [{ knob }]);
  for (const { channel, at } of random.shuffle(slots.filter(({ at }) => at < closes))) {
    const knobs = shop.knobs.filter((knob) => channelOf(knob) === channel);
    let wanted = random.int(1, channel in shop.names ? 3 : 2);
    for (const knob of random.shuffle(knobs))
      if (wanted > 0 && bookHarmless(calendar, random, shop, knob, at)) wanted -= 1;
  }
  return calendar.changes;
}

/** Where it can, it is half of a fault: a bug that nothing reaches, or a skew of what nothing reads. */
function bookHarmless(calendar: Calendar, random: Random, { shapes }: Shop, knob: Knob, at: number): boolean {
  const own = shapes.filter(({ turns }) => turns.some((turn) => turn.knob === knob));
  const shape = own.length > 0 ? random.pick(own) : undefined;
  const turn = shape?.turns.find((one) => one.knob === knob);
  if (knob.medium === "copy")
    return calendar.book(at, [turn && !random.oneIn(3) ? { ...turn, isSpare: true } : { knob, value: "value" }]);
  if (turn && shape?.scope && calendar.book(at, [{ ...turn, isDormant: true }])) return true;
  if (turn && shape?.family === "pair" && (knob.sound.length < 2 || random.oneIn(2)))
    return calendar.book(
      at,
      [turn],
      undefined,
      shape.turns.map((one) => one.knob),
    );
  return knob.sound.length > 1 && calendar.book(at, [{ knob }]);
}
