// Records count microseconds since 1970. This reads the ways in which people and models write a time.
export const SECOND = 1_000_000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const isoOf = (us: number): string => new Date(Math.floor(us / 1000)).toISOString().replace(".000Z", "Z");
export const floorTo = (us: number, unit: number): number => Math.floor(us / unit) * unit;

export class UnclearTime extends Error {}

const MOST_CHARACTERS = 100;
const MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\\.?";
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const WEEKDAY = /\b(?:mon|tue|wed|thu|fri|sat|sun)(?:day|sday|nesday|rsday|urday)?\b\.?/;
const CLOCK = /(?<![\d:+])(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?: ?([ap])\.?m\b\.?)?| ?([ap])\.?m\b\.?)/;

/** In hours east of Greenwich. */
// biome-ignore format: a table
const ZONES = new Map(Object.entries({
  "": 0, z: 0, ut: 0, utc: 0, gmt: 0, wet: 0, west: 1, cet: 1, cest: 2, eet: 2, eest: 3, msk: 3, sgt: 8, hkt: 8, jst: 9,
  kst: 9, aest: 10, aedt: 11, nzst: 12, nzdt: 13, est: -5, edt: -4, mst: -7, mdt: -6, pst: -8, pdt: -7,
}));
const SHARED_ZONES = ["cst", "cdt", "ist", "bst", "ast", "gst"];

/** A time without a zone is in UTC, as all records are. Throws an UnclearTime. */
export function parseTime(given: string | number): number {
  const text = String(given).trim().toLowerCase();
  try {
    if (text.length > MOST_CHARACTERS) throw new UnclearTime("is too long for a time");
    return epochIn(text) ?? calendarIn(text);
  } catch (error) {
    if (!(error instanceof UnclearTime)) throw error;
    const quoted = JSON.stringify(String(given).slice(0, MOST_CHARACTERS));
    throw new UnclearTime(`${quoted} ${error.message}. Write it like 2025-03-04T14:05:00Z`);
  }
}

function epochIn(text: string): number | undefined {
  const digits = /^(\d+)(?:\.\d+)?$/.exec(text)?.[1]?.length;
  if (digits === undefined) return undefined;
  const unit = { 10: SECOND, 13: 1000, 16: 1, 19: 0.001 }[digits];
  if (!unit) throw new UnclearTime("is no count of seconds, or of their thousandths, since 1970");
  return Math.round(Number(text) * unit);
}

function calendarIn(given: string): number {
  const text = given.replace(/^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)?/, (_, y, m, d, h, min, s = "00") => {
    return `${y}-${m}-${d} ${h}:${min}:${s}`;
  });
  const { year, month, day, rest } = dateIn(text.replace(WEEKDAY, " "));
  const clock = CLOCK.exec(rest);
  if (!clock) throw new UnclearTime("has no time of day");
  const [whole, hours, minute = "0", second = "0", fraction = "0", half = clock[6]] = clock;
  const hour = half ? (Number(hours) % 12) + (half === "p" ? 12 : 0) : Number(hours);
  const date = new Date(Date.UTC(year, month - 1, day));
  const isClock = Number(hours) <= (half ? 12 : 23) && Number(minute) < 60 && Number(second) < 60;
  if (!isClock || date.getUTCMonth() !== month - 1 || date.getUTCFullYear() !== year)
    throw new UnclearTime("is not in the calendar");
  const wall = date.getTime() * 1000 + hour * HOUR + Number(minute) * MINUTE + Number(`${second}.${fraction}`) * SECOND;
  const zone = rest.replace(whole, " ").replace(/(?<=^|[\s,])(?:t|at|on)(?=[\s,]|$)|[,()[\]]/g, " ");
  return Math.round(inZone(wall, zone.trim()));
}

function dateIn(text: string): { year: number; month: number; day: number; rest: string } {
  const monthOf = (name = ""): number => MONTHS.indexOf(name) + 1;
  const spellings: [string, (parts: string[]) => (string | number | undefined)[]][] = [
    ["(\\d{4})[-/.](\\d\\d?)[-/.](\\d\\d?)", (parts) => parts],
    [
      `(\\d\\d?)(?:st|nd|rd|th)?[ /-](?:of )?${MONTH},?[ /-](\\d{4})`,
      ([day, name, year]) => [year, monthOf(name), day],
    ],
    [`${MONTH} (\\d\\d?)(?:st|nd|rd|th)?,? (\\d{4})`, ([name, day, year]) => [year, monthOf(name), day]],
    ["(\\d\\d?)\\.(\\d\\d?)\\.(\\d{4})", (parts) => parts.reverse()],
    ["(\\d\\d?)[/-](\\d\\d?)[/-](\\d{4})", ([one, other, year]) => [year, ...monthFirst(Number(one), Number(other))]],
  ];
  for (const [pattern, order] of spellings) {
    const found = new RegExp(`(?<![\\d:])${pattern}(?!\\d)`).exec(text);
    if (!found) continue;
    const [year = 0, month = 0, day = 0] = order(found.slice(1)).map(Number);
    return { year, month, day, rest: text.replace(found[0], " ") };
  }
  throw new UnclearTime("has no date with a year");
}

function monthFirst(one: number, other: number): number[] {
  if (one !== other && Math.max(one, other) <= 12) throw new UnclearTime("could have its day or its month first");
  return one > 12 ? [other, one] : [one, other];
}

function inZone(wall: number, zone: string): number {
  const hours = ZONES.get(zone);
  if (hours !== undefined) return wall - hours * HOUR;
  const [, sign, hour, minute = 0] =
    /^(?:utc|gmt)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?(?: +[a-z/_]+)?$/.exec(zone) ?? [];
  if (sign) return wall - Number(`${sign}1`) * (Number(hour) * HOUR + Number(minute) * MINUTE);
  if (SHARED_ZONES.includes(zone)) throw new UnclearTime(`is in ${zone.toUpperCase()}, which names several zones`);
  const offsetAt = offsetsOf(zone);
  const readings = new Set([wall - DAY, wall + DAY].map((near) => wall - offsetAt(near)));
  const [instant, second] = [...readings].filter((reading) => reading + offsetAt(reading) === wall);
  if (instant === undefined || second !== undefined) throw new UnclearTime("falls in a change of the clocks");
  return instant;
}

function offsetsOf(timeZone: string): (us: number) => number {
  try {
    if (!timeZone.includes("/")) throw new RangeError();
    const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
    return (us) => -inZone(0, format.format(us / 1000).replace(/.*GMT/, "gmt"));
  } catch {
    throw new UnclearTime(`has ${JSON.stringify(timeZone)} in it, which is no time zone`);
  }
}
