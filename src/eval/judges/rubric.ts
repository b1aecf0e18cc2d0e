import { z } from "zod";
import type { Diagnosis } from "../../protocol/diagnosis.ts";
import type { Bench } from "./bench.ts";
import { judgeForm, Reason } from "./form.ts";
import type { RubricResult } from "./judgement.ts";
import { mapValues, PASS_MARK, RUBRIC } from "./method.ts";

const GROUPS = Object.values(RUBRIC);
const QUESTIONS = Object.fromEntries(GROUPS.flatMap(({ questions }) => Object.entries<string>(questions)));

const YesOrNo = z.union([z.boolean(), z.stringbool({ truthy: ["yes", "true"], falsy: ["no", "false"] })]);
const Reply = z.object(mapValues(QUESTIONS, () => z.object({ yes: YesOrNo, evidence: Reason, confidence: Reason })));

const TASK = `Compare the answer with the key, and settle each question. Other words for the same thing count.
${Object.entries(QUESTIONS)
  .map(([id, question]) => `- ${id}: ${question}`)
  .join("\n")}`;

const FIELD =
  '{"evidence": "what in the answer settles it", "yes": true or false, "confidence": "low, medium or high"}';

export async function applyRubric(bench: Bench, ticket: string | null, diagnosis: Diagnosis): Promise<RubricResult> {
  const { outcome, answer, key } = diagnosis;
  // Silence makes no mistake, and would collect a third for that.
  if (outcome === "abstained" || outcome === "no_answer") return { score: 0, passed: false, model: null, answers: {} };

  const example = mapValues(QUESTIONS, () => FIELD);
  const form = judgeForm({ task: TASK, record: { ticket, key, answer }, example, reply: Reply });
  const {
    model,
    replies: [answers = {}],
  } = await bench.hear(bench.panel.model, form, 1);
  const score = GROUPS.reduce((sum, { weight, questions }) => {
    const ids = Object.keys(questions);
    return sum + (weight * ids.filter((id) => answers[id]?.yes).length) / ids.length;
  }, 0);
  return { score, passed: score >= PASS_MARK, model, answers };
}
