import { describe, expect, test } from "vitest";
import type { Change } from "../../src/recorded/plan/changes.ts";
import { scheduleOf } from "../../src/recorded/plan/schedule.ts";
import type { Shape } from "../../src/recorded/plan/shop.ts";
import { AFTERMATH, mayBeConfused, type PlannedFault, type Step } from "../../src/recorded/plan/steps.ts";
import { LANGUAGES, ROLES } from "../../src/recorded/services.ts";
import { rowsOf } from "../../src/recorded/world.ts";
import { nth } from "../../src/tasks/random.ts";
import { useMachines } from "../support/machine.ts";
import { OPENS, recordTour, soundRounds, tourShop } from "./tour.ts";

const { gym } = useMachines();

describe("the shop", () => {
  const ROUND = 180;

  test.each([0, 1, 2])("no sound form harms a shopper, in the languages of rotation %i", async (rotation) => {
    const shop = tourShop(rotation);
    const flags = shop.shapes.flatMap(({ family, turns }) =>
      turns.filter(({ knob }) => family === "pair" && knob.medium === "setting"),
    );
    const halfOn = [...new Set(flags.map(({ knob }) => knob))].map((knob) => ({
      knob,
      value: "50",
      from: OPENS,
      until: Infinity,
    }));
    const db = await recordTour(
      gym().sandbox,
      shop,
      [...soundRounds(shop, 4, ROUND), { edits: halfOn }],
      4.5 * ROUND,
      10,
    );
    expect(rowsOf(db, "SELECT * FROM harms")).toEqual([]);
    const quotes = "SELECT DISTINCT version FROM spans WHERE service = 'pricing' AND kind = 'SERVER' AND status = 'OK'";
    expect(rowsOf(db, quotes)).toHaveLength(4);
  });

  const shop = tourShop(0);
  const shapeWith = (topic: string): Shape =>
    nth(
      shop.shapes.filter(({ turns }) => turns[0]?.knob.topic === topic),
      0,
    );
  const changeOf = (shape: Shape): Change => ({
    shape,
    edits: shape.turns.map((turn) => ({ ...turn, from: OPENS, until: Infinity })),
  });

  test("a race harms only shoppers whose requests overlapped", async () => {
    const db = await recordTour(gym().sandbox, shop, [changeOf(shapeWith("basket updates"))], 300, 12);
    const overlaps = `SELECT count(*) AS count FROM spans AS one JOIN spans AS other
      ON one.name = '/cart/add' AND other.name = one.name AND one.id < other.id AND other.start_us < one.end_us
      WHERE one.attributes ->> '$."arg.customer"' = customer AND other.attributes ->> '$."arg.customer"' = customer`;
    const harms = rowsOf<{ overlaps: number }>(db, `SELECT (${overlaps}) AS overlaps FROM harms`);
    expect(harms.length).toBeGreaterThan(0);
    expect(harms.filter(({ overlaps }) => overlaps === 0)).toEqual([]);
  });

  test("faults in data and in code that spoil the same figure each get their own harms", async () => {
    const [skew, expression] = [shapeWith("tax rates"), 'value - 100 if country == "DE" else value'];
    const turns = skew.turns.map((turn) => ({ ...turn, value: expression }));
    const shapes = [shapeWith("tax rounding"), { ...skew, turns, misreading: { fact: "rate", expression } }];
    const db = await recordTour(gym().sandbox, shop, shapes.map(changeOf), 300, 12);
    const countries = rowsOf<{ fault: number; country: string }>(
      db,
      `SELECT DISTINCT fault, attributes ->> '$."arg.country"' AS country
       FROM harms JOIN spans USING (trace_id) WHERE parent_span_id IS NULL ORDER BY 1, 2`,
    );
    // The bug drops fractions of a percent, which only the rate of CH has.
    expect(countries).toEqual([
      { fault: 0, country: "CH" },
      { fault: 1, country: "DE" },
    ]);
  });

  test("harm that no fault explains, or that two could, ends the recording", async () => {
    const rounding = changeOf(shapeWith("tax rounding"));
    const record = (...changes: Change[]) => recordTour(gym().sandbox, shop, changes, 1800, 20);
    await expect(record({ edits: rounding.edits })).rejects.toThrow(/0 faults explain what a shopper met: tax on/);
    await expect(record(rounding, changeOf(shapeWith("invoice tax")))).rejects.toThrow(/2 faults explain/);
  });
});

describe("schedules", () => {
  const schedules = [0, 1, 2, 3, 4, 5].map((seed) => scheduleOf({ seed, hours: 48 }));

  test("each world has three languages, and no service has the same in all", () => {
    for (const { shop } of schedules) expect(new Set(Object.values(shop.languages))).toEqual(new Set(LANGUAGES));
    for (const role of ROLES)
      expect(new Set(schedules.map(({ shop }) => shop.languages[role])).size, role).toBeGreaterThan(1);
  });

  test("faults that could be taken for each other are never under way together", () => {
    const endOf = ({ begins, ends }: PlannedFault) =>
      (begins.do === "flood" ? begins.until : (ends?.at ?? Infinity)) + AFTERMATH;
    const together = schedules.flatMap(({ faults }) =>
      faults.flatMap((one, at) =>
        faults
          .slice(0, at)
          .flatMap((other) => (one.begins.at <= endOf(other) && other.begins.at <= endOf(one) ? { one, other } : [])),
      ),
    );
    expect(together.length).toBeGreaterThan(100);
    expect(together.filter(({ one, other }) => mayBeConfused(one, other))).toEqual([]);
  });

  test("a fault seldom begins alone, and some wait for a campaign", () => {
    const isChange = ({ do: what }: Step) => ["release", "configure", "skew"].includes(what);
    const companies = schedules.flatMap(({ steps, faults }) =>
      faults
        .filter(({ begins }) => isChange(begins))
        .map(({ begins }) => steps.filter((step) => isChange(step) && Math.abs(step.at - begins.at) <= 120).length),
    );
    expect(companies.filter((count) => count >= 4).length / companies.length).toBeGreaterThan(0.85);
    const latent = schedules.flatMap(({ steps, faults }) =>
      faults.filter(({ begins, scope }) =>
        steps.some(
          (step) =>
            step.do === "advertise" && step.at > begins.at && `${step.field}=${step.name}`.toLowerCase() === scope,
        ),
      ),
    );
    expect(latent.length).toBeGreaterThan(3);
  });

  test("the test world's shapes are its own, and most causes are no commit", () => {
    const shapesOf = ({ faults }: (typeof schedules)[number]) =>
      faults.filter(({ kind }) => kind !== "outage" && kind !== "flood").map(({ shape }) => shape);
    const [held, others] = [shapesOf(nth(schedules, 5)), schedules.slice(0, 5).flatMap(shapesOf)];
    expect(held.length).toBeGreaterThan(30);
    expect(held.filter((shape) => others.includes(shape))).toEqual([]);
    const faults = schedules.flatMap((schedule) => schedule.faults);
    expect(faults.filter(({ kind }) => kind === "release").length / faults.length).toBeLessThan(0.5);
  });

  test("size, message, timing and place in its release do not tell a commit with a fault from one without", () => {
    const rows = schedules.flatMap(({ steps, faults }) => {
      const [files, releases] = [new Map<string, string[]>(), steps.filter((step) => step.do === "release")];
      return steps.flatMap((step) => {
        if (step.do !== "commit") return [];
        const paths = Object.keys(step.files);
        const lines = Object.entries(step.files).flatMap(([path, text]) =>
          text.split("\n").filter((line) => !files.get(path)?.includes(line)),
        ).length;
        for (const [path, text] of Object.entries(step.files)) files.set(path, text.split("\n"));
        const release = releases.find(
          ({ at, service }) => at > step.at && paths[0]?.startsWith(`services/${service}/`),
        );
        if (!release || step.message.startsWith("Add")) return [];
        const isFaulty = faults.some(({ id }) => id === step.id);
        return {
          isFaulty,
          lines,
          lag: release.at - step.at,
          words: step.message.length,
          last: Number(release.commit === step.id),
        };
      });
    });
    const faulty = rows.filter(({ isFaulty }) => isFaulty);
    for (const field of ["lines", "lag", "words", "last"] as const) {
      // The chance that a commit with a fault has the greater value.
      const wins = faulty.flatMap((one) => rows.map((other) => (Math.sign(one[field] - other[field]) + 1) / 2));
      expect(Math.abs(wins.reduce((sum, win) => sum + win) / wins.length - 0.5), field).toBeLessThan(0.12);
    }
  });
});
