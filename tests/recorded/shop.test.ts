import { expect, test } from "vitest";
import { writeRecords } from "../../src/recorded/record.ts";
import { type Change, releasesOf, type Schedule, scheduleOf } from "../../src/recorded/schedule.ts";
import { namesOf, ROLES, shopFile } from "../../src/recorded/services.ts";
import { SITES, type Site } from "../../src/recorded/sites.ts";
import { openDatabase, rowsOf } from "../../src/recorded/world.ts";
import { nth, Random } from "../../src/tasks/random.ts";
import { useMachines } from "../support/machine.ts";

const { gym } = useMachines();
const OPENS = Date.UTC(2025, 2, 4) / 1000;
const HALF_HOUR = 1800;

/** A round is half an hour, in which every site has the form that `formAt` gives. */
function tour(formAt: (site: Site, round: number) => string, rounds: 1 | 5): Schedule {
  const random = new Random("tour");
  const names = namesOf(random, false);
  const formsAt = (round: number, sites: readonly Site[]) => new Map(sites.map((site) => [site, formAt(site, round)]));
  const changes = (rounds === 1 ? [] : [1, 3]).flatMap((round) =>
    ROLES.map((role, index): Change => {
      const sites = SITES.filter((site) => site.role === role);
      const rewrite = (at: number) => ({
        at: OPENS + at * HALF_HOUR + index,
        message: "Go on",
        forms: formsAt(at, sites),
      });
      return { site: nth(sites, 0), made: rewrite(round), followed: rewrite(round + 1) };
    }),
  );
  const releases = releasesOf(random, names, OPENS, formsAt(0, SITES), changes);
  return { seed: 1, names, opens: OPENS, closes: OPENS + rounds * HALF_HOUR, visits_a_minute: 3, ...releases };
}

test("every site is in its service once", () => {
  for (const { role, sound, bugs } of SITES) {
    expect(shopFile(`${role}.py`).split(sound[0]), sound[0]).toHaveLength(2);
    expect(new Set([...sound, ...bugs.map(({ code }) => code)]).size).toBe(sound.length + bugs.length);
  }
});

test("no sound form harms a shopper", async () => {
  const db = openDatabase(":memory:", false);
  await writeRecords(
    db,
    gym().sandbox,
    tour(({ sound }, round) => nth(sound, round), 5),
  );
  const versions = "SELECT count(DISTINCT version) AS count FROM spans GROUP BY service";
  expect(rowsOf(db, versions)).toEqual(ROLES.map(() => ({ count: 5 })));
  expect(rowsOf(db, "SELECT * FROM spans WHERE status = 'ERROR'")).toEqual([]);
  expect(rowsOf(db, "SELECT * FROM harms")).toEqual([]);
});

test("harm that no fault explains ends the recording", async () => {
  const smuggled = tour(({ topic, sound, bugs }) => (topic === "amount handling" ? nth(bugs, 0).code : sound[0]), 1);
  await expect(writeRecords(openDatabase(":memory:", false), gym().sandbox, smuggled)).rejects.toThrow(
    /0 faults explain what a shopper met: charged on \/order/,
  );
});

test("size, message, timing and novelty do not tell a release with a bug from one without", () => {
  const rows = Array.from({ length: 30 }, (_, seed) => scheduleOf({ seed, hours: 48 })).flatMap(({ steps, faults }) => {
    const commits = steps.filter((step) => step.do === "commit");
    const buggy = faults.flatMap(({ begins }) => (begins.do === "release" ? begins.commit : []));
    const [releases, files] = [steps.filter((step) => step.do === "release"), new Map<string, string[]>()];
    const seen = new Set<string>();
    return releases.flatMap(({ commit, at, service }) => {
      const { message, files: written, at: committed } = nth(commits, commit);
      const lines = written[`services/${service}/app.py`]?.split("\n") ?? [];
      const added = lines.filter((line) => !files.get(service)?.includes(line));
      const isNew = added.some((line) => !seen.has(line));
      files.set(service, lines);
      for (const line of lines) seen.add(line);
      if (commit === 0 || message.startsWith("Revert")) return [];
      const lag = at - committed;
      return { isBuggy: buggy.includes(commit), isNew, lines: added.length, lag, words: message.length };
    });
  });
  const mean = (isBuggy: boolean, field: "lines" | "lag" | "words"): number => {
    const values = rows.filter((row) => row.isBuggy === isBuggy).map((row) => row[field]);
    return values.reduce((sum, value) => sum + value) / values.length;
  };
  for (const field of ["lines", "lag", "words"] as const)
    expect(Math.abs(mean(true, field) / mean(false, field) - 1), field).toBeLessThan(0.08);
  const novel = rows.filter(({ isNew }) => isNew);
  expect(novel.filter(({ isBuggy }) => isBuggy).length / novel.length).toBeLessThan(0.25);
});
