import { flattened, mentions } from "../graders/diagnosis/words.ts";
import { isSubmit, type Verdict } from "../protocol/step.ts";
import type { PlayedStep } from "./result.ts";

/**
 * The key's signals that no step printed before the diagnosis was handed in. With none, a miss lies in the choice of
 * clue. Otherwise the decisive evidence was never collected.
 */
export function signalsUnseen(
  transcript: readonly PlayedStep[],
  { diagnosis, stage_scores }: Pick<Verdict, "diagnosis" | "stage_scores">,
) {
  // With both stages, the submit that locks the answer is the last one that play goes on from.
  const isLocked = stage_scores?.mitigation !== undefined && diagnosis?.answer != null;
  const lock = isLocked ? transcript.slice(0, -1).findLastIndex(({ action }) => isSubmit(action.command)) : -1;
  let unseen = diagnosis?.key.signals;
  for (const { output } of lock < 0 ? transcript : transcript.slice(0, lock)) {
    if (!unseen?.length) break;
    const shown = flattened(`${output.stdout}\n${output.stderr}`);
    unseen = unseen.filter((signal) => !mentions(shown, [signal]));
  }
  return unseen;
}

/** For a diagnosis that missed a fault: whether its decisive evidence had been collected. */
export function missOf({
  diagnosis,
  signals_unseen,
}: Pick<Verdict, "diagnosis"> & { signals_unseen?: readonly string[] }) {
  if (!diagnosis || !signals_unseen || diagnosis.outcome === "correct" || diagnosis.key.causes.length === 0) return;
  return signals_unseen.length === 0 ? "collected" : "not collected";
}
