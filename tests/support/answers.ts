import { type Key, rightAnswer } from "../../src/graders/diagnosis/key.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";

interface Drawn {
  readonly task: string;
  readonly seed: number;
}

export function keyOf({ task, seed }: Drawn): Key {
  const { key } = TASKS.get(task).incident(seed);
  if (!key) throw new Error(`${task} has no key`);
  return key;
}

export const rightAnswerTo = (incident: Drawn) => rightAnswer(keyOf(incident));

/** As a person would quote it for a shell. */
export const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
