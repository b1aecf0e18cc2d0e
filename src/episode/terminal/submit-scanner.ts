import { typedSubmit } from "../../protocol/person.ts";
import { SUBMIT_MARK } from "../../sandbox/submit-mark.ts";
import { MOST_ANSWER_BYTES } from "../read-answer.ts";

/** An answer comes twice: as arguments, and as the line that was typed. */
export const MOST_MARK_BYTES = 2 * MOST_ANSWER_BYTES + 1024;

const START = Buffer.from(SUBMIT_MARK.start);
const TOO_LONG = Buffer.from(`Not submitted. An answer may have at most ${MOST_ANSWER_BYTES} bytes.\r\n`);

/** Takes the submits out of a terminal's output. */
export class SubmitScanner {
  /** The end of the last chunk, if a mark may begin there. */
  #held: Buffer = Buffer.alloc(0);
  #mark: { readonly parts: Buffer[]; bytes: number } | undefined;

  /** Gives output as bytes, and each submit as its command. */
  *take(chunk: Buffer): Generator<Buffer | string> {
    let rest = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    this.#held = Buffer.alloc(0);
    while (rest.length > 0) rest = yield* this.#mark ? this.#readMark(this.#mark, rest) : this.#readOutput(rest);
  }

  *#readOutput(bytes: Buffer): Generator<Buffer, Buffer> {
    const start = bytes.indexOf(START);
    if (start >= 0) {
      if (start > 0) yield bytes.subarray(0, start);
      this.#mark = { parts: [], bytes: 0 };
      return bytes.subarray(start + START.length);
    }
    const last = bytes.lastIndexOf(START.subarray(0, 1));
    const end = last >= 0 && START.subarray(0, bytes.length - last).equals(bytes.subarray(last)) ? last : bytes.length;
    if (end > 0) yield bytes.subarray(0, end);
    this.#held = Buffer.from(bytes.subarray(end));
    return Buffer.alloc(0);
  }

  *#readMark(mark: { readonly parts: Buffer[]; bytes: number }, bytes: Buffer): Generator<Buffer | string, Buffer> {
    const end = bytes.indexOf(SUBMIT_MARK.end);
    const part = end < 0 ? bytes : bytes.subarray(0, end);
    mark.parts.push(Buffer.from(part));
    mark.bytes += part.length;
    if (end >= 0 || mark.bytes > MOST_MARK_BYTES) {
      this.#mark = undefined;
      yield mark.bytes > MOST_MARK_BYTES ? TOO_LONG : commandIn(Buffer.concat(mark.parts).toString());
    }
    return bytes.subarray(part.length + 1);
  }
}

function commandIn(mark: string): string {
  const [words = "", history = ""] = mark.replaceAll("\r", "").split(SUBMIT_MARK.between);
  return typedSubmit(words, history.trim().replace(/^\d+\*?\s+/, ""));
}
