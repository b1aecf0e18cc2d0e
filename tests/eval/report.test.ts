import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readRun, type StoredRun } from "../../src/eval/folder.ts";
import { asCsv } from "../../src/eval/report/csv.ts";
import { asHtml } from "../../src/eval/report/html/page.ts";
import { reportOn } from "../../src/eval/report/report.ts";
import { asMarkdown, asText } from "../../src/eval/report/text.ts";
import { Diagnosis } from "../../src/protocol/diagnosis.ts";
import { CONTROLS, runCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { HOSTILE, runOf, type Sketch, store } from "./runs.ts";

/** Attempts at one incident. */
const tries = (task: string, scores: (number | null)[], rest: Partial<Sketch> = {}): Sketch[] =>
  scores.map((score, at) => ({ task, score, attempt: at + 1, ...rest }));
const figuresOf = (sketches: Sketch[]) => reportOn([runOf("m", sketches)]).runs[0];
const [LYING, HONEST] = [{ levers: { deception: "on" } }, { levers: { deception: "off" } }] as const;

describe("one run", () => {
  test("errors are in no mean, and a variant is of its task's family", () => {
    const sketches = [
      ...tries("a", [1, 1, null]),
      ...tries("a.false-alarm", [0], { harm: true }),
      ...tries("b", [1, 0.5], { steps: 6 }),
      ...tries("c", [null]),
    ];
    expect(figuresOf(sketches)).toMatchObject({
      graded: 5,
      errored: 2,
      score: { mean: 0.7, families: 2 },
      solve_rate: { mean: 0.6 },
      harm_rate: { mean: 0.2 },
      outcomes: { solved: 3, partial: 1, unsolved: 0, harm: 1, errored: 2 },
      steps: { mean: 3, median: 1 },
      total_tokens: 770,
      always_solved: ["a"],
      never_solved: ["a.false-alarm"],
      errors: [{ source: "model", code: "UNAVAILABLE", episodes: 2 }],
    });
  });

  test("is broken down by level, by held out and by false alarm, and each seed of a site stands alone", () => {
    const sites = [
      ["site-1", 1],
      ["site-1", 1],
      ["site-1.false-alarm", 0],
      ["site-5-held-out", 0.5],
    ];
    const { breakdown } = figuresOf(sites.map(([task, score], seed) => ({ task, score, seed })));
    expect(breakdown.map(({ group, score }) => [group, score.mean.toFixed(2), score.families])).toEqual([
      ["level 1", "0.67", 3],
      ["level 5", "0.50", 1],
      ["held out", "0.50", 1],
      ["seen in training", "0.67", 3],
      ["false alarms", "0.00", 1],
      ["real incidents", "0.83", 3],
    ]);
    expect(figuresOf(tries("a", [1, 0])).breakdown).toEqual([]);
  });

  test("with nothing graded there is no score, in any format", () => {
    const stored = [runOf("m", tries("a", [null]))];
    const report = reportOn(stored);
    expect(report.runs[0]).toMatchObject({ score: null, solve_rate: null, pass_at_k: [] });
    for (const text of [asText(report), asMarkdown(report), asHtml(report, stored, 0)]) {
      expect(text).toContain("no episode was graded, so there is no score");
      expect(text).not.toMatch(/NaN|undefined|0\.00\b(?!%)/);
    }
  });

  test("pass@k leaves out an incident with fewer than k graded attempts", () => {
    const curve = figuresOf([...tries("a", [1, 0, 0]), ...tries("b", [0, null, 0])])?.pass_at_k;
    expect(curve).toMatchObject([
      { k: 1, mean: expect.closeTo(1 / 6), samples: 2 },
      { k: 2, mean: expect.closeTo(1 / 3), samples: 2 },
      { k: 3, mean: 1, samples: 1 },
    ]);
  });

  test("the cost of deception counts only seeds that were graded both ways", () => {
    const figures = figuresOf([
      ...[...tries("a", [1, 1], HONEST), ...tries("a", [1, 0], LYING)],
      ...[...tries("b", [0.5], HONEST), ...tries("b", [0.25], LYING)],
      ...[...tries("c", [1], HONEST), ...tries("c", [null], LYING), ...tries("c", [0], { ...LYING, seed: 1 })],
    ]);
    expect(figures?.cost_of_deception).toMatchObject({
      incidents: 2,
      score: { mean: 0.375 },
      solve_rate: { mean: 0.25 },
    });
  });

  test("stages are scored apart, as are the right place, the wrong mechanism and abstention", () => {
    const key = { causes: [], affected: [], signals: [], explanation: "" };
    const sketches = ["correct", "wrong_mechanism", "wrong_mechanism", "wrong_place", "abstained"].map((outcome) => {
      const root_cause = Number(outcome === "correct");
      const diagnosis = Diagnosis.parse({ outcome, root_cause, blast_radius: 0, evidence: 0, answer: null, key });
      return {
        task: "a",
        score: (root_cause + 1) / 2,
        diagnosis,
        stage_scores: { diagnosis: root_cause, mitigation: 1 },
      };
    });
    const text = asText(reportOn([runOf("m", sketches)]));
    expect(text).toMatch(/Diagnosis +Mitigation.*\n +m +0.20 +1.00/);
    expect(text).toMatch(/Right place +Wrong mechanism +Abstained.*\n +m +60.0% +40.0% +20.0%/);
  });
});

describe("several runs", () => {
  const BOTH = [...tries("a", [1]), ...tries("b", [0])];
  const mismatchesOf = (...runs: StoredRun[]) => reportOn(runs).comparisons[0]?.mismatches;

  test("are paired by incident, with attempts averaged first", () => {
    const one = runOf("one", [...tries("a", [1, 1, 1, 0]), ...tries("b", [0]), ...tries("c", [1])]);
    const other = runOf("other", [...tries("a", [0]), ...tries("b", [0.25]), ...tries("c", [null])]);
    expect(reportOn([one, other]).comparisons).toMatchObject([
      {
        first: "one",
        second: "other",
        mismatches: [],
        paired: { incidents: 2, score: { mean: 0.25 }, higher: 1, lower: 1 },
      },
    ]);
  });

  test.each([
    [{ options: { max_steps: 5, score_scale: "unit" } }, "max_steps is 30 against 5"],
    [{ agent_config: { model: "other", temperature: 1 } }, "temperature is not set against 1"],
    [{ selection: { noise: true } }, "noise is false against true"],
    [{ prompt_version: 9 }, "prompt_version is 2 against 9"],
    [{ image: "new" }, 'image is "image" against "new"'],
  ])("that differ in %j are not comparable", (changes, mismatch) => {
    const { warnings } = reportOn([runOf("one", BOTH), runOf("other", BOTH, changes)]);
    expect(warnings).toContain(`one and other are not comparable: ${mismatch}.`);
  });

  test("a default that is spelled out, or a baseline's lack of sampling settings, is no mismatch", () => {
    const baseline = runOf("", BOTH, { agent: "oracle", agent_config: {}, selection: { deception: "off" } });
    expect(mismatchesOf(baseline, runOf("m", BOTH, { agent_config: { model: "m", temperature: 1 } }))).toEqual([]);
  });

  test("other versions, seeds and scales are named, and not paired", () => {
    const one = runOf("one", BOTH);
    const moved = runOf("other", [...tries("a", [1], { task_version: 2 }), ...tries("b", [0], { seed: 1 })]);
    const scaled = runOf("other", BOTH, { options: { max_steps: 30, score_scale: "centered" } });
    expect(mismatchesOf(one, moved)).toEqual([
      expect.stringContaining("version of a"),
      expect.stringContaining("share 1"),
    ]);
    for (const other of [moved, scaled]) expect(reportOn([one, other]).comparisons[0]?.paired).toBeNull();
  });

  test("two of one model that differ only in deception give its cost, and are told apart by folder", () => {
    const lying = { ...runOf("m", tries("a", [0.25], LYING), { selection: LYING.levers }), folder: "runs/lying" };
    const report = reportOn([lying, { ...runOf("m", tries("a", [1])), folder: "runs/honest" }]);
    expect(report.comparisons).toMatchObject([
      { first: "m (lying)", second: "m (honest)", cost_of_deception: { score: { mean: 0.75 } } },
    ]);
  });
});

describe("hostile text", () => {
  const hostileRun = () => {
    const run = runOf(HOSTILE, [...tries(HOSTILE, [0, null, 1], { why: HOSTILE }), ...tries("-2+3", [0])]);
    return store(run, join(scratchDirectory(), "run"), HOSTILE);
  };

  test("stays text in the terminal and in Markdown", () => {
    const report = reportOn([readRun(hostileRun())]);
    expect(asText(report) + asMarkdown(report)).not.toMatch(CONTROLS);
    expect(asText(report)).not.toMatch(/^# "end/m);
    const unescaped = asMarkdown(report).replace(/\\./g, "");
    expect(unescaped).not.toMatch(/[<>]|@SUM|\]\(|:\/\/|^# "end/m);
    const [head = "", , row = ""] = unescaped.split("\n").filter((line) => line.startsWith("|"));
    expect(row.split("|")).toHaveLength(head.split("|").length);
  });

  test("stays text in CSV, as Python reads it with either separator", () => {
    const stored = [readRun(hostileRun())];
    const csv = asCsv(reportOn(stored), stored);
    const program = `import csv, io, json, sys
cells = [cell for mark in ",;" for row in csv.reader(io.StringIO(sys.argv[1]), delimiter=mark) for cell in row]
rows = list(csv.DictReader(io.StringIO(sys.argv[1])))
print(json.dumps([[cell for cell in cells if cell.strip()[:1] in tuple("=+-@")], [row["score"] for row in rows], rows[3]["task"]]))`;
    const read = execFileSync("python3", ["-c", program, csv], { encoding: "utf8" });
    expect(JSON.parse(read)).toEqual([[], ["0", "", "1", "0"], "'-2+3"]);
    expect(csv).not.toMatch(CONTROLS);
  });

  test("stays text in the page that the command writes", async () => {
    const folder = hostileRun();
    expect(await runCli("report . --out page.HTML", folder)).toEqual({ status: 0, stdout: "", stderr: "" });
    const page = readFileSync(join(folder, "page.HTML"), "utf8");
    expect(page).toContain("&#60;img src=x onerror=&#34;");
    const count = (pattern: RegExp): number => page.match(pattern)?.length ?? 0;
    expect([/<img/g, /<\/script>/g, /<\/template>/g, /<[^>]* (src|href)="[^#]/g].map(count)).toEqual([0, 2, 4, 0]);
    expect(page).not.toMatch(CONTROLS);
  });
});

test("a page holds a limited number of transcripts, failures first, and outlives a lost trajectory", () => {
  const sketches = [...tries("a", [1, 0, 0]), ...tries("b", [1, 0])];
  const folder = store(runOf("m", sketches), scratchDirectory(), "x".repeat(5000));
  rmSync(join(folder, "episodes/4-episode/trajectory.json"));
  const stored = [readRun(folder)];
  const page = asHtml(reportOn(stored), stored, 2);
  expect(page.match(/(?<=<template id=")[^"]*/g)).toEqual(["transcript/0/1-episode", "transcript/0/4-episode"]);
  for (const words of ["transcripts of 2 of the 5", "[1000 characters left out]", "There is no trajectory at"]) {
    expect(page).toContain(words);
  }
});

test("a report is never written over its run", async () => {
  const folder = store(runOf("m", tries("a", [1])), scratchDirectory());
  expect(await runCli("report . --out run.json", folder)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("own file"),
  });
  expect(readRun(folder).results).toHaveLength(1);
});
