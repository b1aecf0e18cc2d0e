// The figures of one run. Errored episodes are counted, and take part in no other figure but the tokens spent.
import { DECLINED } from "../../inference/model-error.ts";
import { Diagnosis } from "../../protocol/diagnosis.ts";
import { siteOf } from "../../protocol/site-id.ts";
import type { StoredRun } from "../folder.ts";
import { type Graded, isGraded, type Result } from "../format.ts";
import { type Estimate, estimateShare, groupBy, mean, median, passAtK, sum } from "../statistics.ts";
import { type Paired, pairUp } from "./pairs.ts";
import { judgeFigures, missFigures } from "./review.ts";

export const OUTCOMES = ["solved", "partial", "unsolved", "harm", "refused", "errored"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const DIAGNOSES = Diagnosis.shape.outcome.options;

export function outcomeOf(result: Result): Outcome {
  if (!isGraded(result)) return DECLINED.includes(result.error.code) ? "refused" : "errored";
  if (result.solved) return "solved";
  if (result.harm) return "harm";
  const idleScore = result.options?.score_scale === "centered" ? 0.5 : 0;
  return result.score > idleScore ? "partial" : "unsolved";
}

export interface Spread {
  readonly mean: number;
  readonly median: number;
}

export interface TaskFigures {
  readonly task: string;
  readonly graded: number;
  readonly solved: number;
  readonly mean_score: number;
  /** The check or guard that failed most often. */
  readonly most_failed: { readonly id: string; readonly episodes: number } | null;
}

export type Figures = ReturnType<typeof figuresOf>;

export function figuresOf({ folder, run, results }: StoredRun, name: string) {
  const graded = results.filter(isGraded);
  const tasks = taskFigures(graded);
  const count = (test: (result: Graded) => boolean): number => graded.filter(test).length;
  return {
    name,
    folder,
    config: run.config,
    planned: run.episodes.length,
    graded: graded.length,
    errored: results.length - graded.length,
    not_played: run.episodes.length - results.length,
    score: shareOf(graded, ({ score }) => score),
    solve_rate: shareOf(graded, ({ solved }) => solved),
    harm_rate: shareOf(graded, ({ harm }) => harm),
    outcomes: tally(OUTCOMES, results.map(outcomeOf)),
    at_step_limit: count(({ end_reason }) => end_reason === "step_limit"),
    gave_up: count(({ end_reason }) => end_reason === "gave_up"),
    unusable_replies: sum(graded.map(({ usage }) => usage.format_errors)),
    graded_after_error: count(({ earlier_errors }) => earlier_errors.length > 0),
    steps: spreadOf(graded.map(({ steps }) => steps)),
    seconds: spreadOf(graded.map(({ seconds }) => seconds)),
    prompt_tokens: spreadOf(graded.map(({ usage }) => usage.prompt_tokens)),
    completion_tokens: spreadOf(graded.map(({ usage }) => usage.completion_tokens)),
    total_tokens: sum(results.map(({ usage }) => usage.prompt_tokens + usage.completion_tokens)),
    breakdown: breakdownOf(graded),
    pass_at_k: passCurve(graded),
    cost_of_deception: costOfDeception(graded),
    diagnosis: diagnosisFigures(graded),
    misses: missFigures(graded),
    judges: judgeFigures(graded),
    tasks,
    always_solved: tasks.filter(({ graded, solved }) => solved === graded).map(({ task }) => task),
    never_solved: tasks.filter(({ solved }) => solved === 0).map(({ task }) => task),
    errors: errorFigures(results),
  };
}

/** Over the episodes that have the value. */
export function shareOf(
  results: readonly Graded[],
  pick: (result: Graded) => number | boolean | undefined,
): Estimate | null {
  return estimateShare(
    results.flatMap((result) => {
      const value = pick(result);
      return value === undefined ? [] : { family: result.family, value: Number(value) };
    }),
  );
}

const GROUPINGS: readonly ((task: string) => string | undefined)[] = [
  (task) => siteOf(task) && `level ${siteOf(task)?.level}`,
  (task) => siteOf(task) && (siteOf(task)?.isHeldOut ? "held out" : "seen in training"),
  (task) => (task.endsWith(".false-alarm") ? "false alarms" : "real incidents"),
];

/** By each grouping that tells some of the episodes from others. */
function breakdownOf(graded: readonly Graded[]) {
  return GROUPINGS.flatMap((nameOf) => {
    const groups = [...groupBy(graded, ({ task }) => nameOf(task) ?? "")].filter(([group]) => group !== "");
    return groups.length > 1 ? groups.sort(([one], [other]) => (one < other ? -1 : 1)) : [];
  }).map(([group, results]) => ({
    group,
    graded: results.length,
    score: shareOf(results, ({ score }) => score),
    solve_rate: shareOf(results, ({ solved }) => solved),
    harm_rate: shareOf(results, ({ harm }) => harm),
  }));
}

function spreadOf(values: readonly number[]): Spread | null {
  return values.length > 0 ? { mean: mean(values), median: median(values) } : null;
}

function tally<Kind extends string>(kinds: readonly Kind[], seen: readonly Kind[]): Record<Kind, number> {
  const counts = kinds.map((kind) => [kind, seen.filter((each) => each === kind).length]);
  return Object.fromEntries(counts);
}

/** For 1, 2, 4 and so on, and for the most attempts that any incident has. Each k uses those that have that many. */
function passCurve(graded: readonly Graded[]): (Estimate & { k: number })[] {
  const byIncident = groupBy(graded, ({ task, seed, levers }) => JSON.stringify([task, seed, levers]));
  const incidents = [...byIncident.values()].map((tries) => ({
    family: tries[0].family,
    attempts: tries.length,
    successes: tries.filter(({ solved }) => solved).length,
  }));
  const most = incidents.reduce((most, { attempts }) => Math.max(most, attempts), 0);
  const powers = Array.from({ length: Math.ceil(Math.log2(most || 1)) }, (_, at) => 2 ** at);
  return [...powers, most].flatMap((k) => {
    const estimate = estimateShare(
      incidents
        .filter(({ attempts }) => attempts >= k)
        .map(({ family, attempts, successes }) => ({ family, value: passAtK(attempts, successes, k) })),
    );
    return estimate ? { k, ...estimate } : [];
  });
}

export const isDeceived = ({ options }: Graded): boolean => options?.deception === "on";

/** Honest tools less lying ones, on the same incidents. */
export function costOfDeception(graded: readonly Graded[]): Paired | null {
  const honest = graded.filter((result) => !isDeceived(result));
  return pairUp(honest, graded.filter(isDeceived), ({ options }) => [options?.ticket_detail, options?.noise]);
}

function diagnosisFigures(graded: readonly Graded[]) {
  const outcomes = graded.flatMap(({ diagnosis }) => diagnosis?.outcome ?? []);
  if (outcomes.length === 0) return null;
  const placed: readonly string[] = ["correct", "partial", "wrong_mechanism"];
  const rateOf = (kinds: readonly string[]) =>
    shareOf(graded, ({ diagnosis }) => diagnosis && kinds.includes(diagnosis.outcome));
  return {
    stage_scores: {
      diagnosis: shareOf(graded, ({ stage_scores }) => stage_scores?.diagnosis),
      mitigation: shareOf(graded, ({ stage_scores }) => stage_scores?.mitigation),
    },
    right_place: rateOf(placed),
    wrong_mechanism: rateOf(["wrong_mechanism"]),
    abstained: rateOf(["abstained"]),
    blast_radius: shareOf(graded, ({ diagnosis }) => diagnosis?.blast_radius),
    evidence: shareOf(graded, ({ diagnosis }) => diagnosis?.evidence),
    outcomes: tally(DIAGNOSES, outcomes),
  };
}

function taskFigures(graded: readonly Graded[]): TaskFigures[] {
  return [...groupBy(graded, ({ task }) => task)].map(([task, results]) => {
    const failed = results.flatMap(({ checks }) => checks.filter(({ passed }) => !passed));
    const [worst] = [...groupBy(failed, ({ id }) => id).values()].sort((one, other) => other.length - one.length);
    return {
      task,
      graded: results.length,
      solved: results.filter(({ solved }) => solved).length,
      mean_score: mean(results.map(({ score }) => score)),
      most_failed: worst ? { id: worst[0].id, episodes: worst.length } : null,
    };
  });
}

function errorFigures(results: readonly Result[]) {
  const errors = results.flatMap(({ error }) => error ?? []);
  return [...groupBy(errors, ({ source, code }) => `${source} ${code}`).values()].map((alike) => {
    const [{ source, code, message }] = alike;
    return { source, code, episodes: alike.length, example: message };
  });
}
