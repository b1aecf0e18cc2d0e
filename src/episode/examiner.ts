import { type Assessment, Assessor } from "../graders/diagnosis/assessor.ts";
import type { Key } from "../graders/diagnosis/key.ts";
import { Jury } from "../graders/jury.ts";
import { ANSWER_PATH, type Answer } from "../protocol/diagnosis.ts";
import { Refusal } from "../sandbox/failures.ts";
import type { Machine } from "../sandbox/machine.ts";
import type { Incident } from "../tasks/kit/task.ts";
import { MOST_ANSWER_BYTES, type Reading, readAnswer } from "./read-answer.ts";
import type { Examiner } from "./scenario.ts";

const READ_TIMEOUT_MS = 5000;

export const assessorOf = ({ furniture, healthy, poison }: Incident, key: Key): Assessor =>
  new Assessor(key, [...furniture, ...healthy, ...poison]);

/** The diagnosis stage of a task on a running machine. */
export class LiveExaminer implements Examiner {
  constructor(
    private readonly machine: Machine,
    readonly assessor: Assessor,
  ) {}

  async read(given: unknown): Promise<Reading> {
    if (given !== undefined) return readAnswer(given);
    const { machine } = this;
    const jury = new Jury(machine);
    let bytes: Buffer | undefined;
    const readFile = async (): Promise<void> => {
      bytes = await machine.files.read(ANSWER_PATH, MOST_ANSWER_BYTES);
    };
    const fault = await jury.attempt(readFile, jury.clock() + READ_TIMEOUT_MS * machine.slowness);
    if (fault instanceof Refusal && fault.code === "EFBIG")
      return { problem: `${ANSWER_PATH} is over the limit of ${MOST_ANSWER_BYTES} bytes.` };
    if (fault) return { problem: `The answer cannot be read: ${fault.message}.` };
    return bytes ? readAnswer(bytes) : { problem: `No answer came with submit, and there is no ${ANSWER_PATH}.` };
  }

  assess(answer: Answer | null): Assessment {
    return this.assessor.assess(answer);
  }
}
