import type { Grade } from "../graders/grade.ts";
import type { ScoreScale } from "../protocol/reset.ts";

export function scaled({ score, solved, harm }: Pick<Grade, "score" | "solved" | "harm">, scale: ScoreScale): number {
  switch (scale) {
    case "unit":
      return score;
    case "centered":
      return harm ? 0.01 : rounded(0.5 + 0.49 * score);
    case "binary":
      return solved ? 1 : 0;
  }
}

/** Keeps floating-point dust off the wire. */
export function rounded(reward: number): number {
  return Math.round(reward * 1e9) / 1e9 || 0;
}
