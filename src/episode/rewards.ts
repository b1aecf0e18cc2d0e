import type { Grade } from "../graders/grade.ts";
import type { ScoreScale } from "../protocol/reset.ts";

/** An honest failure is in the middle. A blunder must pay less, or giving up blindly would beat trying. */
const CENTERED = { harm: 0.01, blunder: 0.25, failure: 0.5, solved: 0.99 };

type Outcome = Pick<Grade, "score" | "solved" | "harm" | "isBlunder">;

export function scaled({ score, solved, harm, isBlunder }: Outcome, scale: ScoreScale): number {
  switch (scale) {
    case "unit":
      return score;
    case "centered":
      if (harm) return CENTERED.harm;
      if (isBlunder && score === 0) return CENTERED.blunder;
      return rounded(CENTERED.failure + (CENTERED.solved - CENTERED.failure) * score);
    case "binary":
      return solved ? 1 : 0;
  }
}

/** Keeps floating-point dust off the wire. */
export function rounded(reward: number): number {
  return Math.round(reward * 1e9) / 1e9 || 0;
}
