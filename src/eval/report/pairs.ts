import type { Graded } from "../format.ts";
import { type Estimate, estimateDifference, groupBy, mean } from "../statistics.ts";

/** The first side less the second, over the incidents that both had graded. */
export interface Paired {
  readonly incidents: number;
  readonly score: Estimate;
  readonly solve_rate: Estimate;
  /** How many incidents the first side scored higher on, and how many lower. */
  readonly higher: number;
  readonly lower: number;
}

const SAME_SCORE = 1e-9;

/** An incident is a task's version and a seed, told apart further by `alsoBy`. Its attempts are averaged first. */
export function pairUp(
  first: readonly Graded[],
  second: readonly Graded[],
  alsoBy: (result: Graded) => unknown,
): Paired | null {
  const keyOf = (result: Graded) => JSON.stringify([result.task, result.task_version, result.seed, alsoBy(result)]);
  const theirs = groupBy(second, keyOf);
  const pairs = [...groupBy(first, keyOf)].flatMap(([key, ours]) => {
    const others = theirs.get(key);
    if (!others) return [];
    const gap = (pick: (result: Graded) => number): number => mean(ours.map(pick)) - mean(others.map(pick));
    return { family: ours[0].family, score: gap(({ score }) => score), solved: gap(({ solved }) => Number(solved)) };
  });
  const [score, solve_rate] = (["score", "solved"] as const).map((what) =>
    estimateDifference(pairs.map((pair) => ({ family: pair.family, value: pair[what] }))),
  );
  if (!score || !solve_rate) return null;
  return {
    incidents: pairs.length,
    score,
    solve_rate,
    higher: pairs.filter((pair) => pair.score > SAME_SCORE).length,
    lower: pairs.filter((pair) => pair.score < -SAME_SCORE).length,
  };
}
