import { describe, expect, test } from "vitest";
import { readAnswer } from "../../src/episode/read-answer.ts";
import { assess, RecordedAnswer, rightAnswer } from "../../src/recorded/answer.ts";
import { isoOf, parseTime } from "../../src/recorded/time.ts";
import type { Cut, KeyCause } from "../../src/recorded/world.ts";

const at = (clock: string): string => `2025-03-04T${clock}:00Z`;
const us = (clock: string): number => Date.parse(at(clock)) * 1000;
const span = (from: string, to = from): [number, number] => [us(from), us(to)];

describe("times", () => {
  test.each([
    "2025-03-04T14:05:00Z",
    "2025-03-04t14:05z",
    "2025-03-04 14:05",
    "2025-03-04 14:05:00.000000+00:00",
    "2025-03-04T15:05:00+01:00",
    "2025-03-04T09:05-05",
    "2025-03-04 19:35 +0530",
    "2025-03-04 16:05 UTC+2",
    "20250304T140500Z",
    "2025/03/04 14:05 GMT",
    "Tue, 04 Mar 2025 14:05:00 +0000",
    "Tuesday, March 4th, 2025 at 2:05 PM (UTC)",
    "4 March 2025 6:05am PST",
    "04/Mar/2025 15:05 CET",
    "14:05 UTC on 2025-03-04",
    "4.3.2025 14:05",
    "2025-03-04 15:05 Europe/Berlin",
    "2025-03-04T09:05:00-05:00[America/New_York]",
    "1741097100",
    1741097100000,
  ])("%s", (given) => expect(isoOf(parseTime(given))).toBe(at("14:05")));

  test.each([
    ["14:05", "no date"],
    ["2025-03-04", "no time of day"],
    ["03/04/2025 14:05", "day or its month first"],
    ["2025-03-04 14:05 IST", "several zones"],
    ["2025-10-26 02:30 Europe/Berlin", "change of the clocks"],
    ["2025-03-30 02:30 Europe/Berlin", "change of the clocks"],
    ["2025-02-30 14:05", "not in the calendar"],
    ["2025-03-04 13:05 pm", "not in the calendar"],
    ["2025-03-04 14:05 or 15:05", "no time zone"],
    ["2025-03-04 14:05-15:05", "no time zone"],
    ["2025-03-04 14:05 constructor", "no time zone"],
    ["2025", "no count of seconds"],
    ["9".repeat(101), "too long"],
  ])("refuses %s", (given, why) => expect(() => parseTime(given)).toThrow(why));
});

const cause = (own: Pick<KeyCause, "kind" | "component" | "start" | "end"> & Partial<KeyCause>): KeyCause => ({
  ...{ fault: 0, hash: null, why: "It broke", signal: "refused", affected: [own.component] },
  ...own,
});
const BUG = cause({
  kind: "release",
  component: "pricing",
  hash: "1a2b3c4d5e6f".padEnd(40, "0"),
  start: span("10:00", "10:08"),
  end: span("12:00"),
});
const OUTAGE = cause({ kind: "outage", component: "postgres", start: span("11:00"), end: null });
const EDGE = cause({ kind: "flood", component: "storefront", start: span("09:00"), end: span("09:20") });

const cutWith = (...causes: KeyCause[]): Cut => ({
  ...{
    ticket: "",
    cut_us: us("13:00"),
    window: span("10:00", "12:00"),
    complaints: [{}],
    detail: "vague",
    time: "range",
  },
  ...{ hides_releases: false, has_later_outage: false, causes, borderline: [EDGE] },
});

const bug = { kind: "release", component: "pricing", where: "1a2b3c4", start: at("10:00"), end: at("12:00") };
const outage = { kind: "outage", component: "PostgreSQL", start: at("11:02"), end: "ongoing" };
const other = { ...bug, where: "fffffff" };
const flood = { kind: "flood", component: "proxy", start: at("09:01") };

function scoreOf(causes: object[], cut: Cut): number | string {
  const reading = readAnswer({ causes }, RecordedAnswer);
  return reading.answer ? assess(reading.answer, cut).score : reading.problem;
}

test.each<[string, object[], number]>([
  ["the key", [bug], 1],
  [
    "other spellings",
    [{ Kind: "Bug", service: "x", commit: "commit 1A2B3C4D", start: at("10:13"), end: at("11:55") }],
    1,
  ],
  ["no times", [{ ...bug, start: null, end: null }], 0.7],
  ["a start that is 15 minutes early", [{ ...bug, start: at("09:45") }], 0.94],
  ["an end that is half an hour late", [{ ...bug, end: at("12:30") }], 0.85],
  ["another commit of the service", [other], 0.13],
  ["too little of the hash", [{ ...bug, where: "1a2b" }], 0.13],
  ["only the kind", [{ ...other, component: "cart" }], 0.03],
  ["every service in one name", [{ ...outage, component: "pricing cart postgres" }], 0],
  ["two guesses", [other, bug], 0.4],
  ["three guesses", [other, bug, { ...other, where: "eeeeeee" }], 0],
  ["a repeat with better times", [{ ...bug, start: at("08:00") }, bug], 0.25],
  ["a fault at the edge of the ticket", [bug, flood], 1],
  ["that twice", [bug, flood, flood], 0.4],
  ["that alone", [flood], 0],
])("one cause: %s", (_, causes, score) => expect(scoreOf(causes, cutWith(BUG))).toBe(score));

test.each<[string, object[], number]>([
  ["both, in any order", [outage, bug], 1],
  ["one", [outage], 0.5],
  ["one twice", [bug, bug], 0.2],
  ["an outage of that store at another time", [bug, { ...outage, start: at("07:00") }], 0.565],
  ["an outage with no time", [bug, { ...outage, start: null }], 0.565],
  ["an end for what is still going on", [bug, { ...outage, end: at("11:30") }], 0.925],
])("two causes: %s", (_, causes, score) => expect(scoreOf(causes, cutWith(BUG, OUTAGE))).toBe(score));

test.each<[object, string]>([
  [{ ...bug, where: "1a2b3c4 fffffff" }, "several commits"],
  [{ ...bug, commit: "fffffff" }, "several commits"],
  [{ ...bug, start: "10:00" }, 'causes.0.start: "10:00" has no date'],
  [{ ...bug, end: at("09:00") }, "ends before it starts"],
  [{ ...bug, kind: "permission" }, "causes.0.kind"],
  [{ kind: "outage" }, "no component"],
])("%j is sent back", (given, why) => expect(scoreOf([given], cutWith(BUG))).toContain(why));

test("a live task takes none of these kinds", () => {
  expect(readAnswer({ causes: [bug] })).toMatchObject({ problem: expect.stringContaining("causes.0.kind") });
});

test("the verdict tells the outcomes apart", () => {
  const cut = cutWith(BUG, OUTAGE);
  const outcomeOf = (given: object) => assess(readAnswer(given, RecordedAnswer).answer ?? null, cut).diagnosis.outcome;
  const answers = [{ causes: [bug] }, { causes: [other] }, { no_fault: true }, { not_enough_evidence: true }, {}];
  expect(answers.map(outcomeOf)).toEqual(["partial", "wrong_mechanism", "wrong_place", "abstained", "no_answer"]);
  expect(assess(rightAnswer(cut), cut).diagnosis).toMatchObject({ outcome: "correct", blast_radius: 1, evidence: 1 });
});

describe("causes that are no commit", () => {
  const times = { start: at("10:00"), end: at("12:00") };
  const flag = { kind: "flag", component: "pricing", where: "abcdef12", ...times };
  const PAIR = { ...BUG, also: [{ kind: "setting", component: "pricing", hash: "abcdef12" } as const] };

  test.each<[string, object[], number]>([
    ["the commit", [bug], 1],
    ["the flag", [flag], 1],
    ["both", [flag, bug], 1],
    ["one of them twice", [flag, flag], 0.4],
    ["another change of the flag", [{ ...flag, where: "abcdef13" }], 0.1],
  ])("of two changes that did harm together, %s", (_, causes, score) =>
    expect(scoreOf(causes, cutWith(PAIR))).toBe(score),
  );

  test("a commit that is a borderline fault too may not be named twice", () => {
    expect(scoreOf([bug, bug], { ...cutWith(BUG), borderline: [{ ...BUG, fault: 1 }] })).toBe(0.4);
  });

  test("releases without commits are told apart by their times, in either order", () => {
    const [early, late] = [
      { ...BUG, hash: null },
      { ...BUG, hash: null, start: span("10:50"), end: span("12:40") },
    ];
    const claims = [
      { kind: "release", component: "pricing", ...times },
      { kind: "release", component: "pricing", start: at("10:50"), end: at("12:40") },
    ];
    expect([claims, claims.toReversed()].map((causes) => scoreOf(causes, cutWith(early, late)))).toEqual([1, 1]);
    const withEdge = { ...cutWith(early), borderline: [late] };
    expect([claims, claims.toReversed()].map((causes) => scoreOf(causes, withEdge))).toEqual([1, 1]);
    expect(scoreOf([{ ...claims[0], component: "cart" }], cutWith(early))).toBe(0.03);
  });
});
