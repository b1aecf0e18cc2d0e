import { FormatError } from "./format-error.ts";
import { withHarmonyTokens, withoutAnalysis } from "./harmony.ts";
import { piecesOf } from "./pieces.ts";

const OPENS = /<(?:seed:)?think(?:ing)?>|\[THINK\]|◁think▷|<\|channel>thought/i;
const CLOSES = /<\/(?:seed:)?think(?:ing)?>|\[\/THINK\]|◁\/think▷|<channel\|>/i;
const END_OF_TURN = /(?:<\|(?:im_end|eot_id|eom_id|endoftext)\|>|<｜end▁of▁sentence｜>|<\/s>)$/;
const STARTS = new RegExp(`^(?:${OPENS.source}|(?:<\\|start\\|>assistant)?<\\|channel\\|>analysis)`, "i");
const ENDS = new RegExp(`${CLOSES.source}|<\\|end\\|>`, "i");
const ANY_TAG = new RegExp(`${OPENS.source}|${CLOSES.source}|<\\|channel\\|>`, "i");

/** Keeps what follows the last closing tag, up to any block that was never closed. */
export function withoutReasoning(content: string): string {
  const answer = withoutAnalysis(withHarmonyTokens(content.trim())).split(CLOSES).at(-1) ?? "";
  return (answer.split(OPENS)[0] ?? "").trim().replace(END_OF_TURN, "").trim();
}

/** What stands before the last closing tag. */
export function writtenReasoning(content: string): string {
  const thoughts = content.split(CLOSES).slice(0, -1);
  return thoughts.map((thought) => thought.replace(OPENS, "").trim()).join("\n\n");
}

/** Cutting at a tag that a command only quotes would lay bare whatever else it quotes. */
export function refuseQuotedTags(content: string): void {
  const text = withHarmonyTokens(content.trim());
  const end = ENDS.exec(text);
  // With no opening tag, the answer may begin at the start or after the first closing one.
  if ((!STARTS.test(text) && quotesTag(text)) || (end && quotesTag(text.slice(end.index + end[0].length))))
    throw new FormatError("Its command held a tag that marks reasoning. Write such a tag in two pieces.");
}

function quotesTag(text: string): boolean {
  if (!ANY_TAG.test(text)) return false;
  try {
    for (const { commands } of piecesOf(text)) if (commands.some((command) => ANY_TAG.test(command))) return true;
  } catch (error) {
    // Reasoning need not be well formed.
    if (!(error instanceof FormatError)) throw error;
  }
  return false;
}
