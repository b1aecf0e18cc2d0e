// What a diagnosis stage adds to the rules.
import type { Assessment } from "../graders/diagnosis/assessor.ts";
import type { Grade } from "../graders/grade.ts";
import type { Answer } from "../protocol/diagnosis.ts";
import { type Action, answerOf, isSubmit, type Verdict } from "../protocol/step.ts";
import { rounded } from "./rewards.ts";
import type { Examiner } from "./scenario.ts";

/** What the agent is told of a submit after which play goes on. It is the same whether the answer is right or wrong. */
export interface Receipt {
  readonly stdout: string;
  readonly stderr: string;
  readonly exitCode: number;
}

const LOCKED: Receipt = {
  stdout: "Your diagnosis is locked. Now repair the machine, and submit again when you are done.\n",
  stderr: "",
  exitCode: 0,
};

/** Takes in one answer, once. */
export class DiagnosisStage {
  /** Undefined until it is locked, and null if that happened without one. */
  answer: Answer | null | undefined;
  #wasRefused = false;

  constructor(
    readonly examiner: Examiner,
    readonly isLastStage: boolean,
  ) {}

  /** Call it after every step. A submit that gets no receipt ends the episode. */
  async hear(action: Action, isLastStep: boolean): Promise<Receipt | undefined> {
    const [submitted, wasRefused] = [isSubmit(action.command), this.#wasRefused];
    this.#wasRefused = false;
    if (this.answer !== undefined || !(submitted || isLastStep)) return undefined;
    const given = submitted ? answerOf(action) : undefined;
    const reading = await this.examiner.read(given);
    // A trainer that has stopped its model can only repeat the submit, and must get a verdict.
    const insists = wasRefused && given === undefined;
    if ("problem" in reading && !insists && !isLastStep) {
      this.#wasRefused = true;
      return { stdout: "", stderr: `Not submitted. ${reading.problem}\nMend that, and submit again.\n`, exitCode: 2 };
    }
    this.answer = reading.answer ?? null;
    return submitted && !this.isLastStage && !isLastStep ? LOCKED : undefined;
  }

  /** The grade of the whole episode. Without a stage of mitigation, `machine` holds only the guards. */
  join(machine: Grade): Grade & Pick<Verdict, "stage_scores" | "diagnosis"> {
    const assessment = this.examiner.assess(this.answer ?? null);
    const isBlunder = machine.isBlunder || (this.answer?.no_fault === true && assessment.score === 0);
    return joined(assessment, { ...machine, isBlunder }, !this.isLastStage);
  }
}

function joined({ score, reasoning, diagnosis }: Assessment, machine: Grade, mitigates: boolean) {
  const share = mitigates ? 0.5 : 1;
  // Or stalling a guard would hide harm, and keep this stage's pay.
  const earned = machine.isVoid ? 0 : score;
  const isRight = diagnosis.outcome === "correct";
  return {
    ...machine,
    score: rounded(share * earned + (1 - share) * machine.score),
    solved: isRight && machine.solved,
    reasoning: [`diagnosis: ${reasoning}`, ...(mitigates || machine.isVoid ? [machine.reasoning] : [])].join("\n"),
    checks: [
      { id: "diagnosis", weight: share, passed: isRight, detail: reasoning },
      ...machine.checks.map((check) => ({ ...check, weight: rounded(check.weight * (1 - share)) })),
    ],
    stage_scores: { diagnosis: earned, ...(mitigates && { mitigation: machine.score }) },
    diagnosis,
  };
}
