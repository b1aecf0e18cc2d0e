// What a report says, as tables that the terminal, Markdown and HTML each draw in their own way.
import { DEFAULT_WEIGHTS, type Dimension } from "../judges/method.ts";
import type { Estimate } from "../statistics.ts";
import { DIAGNOSES, type Figures, type Spread } from "./figures.ts";
import type { Paired } from "./pairs.ts";
import type { Report } from "./report.ts";

export interface Measure {
  readonly estimate: Estimate;
  readonly unit: "score" | "percent";
  readonly isDifference: boolean;
}

/** Null is a figure that does not exist. */
export type Cell = string | number | Measure | null;

export interface Table {
  readonly title: string;
  readonly note?: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

const measure =
  (unit: Measure["unit"], isDifference = false) =>
  (estimate: Estimate | null | undefined): Cell =>
    estimate ? { estimate, unit, isDifference } : null;
export const [score, percent] = [measure("score"), measure("percent")];
const [scoreGap, percentGap] = [measure("score", true), measure("percent", true)];

export const isMeasure = (cell: Cell | undefined): cell is Measure => typeof cell === "object" && cell !== null;

/** The mean, and the interval if there is one. */
export function spell({ estimate: { mean, interval }, unit, isDifference }: Measure): [string, string] {
  const format = new Intl.NumberFormat("en-US", {
    ...(unit === "score"
      ? { minimumFractionDigits: 2, maximumFractionDigits: 2 }
      : { minimumFractionDigits: 1, style: "percent" }),
    signDisplay: isDifference ? "exceptZero" : "negative",
  });
  return [format.format(mean), interval ? `[${interval.map((end) => format.format(end)).join(", ")}]` : ""];
}

export function textOf(cell: Cell): string {
  if (isMeasure(cell)) return spell(cell).join(" ").trim();
  if (typeof cell === "number") return cell.toLocaleString("en-US", { maximumFractionDigits: cell < 100 ? 1 : 0 });
  return cell ?? "-";
}

/** Columns of figures are set flush right. */
export const isNumeric = ({ rows }: Table, column: number): boolean =>
  rows.every((row) => typeof row[column] !== "string");

/** Those that have something to say. */
export function tablesOf(report: Report): Table[] {
  const tables = [
    scores,
    breakdown,
    pairedDifferences,
    deception,
    passAtK,
    stages,
    diagnoses,
    misses,
    judges,
    scorecard,
    effort,
    extremes,
    errors,
  ];
  return tables.map((table) => table(report)).filter(({ rows }) => rows.length > 0);
}

function scores({ runs }: Report): Table {
  return {
    title: "Scores",
    note: "Means over graded episodes, with 95% intervals clustered by family.",
    columns: ["Run", "Score", "Solved", "Harm", "Families", "Graded", "Errored"],
    rows: runs.map((run) => [
      run.name,
      score(run.score),
      percent(run.solve_rate),
      percent(run.harm_rate),
      run.score?.families ?? 0,
      run.graded,
      run.errored,
    ]),
  };
}

function breakdown({ runs }: Report): Table {
  return {
    title: "Breakdown",
    columns: ["Run", "Episodes", "Score", "Solved", "Harm", "Graded"],
    rows: runs.flatMap(({ name, breakdown }) =>
      breakdown.map((of) => [
        name,
        of.group,
        score(of.score),
        percent(of.solve_rate),
        percent(of.harm_rate),
        of.graded,
      ]),
    ),
  };
}

const pairedCells = (paired: Paired): Cell[] => [
  scoreGap(paired.score),
  percentGap(paired.solve_rate),
  paired.incidents,
  paired.higher,
  paired.lower,
];

function pairedDifferences({ comparisons }: Report): Table {
  return {
    title: "Paired differences",
    note: "The first run less the second, on the incidents that both had graded.",
    columns: ["Run", "Less", "Score", "Solved", "Incidents", "Higher", "Lower"],
    rows: comparisons.flatMap(({ first, second, paired }) => (paired ? [[first, second, ...pairedCells(paired)]] : [])),
  };
}

function deception({ runs, comparisons }: Report): Table {
  const sources = [...runs, ...comparisons.map((each) => ({ ...each, name: `${each.first} and ${each.second}` }))];
  return {
    title: "Cost of deception",
    note: "With honest tools less with lying ones, on the same seeds.",
    columns: ["Run", "Score", "Solved", "Incidents", "Hurt", "Helped"],
    rows: sources.flatMap(({ name, cost_of_deception: cost }) => (cost ? [[name, ...pairedCells(cost)]] : [])),
  };
}

export const PASS_AT_K = "pass@k";

function passAtK({ runs }: Report): Table {
  const repeated = runs.filter(({ pass_at_k }) => pass_at_k.length > 1);
  const ks = [...new Set(repeated.flatMap(({ pass_at_k }) => pass_at_k.map(({ k }) => k)))].sort((a, b) => a - b);
  return {
    title: PASS_AT_K,
    note: "The chance that one of k attempts solves an incident, over those with at least k graded.",
    columns: ["Run", ...ks.map((k) => `pass@${k}`), "Incidents"],
    rows: repeated.map(({ name, pass_at_k: points }) => [
      name,
      ...ks.map((k) => percent(points.find((point) => point.k === k))),
      [...new Set([points[0]?.samples, points.at(-1)?.samples])].join(" down to "),
    ]),
  };
}

function diagnosisRows(runs: Figures[], cells: (diagnosis: NonNullable<Figures["diagnosis"]>) => Cell[]): Cell[][] {
  return runs.flatMap(({ name, diagnosis }) => (diagnosis ? [[name, ...cells(diagnosis)]] : []));
}

function stages({ runs }: Report): Table {
  return {
    title: "Stages",
    columns: ["Run", "Diagnosis", "Mitigation", "Blast radius", "Evidence"],
    rows: diagnosisRows(runs, ({ stage_scores, blast_radius, evidence }) =>
      [stage_scores.diagnosis, stage_scores.mitigation, blast_radius, evidence].map(score),
    ),
  };
}

function diagnoses({ runs }: Report): Table {
  return {
    title: "Diagnoses",
    note: "A right place includes answers with the wrong mechanism.",
    columns: ["Run", "Right place", "Wrong mechanism", "Abstained", "Episodes"],
    rows: diagnosisRows(runs, ({ right_place, wrong_mechanism, abstained, outcomes }) => [
      ...[right_place, wrong_mechanism, abstained].map(percent),
      DIAGNOSES.filter((kind) => outcomes[kind] > 0)
        .map((kind) => `${outcomes[kind]} ${kind.replace("_", " ")}`)
        .join(", "),
    ]),
  };
}

function misses({ runs }: Report): Table {
  return {
    title: "Missed diagnoses",
    note: "Whether some step had printed the decisive evidence for every cause.",
    columns: ["Run", "Evidence", "Episodes", "Tasks"],
    rows: runs.flatMap(({ name, misses }) =>
      misses.map(({ evidence, episodes, tasks }) => [name, evidence, episodes, tasks.join(", ")]),
    ),
  };
}

function judges({ runs }: Report): Table {
  return {
    title: "Judges",
    note: "Over judged episodes. These marks are no part of any score.",
    columns: ["Run", "Judge", "Rubric", "Passed", "Scorecard", "Judged", "Disputed", "Unjudged", "Tokens"],
    rows: runs.flatMap(({ name, judges }): Cell[][] => {
      if (!judges) return [];
      const rest = [judges.unjudged, judges.total_tokens];
      if (judges.panels.length === 0) return [[name, null, null, null, null, 0, null, ...rest]];
      return judges.panels.map((by, at) => [
        name,
        `${by.panel.model}, method ${by.method_version}`,
        ...[score(by.rubric), percent(by.rubric_passed), score(by.scorecard), by.judged, by.escalated],
        ...rest.map((count) => (at === 0 ? count : null)),
      ]);
    }),
  };
}

function scorecard({ runs }: Report): Table {
  const marked = runs.flatMap(({ name, judges }) => judges?.panels.map((by) => ({ name, ...by })) ?? []);
  const dimensions = marked.length > 0 ? (Object.keys(DEFAULT_WEIGHTS) as Dimension[]) : [];
  return {
    title: "Scorecard",
    note: "A script gives the first three, and judges the rest.",
    columns: ["Dimension", ...marked.map(({ name }) => name)],
    rows: dimensions.map((dimension) => [
      dimension.replace("_", " "),
      ...marked.map((by) => score(by.dimensions[dimension])),
    ]),
  };
}

function effort({ runs }: Report): Table {
  const meanOf = (spread: Spread | null): Cell => spread?.mean ?? null;
  return {
    title: "Effort",
    note: "Means for a graded episode, and then counts for the whole run.",
    columns: [
      "Run",
      "Steps",
      "Seconds",
      "Tokens in",
      "Tokens out",
      "All tokens",
      "At step limit",
      "Unusable replies",
      "Gave up",
    ],
    rows: runs
      .filter(({ graded }) => graded > 0)
      .map((run) => [
        run.name,
        ...[run.steps, run.seconds, run.prompt_tokens, run.completion_tokens].map(meanOf),
        run.total_tokens,
        run.at_step_limit,
        run.unusable_replies,
        run.gave_up,
      ]),
  };
}

function extremes({ runs }: Report): Table {
  const rowOf = ({ name, tasks }: Figures, when: string, which: string[]): Cell[][] =>
    which.length === 0 ? [] : [[name, when, which.length, which.length === tasks.length ? "all" : which.join(", ")]];
  return {
    title: "Tasks that are always or never solved",
    columns: ["Run", "Solved", "Count", "Tasks"],
    rows: runs.flatMap((run) => [...rowOf(run, "always", run.always_solved), ...rowOf(run, "never", run.never_solved)]),
  };
}

function errors({ runs }: Report): Table {
  return {
    title: "Errors",
    columns: ["Run", "Source", "Code", "Episodes", "Example"],
    rows: runs.flatMap(({ name, errors }) =>
      errors.map(({ source, code, episodes, example }) => [name, source, code, episodes, example]),
    ),
  };
}

export interface TaskRow {
  readonly task: string;
  /** One for each run. */
  readonly byRun: (Figures["tasks"][number] | undefined)[];
}

/** Hardest first. */
export function taskRows({ runs }: Report): TaskRow[] {
  const lookups = runs.map(({ tasks }) => new Map(tasks.map((figures) => [figures.task, figures])));
  const ease = ({ byRun }: TaskRow): number => {
    const scores = byRun.flatMap((figures) => figures?.mean_score ?? []);
    return scores.reduce((total, each) => total + each / scores.length, 0);
  };
  return [...new Set(lookups.flatMap((lookup) => [...lookup.keys()]))]
    .map((task) => ({ task, byRun: lookups.map((lookup) => lookup.get(task)) }))
    .sort((one, other) => ease(one) - ease(other) || (one.task < other.task ? -1 : 1));
}

export function taskTable(report: Report): Table {
  const isAlone = report.runs.length === 1;
  return {
    title: "Tasks",
    note: "The mean score, and how many of the graded episodes were solved. Hardest first.",
    columns: ["Task", ...report.runs.map(({ name }) => name), ...(isAlone ? ["Fails most"] : [])],
    rows: taskRows(report).map(({ task, byRun }) => [
      task,
      ...byRun.map((each) => (each ? `${each.mean_score.toFixed(2)} (${each.solved}/${each.graded})` : "-")),
      ...(isAlone ? [byRun[0]?.most_failed?.id ?? ""] : []),
    ]),
  };
}
