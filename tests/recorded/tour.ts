// Short, busy schedules that go through chosen forms and faults, in a shop that has one feature of each kind.
import type { Change } from "../../src/recorded/plan/changes.ts";
import { featureName, KINDS } from "../../src/recorded/plan/features.ts";
import { historyOf } from "../../src/recorded/plan/history.ts";
import type { Schedule } from "../../src/recorded/plan/schedule.ts";
import { type Shop, shopOf } from "../../src/recorded/plan/shop.ts";
import { writeRecords } from "../../src/recorded/record.ts";
import { LANGUAGES, type Languages, namesOf, ROLES } from "../../src/recorded/services.ts";
import { openDatabase } from "../../src/recorded/world.ts";
import type { Sandbox } from "../../src/sandbox/machine.ts";
import { nth, Random } from "../../src/tasks/random.ts";

export const OPENS = Date.UTC(2025, 2, 4) / 1000;

/** Over the rotations 0, 1 and 2, each service has each language. */
export function tourShop(rotation: number, isTest = false): Shop {
  const random = new Random(`tour ${rotation}`);
  const languages = Object.fromEntries(ROLES.map((role, at) => [role, nth(LANGUAGES, (at + rotation) % 3)]));
  const features = KINDS.map(({ field, template, draw }, at) => ({
    ...{ field, template, name: featureName(random, field, at), shipped: 0, life: [0, Infinity] as const },
    ...draw(random),
  }));
  return shopOf(random, namesOf(random, false), languages as Languages, features, isTest);
}

export async function recordTour(
  sandbox: Sandbox,
  shop: Shop,
  changes: Change[],
  seconds: number,
  visits_a_minute: number,
) {
  const { steps, faults } = historyOf(new Random("tour"), shop, changes, OPENS);
  steps.sort((a, b) => a.at - b.at);
  const schedule: Schedule = { seed: 1, shop, opens: OPENS, closes: OPENS + seconds, visits_a_minute, steps, faults };
  const db = openDatabase(":memory:", false);
  await writeRecords(db, sandbox, schedule);
  return db;
}

/** In each round every place has its next sound form. */
export const soundRounds = ({ knobs }: Shop, rounds: number, seconds: number): Change[] =>
  Array.from({ length: rounds }, (_, round) => ({
    edits: knobs
      .filter(({ medium }) => medium === "code")
      .map((knob) => ({
        knob,
        value: nth(knob.sound, round % knob.sound.length),
        from: OPENS + round * seconds,
        until: Infinity,
      })),
  }));
