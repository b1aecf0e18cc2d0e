// A harm is laid at a fault's door by what its shape says that it can do. This holds each shape to its word.
import { expect, test } from "vitest";
import type { Change } from "../../src/recorded/plan/changes.ts";
import { rowsOf } from "../../src/recorded/world.ts";
import { OPENS, recordTour, tourShop } from "../recorded/tour.ts";
import { useMachines } from "../support/machine.ts";

const { gym } = useMachines();
// Between two there is time for a late follow-up, and for the aftermath.
const [ALONE, TURN] = [540, 1050];

// A harm of another sort than the shape has declared ends the recording.
test.each([
  ["common", 0, false],
  ["held-out", 1, true],
])(
  "each %s fault, by itself, does only the harm that it declares",
  { timeout: 1_800_000 },
  async (_, rotation, isTest) => {
    const shop = tourShop(rotation, isTest);
    const changes = shop.shapes.map((shape, at): Change => {
      const from = OPENS + at * TURN;
      return { shape, edits: shape.turns.map((turn) => ({ ...turn, from, until: from + ALONE })) };
    });
    const db = await recordTour(gym().sandbox, shop, changes, changes.length * TURN, 3.5);
    const harmless = rowsOf(db, "SELECT shape, why FROM faults WHERE id NOT IN (SELECT fault FROM harms)");
    // Thirty visits are too few to meet the rarest.
    expect(harmless.length / changes.length, JSON.stringify(harmless)).toBeLessThan(0.25);
  },
);
