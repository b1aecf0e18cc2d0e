import { type Assessment, Assessor } from "../graders/diagnosis/assessor.ts";
import type { Key } from "../graders/diagnosis/key.ts";
import { Grading } from "../graders/grading.ts";
import { ANSWER_PATH, type Answer } from "../protocol/diagnosis.ts";
import { SystemCallFailure } from "../sandbox/failures.ts";
import type { Machine } from "../sandbox/machine.ts";
import { type Incident, machinesOf } from "../tasks/incident/incident.ts";
import { type AnswerForm, MOST_ANSWER_BYTES, type Reading, readAnswer } from "./read-answer.ts";
import type { Examiner } from "./scenario.ts";

const READ_TIMEOUT_MS = 5000;

export function assessorOf(incident: Incident, key: Key): Assessor {
  const machines = machinesOf(incident);
  const files = machines.flatMap(({ background, healthy, poison }) => [...background, ...healthy, ...poison]);
  return new Assessor(key, files, machines.length > 1 ? machines.map(({ hostname }) => hostname) : []);
}

/** A file that the agent may have written, or why it cannot be had. */
export async function fileOn(machine: Machine, path: string): Promise<{ bytes?: Buffer } | { problem: string }> {
  const grading = new Grading(machine);
  let bytes: Buffer | undefined;
  const readFile = async (): Promise<void> => {
    bytes = await machine.files.read(path, MOST_ANSWER_BYTES);
  };
  const failure = await grading.attempt(readFile, grading.clock() + READ_TIMEOUT_MS * machine.slowness);
  if (failure instanceof SystemCallFailure && failure.code === "EFBIG")
    return { problem: `${path} is over the limit of ${MOST_ANSWER_BYTES} bytes.` };
  return failure ? { problem: `${path} cannot be read: ${failure.message}.` } : { bytes };
}

/** What came with the submit, or else what is in the file. */
export async function answerOn(machine: Machine, given: unknown, form?: AnswerForm): Promise<Reading> {
  if (given !== undefined) return readAnswer(given, form);
  const file = await fileOn(machine, ANSWER_PATH);
  if ("problem" in file) return file;
  if (!file.bytes) return { problem: `No answer came with submit, and there is no ${ANSWER_PATH}.` };
  return readAnswer(file.bytes, form);
}

/** The diagnosis stage of a task on a running machine. */
export class LiveExaminer implements Examiner {
  constructor(
    private readonly machine: Machine,
    readonly assessor: Assessor,
  ) {}

  read(given: unknown): Promise<Reading> {
    return answerOn(this.machine, given);
  }

  assess(answer: Answer | null): Assessment {
    return this.assessor.assess(answer);
  }
}
