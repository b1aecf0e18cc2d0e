// Tasks are cuts of a world. A ticket is drawn first, and its key is whatever harmed shoppers in the way that it says.
import { nth, type Random } from "../tasks/random.ts";
import type { Release } from "./blind.ts";
import { namesOf } from "./marks.ts";
import { BLOCK } from "./prometheus.ts";
import { difficultyOf, fits, ticketOf } from "./ticket.ts";
import { DAY, floorTo, HOUR, MINUTE } from "./time.ts";
import {
  type CauseName,
  type Complaint,
  type Cut,
  type Database,
  type Fault,
  type Harm,
  type KeyCause,
  rowsOf,
} from "./world.ts";

export const LEAST_HARMS = 3;
/** So many wrong answers show a pattern, which the code can then explain. */
const LEAST_FOR_A_PATTERN = 8;
const MOST_CAUSES = 8;
const DELAYS = [15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 9 * HOUR, DAY];
const MARGIN = 30 * MINUTE;
const DRAWS = 120;

export interface History {
  readonly faults: readonly Fault[];
  readonly harms: readonly Harm[];
  readonly releases: readonly Release[];
}

/** Whether its harms lead to a fault: by a trace that shows where one began, or else by their pattern and the code. */
export const canBeTraced = (harms: readonly Harm[], hasCode: boolean): boolean =>
  harms.length >= LEAST_HARMS &&
  (harms.some(({ is_located }) => is_located !== 0) || (hasCode && harms.length >= LEAST_FOR_A_PATTERN));

export const historyOf = (db: Database): History => ({
  faults: rowsOf<Omit<Fault, "also"> & { also?: string }>(db, "SELECT * FROM faults").map((fault) => ({
    ...fault,
    also: JSON.parse(fault.also ?? "[]"),
  })),
  harms: rowsOf(db, "SELECT * FROM harms ORDER BY at_us"),
  releases: rowsOf(db, "SELECT releases.*, message FROM releases JOIN commits USING (hash) ORDER BY releases.at_us"),
});

/** What tasks are sought for in turn, since chance alone gives few of the first three. */
const WISHES: ((cut: Cut) => boolean)[] = [
  (cut) => difficultyOf(cut) === "hard" && cut.causes.length > 3,
  (cut) => difficultyOf(cut) === "hard" && cut.causes.length > 2,
  ({ has_later_outage }) => has_later_outage,
  ({ causes }) => causes.length === 1,
];

/** Up to `count`, in an order that says nothing of them. */
export function cutsOf(history: History, closesUs: number, count: number, random: Random): Cut[] {
  const harmsByFault = history.faults.map(({ id }) => history.harms.filter(({ fault }) => fault === id));
  const subjects = random.shuffle(harmsByFault.filter((harms) => harms.length >= LEAST_HARMS));
  const cuts = new Map<string, Cut>();
  const turns = subjects.map(() => 0);
  for (let turn = 0; cuts.size < count && turn < 4 * count && subjects.length > 0; turn++) {
    // Faults overlap, so without this many tasks would ask about the same few.
    const asked = [...cuts.values()].flatMap(({ causes }) => causes.map(({ fault }) => fault));
    const wear = subjects.map(([first], at) => nth(turns, at) + asked.filter((id) => id === first?.fault).length);
    const next = wear.indexOf(Math.min(...wear));
    turns[next] = nth(turns, next) + 1;
    const [harms, wish] = [nth(subjects, next), nth(WISHES, cuts.size % WISHES.length)];
    for (let draw = 0; draw < DRAWS; draw++) {
      const cut = drawCut(history, random.pick(harms), closesUs, random);
      if (!cut || (draw < DRAWS * 0.8 && !wish(cut))) continue;
      const likeness = JSON.stringify([cut.causes.map(({ fault }) => fault), cut.detail, cut.time]);
      if (cuts.has(likeness)) continue;
      cuts.set(likeness, cut);
      break;
    }
  }
  return random.shuffle([...cuts.values()]);
}

function drawCut(
  { faults, harms: allHarms }: History,
  anchor: Harm,
  closesUs: number,
  random: Random,
): Cut | undefined {
  const detail = random.pick(["specific", "area", "vague"]);
  const time = random.pick(["exact", "range", "day"]);
  const [from, until] = windowAround(anchor.at_us, time, random);
  // Tickets without code are the likeliest to be drawn again.
  const sight = random.pick(["all", "all", "no releases", "dashboards", "dashboards", "dashboards"]);
  const asked_us = (time === "range" ? until : floorTo(anchor.at_us + MINUTE, MINUTE)) + random.pick(DELAYS);
  const cut_us = sight === "dashboards" ? Math.ceil(asked_us / BLOCK) * BLOCK : asked_us;
  if (cut_us > closesUs) return undefined;
  const window: Cut["window"] = [from, Math.min(until, cut_us)];
  const harms = allHarms.filter(({ at_us }) => at_us <= cut_us);
  const inWindow = harms.filter(({ at_us }) => at_us >= from && at_us <= until);

  const complaintOf = ({ area, symptom }: Harm): Complaint =>
    ({ specific: { area, symptom }, area: { area }, vague: {} })[detail];
  const others = inWindow.filter((harm) => harm.fault !== anchor.fault && !fits(harm, [complaintOf(anchor)]));
  const witnesses = random.shuffle(
    others.length > 0 && random.int(0, 2) === 0 ? [anchor, random.pick(others)] : [anchor],
  );
  const complaints = witnesses.map(complaintOf);

  const didSo = (among: readonly Harm[], { id }: Fault): boolean =>
    among.some((harm) => harm.fault === id && fits(harm, complaints));
  const guilty = faults.filter((fault) => didSo(inWindow, fault));
  const harmsOf = ({ id }: Fault): Harm[] => harms.filter(({ fault }) => fault === id);
  const isTraceable = (fault: Fault): boolean => canBeTraced(harmsOf(fault), sight !== "dashboards");
  if (guilty.length > MOST_CAUSES || !guilty.every(isTraceable)) return undefined;
  const seen = (fault: Fault): Fault => (sight === "dashboards" ? withoutCommits(fault) : fault);
  const causeOf = (fault: Fault): KeyCause => keyCauseOf(seen(fault), harmsOf(fault), cut_us);
  const causes = guilty.map(causeOf);
  if (asksTwice(causes)) return undefined;
  const isNear = ({ start_us, end_us }: Fault): boolean =>
    start_us <= Math.min(until + MARGIN, cut_us) && (end_us ?? cut_us) >= from - MARGIN;
  // Whoever finds a real bug, or a wrong value, cannot be asked to prove that it spared the shoppers of the ticket.
  const isHardToClear = (fault: Fault): boolean =>
    !["outage", "flood"].includes(fault.kind) &&
    (!isTraceable(fault) || (detail === "area" && harmsOf(fault).some(({ symptom }) => symptom !== "error")));
  const borderline = faults.filter(
    (fault) => !guilty.includes(fault) && isNear(fault) && (didSo(harms, fault) || isHardToClear(fault)),
  );

  const asked = { cut_us, window, complaints, detail, time };
  return {
    ticket: ticketOf(asked, witnesses),
    ...asked,
    hides_releases: sight === "no releases",
    dashboards_only: sight === "dashboards",
    has_later_outage: faults.some(
      (fault) => fault.kind === "outage" && fault.start_us > until + MARGIN && harmsOf(fault).length > 0,
    ),
    causes,
    borderline: borderline.map(causeOf),
  };
}

/** As with two bugs in one commit. An answer would rightly name that once, and a key must not ask for it twice. */
export const asksTwice = (causes: readonly KeyCause[]): boolean =>
  causes.some((one, at) => causes.slice(0, at).some((other) => areOneDeed(one, other)));

function areOneDeed(one: KeyCause, other: KeyCause): boolean {
  // Without a hash, only their starts tell them apart.
  const areClose = Math.max(one.start[0] - other.start[1], other.start[0] - one.start[1]) <= 5 * MINUTE;
  const areAlike = (a: CauseName, b: CauseName): boolean =>
    a.hash === b.hash && (a.hash !== null || (areClose && a.kind === b.kind && a.component === b.component));
  return namesOf(one).some((name) => namesOf(other).some((rival) => areAlike(name, rival)));
}

/** Where no commit can be seen, a release is known by its service and its time. */
function withoutCommits(fault: Fault): Fault {
  const hidden = (name: CauseName): CauseName => (name.kind === "release" ? { ...name, hash: null } : name);
  return { ...fault, ...hidden(fault), also: fault.also.map(hidden) };
}

function windowAround(at: number, time: Cut["time"], random: Random): [number, number] {
  if (time === "day") return [floorTo(at, DAY), floorTo(at, DAY) + DAY];
  if (time === "exact") return [floorTo(at, MINUTE) - 10 * MINUTE, floorTo(at, MINUTE) + 10 * MINUTE];
  const hours = random.int(1, 3);
  const from = floorTo(at, HOUR) - random.int(0, hours - 1) * HOUR;
  return [from, from + hours * HOUR];
}

/** A fault may be dated by what was done to the shop or by what shoppers met, so any time between the two is right. */
function keyCauseOf(
  { id, kind, component, hash, also, start_us, end_us, why }: Fault,
  harms: Harm[],
  cutUs: number,
): KeyCause {
  const [first, last] = [harms[0]?.at_us ?? start_us, harms.at(-1)?.at_us ?? start_us];
  return {
    fault: id,
    kind,
    component,
    hash,
    also,
    start: [start_us, first],
    end: end_us === null || end_us > cutUs ? null : [Math.min(last, end_us), Math.max(last, end_us)],
    why,
    signal: hash?.slice(0, 7) ?? harms[0]?.signal ?? component,
    affected: [...new Set(harms.flatMap(({ failing }) => failing.split(",")))].sort(),
  };
}
