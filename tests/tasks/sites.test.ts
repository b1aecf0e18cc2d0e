// What can be said of generated sites without starting one.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { file, merge } from "../../src/tasks/files/files.ts";
import { insideOf } from "../../src/tasks/incident/incident.ts";
import { Random } from "../../src/tasks/random.ts";
import { sed } from "../../src/tasks/site/commit.ts";
import { componentsWith } from "../../src/tasks/site/components/all.ts";
import { drawEstate } from "../../src/tasks/site/estate.ts";
import { FAULT_AREAS } from "../../src/tasks/site/fault.ts";
import { FAULTS } from "../../src/tasks/site/faults/all.ts";
import { historiesOf } from "../../src/tasks/site/history.ts";
import { holdPresent, WINDOW } from "../../src/tasks/site/present.ts";
import { Site } from "../../src/tasks/site/site.ts";
import { defineSiteTask } from "../../src/tasks/site/task.ts";
import { scratchDirectory } from "../support/scratch.ts";

const NOW = Date.UTC(2026, 0, 14, 9) / 1000;
holdPresent(NOW);
const incidentsOf = (id: string, count: number) =>
  Array.from({ length: count }, (_, seed) => TASKS.get(id).incident(seed));
const hard = incidentsOf("site-3", 60);

test("every kind of fault has several, and every fault applies at some level", () => {
  for (const area of FAULT_AREAS)
    expect(FAULTS.filter((fault) => fault.area === area).length).toBeGreaterThanOrEqual(4);
  let unused = FAULTS;
  for (const level of [5, 4, 3, 2, 1] as const)
    for (const isHeldOut of [false, true]) {
      const usable = defineSiteTask({ id: "some", version: 1, level, faults: unused, isHeldOut }).faults();
      unused = unused.filter(({ id }) => !usable.has(id));
      if (unused.length === 0) return;
    }
  expect(unused.map(({ id }) => id)).toEqual([]);
});

test.each([
  ["site-1", [1, 2], [1]],
  ["site-2", [3], [1]],
  ["site-3", [4, 5], [1, 2]],
  ["site-4", [5, 6], [4]],
  ["site-5", [6, 7, 8], [7]],
])("%s has %j hosts and %j faults", (id, hosts, faults) => {
  const incidents = id === "site-3" ? hard : incidentsOf(id, 30);
  expect(new Set(incidents.map((one) => insideOf(one).length))).toEqual(new Set(hosts));
  expect(new Set(incidents.map(({ key }) => key.causes.length))).toEqual(new Set(faults));
  for (const { solutions } of incidents)
    expect(solutions[0].commands.length).toBeLessThan(TASKS.get(id).info.max_steps / 2.5);
});

test("two faults never leave drop-ins of one name, since systemd would read only one", () => {
  const [template] = FAULTS.filter(({ id }) => id === "no-restart");
  const leaving = (folder: string, at: string, name: string) => ({
    ...template,
    id: at,
    inject(site, random) {
      const injection = template.inject(site, random);
      const files = [file(`${folder}/a.service.d/${name}`, "")];
      return { ...injection, at, byHand: { hosts: site.bastion, files }, cause: { ...injection.cause, where: at } };
    },
  });
  const countWith = (name: string) => {
    const faults = [leaving("/etc/systemd/system", "logs", "x.conf"), leaving("/usr/lib/systemd/system", "dump", name)];
    return defineSiteTask({ id: "two", version: 1, level: 4, faults }).incident(0).key.causes.length;
  };
  expect([countWith("y.conf"), countWith("x.conf")]).toEqual([2, 1]);
});

test("a fault is not repaired in a file that another's commit has changed, since a revert would undo that repair", () => {
  const faults = FAULTS.filter(({ id }) => id === "wildcard-search" || id === "stale-record");
  const countsOf = (faults) => {
    const task = defineSiteTask({ id: "two", version: 1, level: 4, faults });
    return Array.from({ length: 12 }, (_, seed) => task.incident(seed).key.causes.length);
  };
  const mendedOnHosts = faults.map((fault) => ({
    ...fault,
    inject(site, random) {
      const injection = fault.inject(site, random);
      return injection?.byHand ? { ...injection, repairs: [injection.repairs[0], injection.repairs[0]] } : injection;
    },
  }));
  expect([Math.max(...countsOf(mendedOnHosts)), Math.max(...countsOf(faults))]).toEqual([2, 1]);
});

test.each([
  ["queue-refuses", 1],
  ["quiet-journal", 2],
])("orders go astray only where they are accepted: beside %s, an incident has %i causes", (other, count) => {
  const faults = FAULTS.filter(({ id }) => id === "shadow-table" || id === other);
  expect(defineSiteTask({ id: "two", version: 1, level: 4, faults }).incident(0).key.causes).toHaveLength(count);
});

test("an incident that hides a file does so in one way, so that another way of reading it tells the truth", () => {
  const counts = incidentsOf("site-5", 30).map(
    ({ misdirections }) => misdirections.filter(({ id }) => /^(approved-copies|rehearsed-rollback)$/.test(id)).length,
  );
  expect(Math.max(...counts)).toBe(1);
});

test("a new fault changes only the seeds on which it is chosen", () => {
  const [fewer, more] = [FAULTS.slice(1), FAULTS].map((faults) =>
    defineSiteTask({ id: "mine", version: 1, level: 1, faults }),
  );
  const same = Array.from({ length: 20 }, (_, seed) =>
    [fewer, more].map((task) => JSON.stringify(task.incident(seed).key)),
  );
  expect(same.filter(([one, other]) => one === other).length).toBeGreaterThanOrEqual(17);
});

test("a task whose faults apply nowhere, or share a name, is refused with the reason", () => {
  const never = { id: "never", area: "drift", inject: () => undefined };
  const define = (faults) => defineSiteTask({ id: "mine", version: 1, level: 1, faults }).incident(0);
  expect(() => define([never])).toThrow("none of its faults applies");
  expect(() => define([never, never])).toThrow("two faults are named never");
});

describe("nothing singles a fault out", () => {
  const settingsOf = (machine) =>
    merge([...machine.healthy, ...machine.poison]).filter(
      ({ path, kind }) => kind !== "absent" && /^\/(etc|usr\/local)\//.test(path),
    );

  test("its file is seldom the newest, and is among many of the window", () => {
    const ranks = hard.flatMap((incident) => {
      const recent = insideOf(incident)
        .flatMap(settingsOf)
        .filter(({ mtime }) => mtime > NOW - WINDOW)
        .sort((one, other) => other.mtime - one.mtime);
      const paths = [...new Set(recent.map(({ path }) => path))];
      expect(paths.length).toBeGreaterThanOrEqual(6);
      return paths.findIndex((path) => incident.key.causes.some(({ where }) => [where].flat().includes(path)));
    });
    expect(ranks.filter((rank) => rank === 0).length / ranks.length).toBeLessThan(0.15);
  });

  test("siblings differ where nothing is wrong too", () => {
    const pairs = hard.flatMap((incident) => {
      const apps = insideOf(incident).filter(({ healthy }) => healthy.some(({ path }) => path.endsWith("/index.php")));
      return apps.length === 2 ? [apps.map(({ healthy }) => healthy.map(({ path }) => path))] : [];
    });
    const differing = pairs.filter(
      ([one, other]) => one.length !== other.length || one.some((path) => !other.includes(path)),
    );
    expect(pairs.length).toBeGreaterThan(10);
    expect(differing.length / pairs.length).toBeGreaterThan(0.9);
  });

  test("what a boot puts in place is harmless on most sites", () => {
    const isKept = ({ path }) => /^\/var\/lib\/[\w-]+\/(etc|usr)\/(?!issue)/.test(path);
    const [harmless, guilty] = ["healthy", "poison"].map(
      (part) => hard.filter((incident) => insideOf(incident).some((machine) => machine[part].some(isKept))).length,
    );
    expect(guilty).toBeGreaterThan(5);
    expect(harmless).toBeGreaterThan(1.5 * guilty);
  });

  test("it brings no comment with it", () => {
    const commentsIn = (specs) =>
      specs.flatMap(({ content }) => (typeof content === "string" ? (content.match(/(^|\s)#[^!].*/gm) ?? []) : []));
    const machines = hard.flatMap(insideOf);
    const known = machines.map(({ healthy }) => new Set(commentsIn(healthy)));
    const added = machines.flatMap(({ poison }, at) => commentsIn(poison).filter((line) => !known[at].has(line)));
    expect(known[0].size).toBeGreaterThan(0);
    expect(added).toEqual([]);
  });

  test("its commit has a message that harmless ones have, and no other commit has it then", () => {
    const seen = Array.from({ length: 12 }, (_, seed) => {
      const random = new Random(`messages ${seed}`);
      const site = new Site(drawEstate(4, random), componentsWith([]), random);
      const harmless = site.builds.flatMap(({ past = [] }) => past.map(([message]) => message));
      const guilty = FAULTS.flatMap((fault) => fault.inject(site, random)?.commit ?? []);
      expect(guilty.map(({ message }) => message).filter((message) => !harmless.includes(message))).toEqual([]);
      const { commits } = historiesOf(site, [guilty[seed]], random)[1];
      return commits.filter(({ message }) => message === guilty[seed].message).length;
    });
    expect(seen).toEqual(Array(12).fill(1));
  });

  test("its commit is no closer to the next, or further from it, than others are", () => {
    const guilty = { message: "guilty", changes: new Map([["roles/own/etc/own.conf", { text: "" }]]) };
    const ranks = Array.from({ length: 80 }, (_, seed) => {
      const random = new Random(`history ${seed}`);
      const site = new Site(drawEstate(3, random), componentsWith([]), random);
      const commits = historiesOf(site, [guilty], random)[1].commits.filter(({ at }) => at > NOW - 2 * WINDOW);
      const gaps = commits.slice(0, -1).map(({ at, message }, index) => ({ message, gap: commits[index + 1].at - at }));
      const rank = gaps.sort((one, other) => one.gap - other.gap).findIndex(({ message }) => message === "guilty");
      expect(commits.slice(-3).map(({ message }) => message)).not.toContain("guilty");
      return rank / (gaps.length - 1);
    });
    expect(Math.abs(ranks.reduce((sum, rank) => sum + rank) / ranks.length - 0.5)).toBeLessThan(0.125);
  });

  test("git finds the repository whole, and a guilty commit lies behind three others", () => {
    const incident = TASKS.get("site-2").faults().get("wrong-tariff").incident(0);
    const root = scratchDirectory();
    for (const { path, kind, content } of merge([...incident.healthy, ...incident.poison])) {
      if (!path.startsWith("/srv/git/") || kind !== "file") continue;
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content.bytes ?? content);
    }
    const git = (...args: string[]) =>
      execFileSync("git", ["--git-dir", join(root, "srv/git/infra.git"), ...args], { encoding: "utf8" });
    expect(git("fsck", "--strict", "--unreachable")).toBe("");
    const subjects = git("log", "--format=%s").split("\n");
    expect(subjects.length).toBeGreaterThan(25);
    expect(subjects.indexOf(incident.trail.at(-1).shows)).toBeGreaterThanOrEqual(3);
  });
});

test.each([
  ["a\nb = [1].*\nc\n", "a\nb = x|y & z\nc\n"],
  ["a\nb\nc\nd\n", "a\nd\n"],
  ["a 'q'\nd\n", "a 'q'\n$b\nc\nd\n"],
])("a repair's sed turns %j into %j", (text, wanted) => {
  const path = join(scratchDirectory(), "settings");
  writeFileSync(path, text);
  expect(execFileSync("bash", ["-c", `${sed(path, text, wanted)}; cat ${path}`], { encoding: "utf8" })).toBe(wanted);
});
