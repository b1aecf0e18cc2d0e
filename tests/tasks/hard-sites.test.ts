// What can be said of levels 4 and 5, of lies and of the sites' splits without starting a machine.
import { describe, expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { splitNamed } from "../../src/tasks/catalogue/split.ts";
import { SPLITS } from "../../src/tasks/catalogue/splits.ts";
import { insideOf } from "../../src/tasks/incident/incident.ts";
import { Random } from "../../src/tasks/random.ts";
import { chooseFaults } from "../../src/tasks/site/choice.ts";
import { componentsWith } from "../../src/tasks/site/components/all.ts";
import { drawEstate } from "../../src/tasks/site/estate.ts";
import { FAULTS } from "../../src/tasks/site/faults/all.ts";
import { HELD_OUT } from "../../src/tasks/site/held-out.ts";
import { LIES } from "../../src/tasks/site/lies/all.ts";
import { holdPresent } from "../../src/tasks/site/present.ts";
import { Site } from "../../src/tasks/site/site.ts";

holdPresent(Date.UTC(2026, 0, 14, 9) / 1000);
const incidentsOf = (id: string, count: number) =>
  Array.from({ length: count }, (_, seed) => TASKS.get(id).incident(seed));
const [hardest, heldOut] = [incidentsOf("site-5", 50), incidentsOf("site-5-held-out", 30)];
const liesOf = ({ misdirections }) => misdirections.map(({ id }) => id);

test("the faults of an incident share no stage, and one of them is about the orders themselves", () => {
  const sets = Array.from({ length: 40 }, (_, seed) => {
    const random = new Random(`stages ${seed}`);
    const chosen = chooseFaults(new Site(drawEstate(5, random), componentsWith([]), random), FAULTS, [], random);
    const stages = chosen.flatMap(({ injection }) => injection.at);
    expect(stages).toEqual([...new Set(stages)]);
    expect(stages).toContain("records");
    return chosen.map(({ fault }) => fault.id).join();
  });
  expect(new Set(sets).size).toBe(40);
});

test("most incidents have something that undoes a repair, and a wrong fix that overlooks it", () => {
  const restored = hardest.filter(({ wrongFixes }) => wrongFixes.some(({ name }) => name.includes("what undoes")));
  expect(restored.length).toBeGreaterThan(40);
});

describe("deception", () => {
  test.each([
    ["site-3", false],
    ["site-4", true],
    ["site-5.false-alarm", true],
  ])("unless it is asked for or refused, %s has it: %s", (id, isOn) => {
    const [usual, on, off] = [{}, { deception: "on" }, { deception: "off" }].map((levers) => {
      const incident = TASKS.get(id).incident(1, levers);
      return JSON.stringify([incident.ticket, insideOf(incident).map(({ loose }) => loose)]);
    });
    expect([usual === on, usual === off]).toEqual([isOn, !isOn]);
  });

  test("it changes no fault, check or guard", () => {
    for (let seed = 0; seed < 5; seed++) {
      const [on, off] = ["on", "off"].map((deception) => {
        const incident = TASKS.get("site-4").incident(seed, { deception });
        const files = insideOf(incident).map(({ healthy, poison }) => [healthy, poison]);
        return JSON.stringify([files, incident.key.causes, incident.checks, incident.guards]);
      });
      expect(on).toBe(off);
    }
  });

  test("every kind of lie is told", () => {
    expect(new Set([...hardest, ...heldOut].flatMap(liesOf))).toEqual(new Set(LIES.map(({ id }) => id)));
  });
});

describe("what is held out", () => {
  const hasDnsmasq = ({ healthy }) => healthy.some(({ path }) => path === "/etc/dnsmasq.conf");
  const hasKeptLie = (incident) => liesOf(incident).some((id) => HELD_OUT.lies.includes(id));

  test("is in every incident of a held-out task, and in no other", () => {
    expect([heldOut.every(hasDnsmasq), heldOut.every(hasKeptLie)]).toEqual([true, true]);
    expect([hardest.some(hasDnsmasq), hardest.some(hasKeptLie)]).toEqual([false, false]);
    const areKept = (id: string) =>
      new Set([...TASKS.get(id).faults().keys()].map((id) => HELD_OUT.faults.includes(id)));
    expect([areKept("site-2-held-out"), areKept("site-2")]).toEqual([new Set([true]), new Set([false])]);
  });

  test("is in the test split alone, whose rows say so", () => {
    const [train, validation, tests] = ["train", "validation", "test"].map((name) =>
      splitNamed(SPLITS, `site-${name}`),
    );
    expect(train.size).toBeGreaterThanOrEqual(1_000_000);
    expect([...train.tasks, ...validation.tasks].filter((id) => id.includes("held-out"))).toEqual([]);
    for (const { task, level, held_out } of tests.rows()) {
      const { info } = TASKS.get(task);
      expect([level, held_out]).toEqual([info.level, info.suites.includes("site-held-out")]);
    }
    expect(train.row(train.size - 1).seed).toBeLessThan(validation.row(0).seed);
  });
});
