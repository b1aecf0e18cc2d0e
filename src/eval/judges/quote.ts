import { createHash } from "node:crypto";
import { clip } from "../../inference/render.ts";
import type { Answer, Diagnosis } from "../../protocol/diagnosis.ts";

/** What a judge is shown. Only the key is ours, and even that holds names from the machine. */
export interface Case {
  readonly ticket: string | null;
  readonly key: Diagnosis["key"];
  readonly transcript?: readonly object[];
  readonly answer: Answer | null;
}

/** No text can hold the hash of a record that it is part of. */
export function markOf(record: Case): string {
  const { transcript = [], ...rest } = record;
  const hash = createHash("sha256");
  for (const part of [rest, ...transcript]) hash.update(JSON.stringify(part));
  return `r${hash.digest("hex").slice(0, 16)}`;
}

const MOST_TEXT_CHARS = 16_384;
/** Below this a text says too little, so steps are left out instead. */
const BRIEF_CHARS = 300;
const LEAST_CHARS = 60;
const MOST_STEPS = 200;
const SHRINK = 0.7;

/**
 * The fullest quotation that `fits`, or else the shortest. Texts are cut first, then steps from the middle. The key is
 * never cut, and the ticket and the answer are given more room than a step, so a flood of output cannot push them out.
 */
export function quote({ ticket, key, transcript, answer }: Case, fits: (quoted: string) => boolean): string {
  let textChars = MOST_TEXT_CHARS;
  let steps = Math.min(transcript?.length ?? 0, MOST_STEPS);
  for (;;) {
    const json = JSON.stringify({
      ticket: clipped(ticket, textChars * 8),
      key,
      transcript: transcript && clipped(ends(transcript, steps), textChars),
      answer: answer && { ...clipped(answer, textChars * 4), evidence: clipped(answer.evidence, textChars) },
    });
    // Escaping is slow and only lengthens, so it waits until the rest fits.
    if ((fits(json) && fits(inert(json))) || textChars <= LEAST_CHARS) return inert(json);
    if (textChars <= BRIEF_CHARS && steps > 2) steps = Math.max(Math.floor(steps * SHRINK), 2);
    else textChars = Math.floor(textChars * SHRINK);
  }
}

function ends(transcript: readonly object[], kept: number): readonly object[] {
  const steps_left_out = transcript.length - kept;
  if (steps_left_out === 0) return transcript;
  const head = Math.floor(kept / 2);
  return [...transcript.slice(0, head), { steps_left_out }, ...transcript.slice(head + steps_left_out)];
}

function clipped<Value>(value: Value, mostChars: number): Value {
  return JSON.parse(
    JSON.stringify(value, (_, each: unknown) => (typeof each === "string" ? clip(each, mostChars) : each)),
  );
}

/** One line of JSON that cannot spell a tag, a line break, or a chat template's token such as <|im_end|> or [INST]. */
function inert(json: string): string {
  const spelled = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(/[<\u0085\u2028\u2029]|\[(?=\/?[A-Z_]{3,}\])/g, spelled);
}
