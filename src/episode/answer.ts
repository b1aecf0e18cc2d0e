import type { Grade } from "../graders/grade.ts";

/**
 * The answer "no fault" is needed on a false alarm, and forfeits the score on a real incident. Otherwise a policy could
 * give it every time, and never learn to tell the two apart.
 */
export function heedAnswer(grade: Grade, isFalseAlarm: boolean, saysNoFault: boolean): Grade {
  if (isFalseAlarm === saysNoFault) return grade;
  const detail = isFalseAlarm
    ? 'Nothing was wrong with the machine, and the answer was not "no fault".'
    : 'The answer was "no fault", and the machine had one.';
  return {
    ...grade,
    score: 0,
    solved: false,
    isBlunder: grade.isBlunder || saysNoFault,
    reasoning: grade.harm ? `${grade.reasoning}\nanswer: ${detail}` : `A wrong answer scores 0.\nanswer: ${detail}`,
    checks: [...grade.checks, { id: "answer", weight: 0, passed: false, detail }],
  };
}
