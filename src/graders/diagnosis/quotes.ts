// Whether an answer points to a faulty value, or only hands over the file that has it.
import { flattened } from "./words.ts";

/** Sound lines of one file that an answer may quote around the faulty one. */
const MOST_CONTEXT_LINES = 8;

/** Both are flattened, and so neighbours share a space. */
function timesIn(text: string, part: string): number {
  let times = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length - 1)) times++;
  return times;
}

/** How many copies of a file an answer holds, however they are cut up or joined. */
function copiesOf(lines: readonly string[], values: readonly string[], cited: string): number {
  const whole = lines.join("");
  const sound = [...new Set(lines)].filter((line) => line.trim() && !values.some((value) => line.includes(value)));
  const copies = sound
    .filter((line) => cited.includes(line))
    .map((line) => timesIn(cited, line) / timesIn(whole, line));
  return Math.round(copies.sort((one, other) => other - one)[MOST_CONTEXT_LINES] ?? 0);
}

/** Whether `cited` has one of the values more often than its copies of the files account for. Only `given` is not flattened. */
export function singlesOut(cited: string, given: readonly string[], files: readonly (readonly string[])[]): boolean {
  const values = given.map(flattened).filter((value) => value.trim());
  return values.some((value) => {
    const times = timesIn(cited, value);
    if (times === 0) return false;
    const pasted = files.map((lines) => copiesOf(lines, values, cited) * timesIn(lines.join(""), value));
    return times > pasted.reduce((sum, count) => sum + count, 0);
  });
}
