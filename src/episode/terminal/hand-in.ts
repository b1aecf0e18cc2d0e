// A person's submit. It is an agent's step, taken only once it is known to be no slip.
import { SUBMIT_USAGE } from "../../protocol/person.ts";
import { type Action, answerOf, isSubmit, type StepResult, Verdict } from "../../protocol/step.ts";
import { readAnswer } from "../read-answer.ts";
import type { DiagnosisStage } from "../stages.ts";

/** What a submit would do. Like a receipt, it is the same whether the answer is right or wrong. */
export type Prospect = { readonly problem: string } | { readonly problem?: undefined; readonly endsEpisode: boolean };

export type Handed =
  | { readonly verdict: Verdict }
  | { readonly verdict?: undefined; readonly isRefused: boolean; readonly message: string };

interface Examined {
  preview(command: string): Promise<Prospect>;
  step(action: Action): Promise<StepResult>;
}

export async function prospectOf(command: string, diagnosis?: DiagnosisStage): Promise<Prospect> {
  if (!isSubmit(command)) return { problem: SUBMIT_USAGE };
  const given = answerOf({ command });
  if (diagnosis && diagnosis.answer === undefined) {
    const reading = await diagnosis.examiner.read(given);
    return "problem" in reading ? reading : { endsEpisode: diagnosis.isLastStage };
  }
  if (given === undefined || readAnswer(given).answer?.no_fault) return { endsEpisode: true };
  return { problem: `No diagnosis is due now. Type submit alone when the repair is done, or submit no fault.` };
}

/** `logOut` closes every terminal, since grading allows the machine time to settle from that moment. */
export async function handIn(episode: Examined, command: string, logOut: () => Promise<void>): Promise<Handed> {
  const prospect = await episode.preview(command);
  if (prospect.problem !== undefined) return { isRefused: true, message: `Not submitted. ${prospect.problem}\n` };
  if (prospect.endsEpisode) await logOut();
  const { observation, done } = await episode.step({ command });
  if (done) return { verdict: Verdict.parse(observation) };
  return { isRefused: observation.exit_code !== 0, message: observation.stdout + observation.stderr };
}
