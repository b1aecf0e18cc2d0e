import { flattened, mentions } from "../graders/diagnosis/words.ts";
import type { PlayedStep } from "../inference/result.ts";
import type { Diagnosis } from "../protocol/diagnosis.ts";

/**
 * The key's signals that no step before the answer printed. With none, a miss lies in the choice of clue. Otherwise the
 * decisive evidence was never collected.
 */
export function signalsUnseen(transcript: readonly PlayedStep[], { signals }: Diagnosis["key"]): string[] {
  let unseen = signals;
  for (const { output } of transcript) {
    const shown = flattened(`${output.stdout}\n${output.stderr}`);
    unseen = unseen.filter((signal) => !mentions(shown, [signal]));
  }
  return unseen;
}
