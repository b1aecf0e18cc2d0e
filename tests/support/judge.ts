import { JUDGED, mapValues, RUBRIC } from "../../src/eval/judges/method.ts";
import { type Answer, type Received, says } from "./endpoint.ts";

export const QUESTION_IDS = Object.values(RUBRIC).flatMap(({ questions }) => Object.keys(questions));

interface Opinion {
  /** On every dimension. */
  readonly mark?: number;
  /** The rubric's questions that get a no. */
  readonly no?: readonly string[];
  readonly reason?: string;
}

export const markIn = (request?: Received): string =>
  /^<(\w+)>/.exec(request?.body.messages[1]?.content ?? "")?.[1] ?? "";

/** A reply that suits both the rubric and the scorecard. */
export function verdictFor(request: Received | undefined, { mark = 8, no = [], reason = "Sound." }: Opinion = {}) {
  const answers = QUESTION_IDS.map((id) => [id, { yes: !no.includes(id), evidence: reason, confidence: "high" }]);
  return { record: markIn(request), reason, ...Object.fromEntries(answers), ...mapValues(JUDGED, () => mark) };
}

export function judges(opinion?: Opinion): Answer {
  return (response, request) => says(JSON.stringify(verdictFor(request, opinion)))(response, request);
}
