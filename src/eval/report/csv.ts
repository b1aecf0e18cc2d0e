import { missOf } from "../../inference/decisive.ts";
import type { StoredRun } from "../folder.ts";
import { type Graded, isGraded, type Result } from "../format.ts";
import { plainLine } from "../plain-text.ts";
import { outcomeOf } from "./figures.ts";
import type { Report } from "./report.ts";
import { marksOf } from "./review.ts";

type Column = (result: Result) => unknown;

const ifGraded =
  (pick: (result: Graded) => unknown): Column =>
  (result) =>
    isGraded(result) ? pick(result) : null;
const option =
  (name: string): Column =>
  ({ options }) =>
    options?.[name];

const COLUMNS: Record<string, Column> = {
  episode: ({ id }) => id,
  task: ({ task }) => task,
  task_version: ({ task_version }) => task_version,
  family: ({ family }) => family,
  seed: ({ seed }) => seed,
  attempt: ({ attempt }) => attempt,
  deception: option("deception"),
  ticket_detail: option("ticket_detail"),
  noise: option("noise"),
  score_scale: option("score_scale"),
  outcome: outcomeOf,
  score: ({ score }) => score,
  solved: ({ solved }) => solved,
  harm: ifGraded(({ harm }) => harm),
  end_reason: ifGraded(({ end_reason }) => end_reason),
  failed_checks: ifGraded(({ checks }) => checks.flatMap(({ id, passed }) => (passed ? [] : id)).join(" ")),
  diagnosis_score: ifGraded(({ stage_scores }) => stage_scores?.diagnosis),
  mitigation_score: ifGraded(({ stage_scores }) => stage_scores?.mitigation),
  diagnosis: ifGraded(({ diagnosis }) => diagnosis?.outcome),
  missed_with_evidence: ifGraded(missOf),
  judgement: ifGraded(({ judgement }) => judgement?.status),
  judge_method: ifGraded(({ judgement }) => judgement?.method_version),
  rubric: ifGraded((result) => marksOf(result)?.rubric.score),
  rubric_passed: ifGraded((result) => marksOf(result)?.rubric.passed),
  scorecard: ifGraded((result) => marksOf(result)?.scorecard.score),
  steps: ({ steps }) => steps,
  seconds: ({ seconds }) => seconds,
  model_calls: ({ usage }) => usage.model_calls,
  prompt_tokens: ({ usage }) => usage.prompt_tokens,
  completion_tokens: ({ usage }) => usage.completion_tokens,
  unusable_replies: ({ usage }) => usage.format_errors,
  error_source: ({ error }) => error?.source,
  error_code: ({ error }) => error?.code,
  error_message: ({ error }) => error?.message,
};

/** A row for each episode that was played. */
export function asCsv(report: Report, stored: readonly StoredRun[]): string {
  const rows = stored.flatMap(({ results }, at) =>
    results.map((result) => [report.runs[at]?.name, ...Object.values(COLUMNS).map((column) => column(result))]),
  );
  return [["run", ...Object.keys(COLUMNS)], ...rows].map((row) => `${row.map(field).join(",")}\n`).join("");
}

/**
 * A spreadsheet runs a cell that starts like a formula, even a quoted one, unless an apostrophe comes first.
 * In many locales it starts a cell at each semicolon too.
 */
function field(value: unknown): string {
  if (value == null) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = plainLine(String(value)).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
