import { answerOf, isSubmit, saysNoFault, submitWith } from "../protocol/step.ts";
import { FormatError, UNFINISHED } from "./reply/format-error.ts";
import { type Piece, piecesOf } from "./reply/pieces.ts";
import { refuseQuotedTags, withoutReasoning } from "./reply/reasoning.ts";
import { isUnfinished } from "./reply/shell.ts";
import { commandsOf } from "./reply/tool-call.ts";
import type { Reply, ToolCall } from "./reply.ts";

export { withoutReasoning };

export interface Call {
  readonly command: string;
  /** The endpoint's id for it, if it came as a tool call with one. */
  readonly id?: string;
}

/** A reply's commands in order, or else the problem with it, in words for the model. `said` has no reasoning in it. */
export type ParsedReply =
  | { readonly said: string; readonly calls: readonly Call[]; readonly problem?: undefined }
  | { readonly said: string; readonly problem: string };

/** Reads tool calls and plain text alike, since a model offered one often writes the other. Prose is never run. */
export function parseReply(
  { content, toolCalls, cutOff }: Pick<Reply, "content" | "toolCalls" | "cutOff">,
  maxCommandBytes: number,
): ParsedReply {
  const answer = withoutReasoning(content);
  try {
    // It may be half a command, or reasoning whose opening tag was in the prompt.
    if (cutOff) throw new FormatError("It was cut off at the token limit. Be briefer.");
    if (toolCalls.length === 0) refuseQuotedTags(content);
    const { said, calls } =
      toolCalls.length > 0 ? { said: besideCalls(answer), calls: toolCalls.flatMap(readCall) } : readText(answer);
    for (const { command } of calls) refuseUnrunnable(command, maxCommandBytes);
    return { said, calls };
  } catch (error) {
    if (error instanceof FormatError) return { said: answer, problem: error.message };
    throw error;
  }
}

function refuseUnrunnable(command: string, maxBytes: number): void {
  if (command.trim() === "") throw new FormatError("Its command was empty.");
  if (Buffer.byteLength(command) > maxBytes) throw new FormatError(`Its command was over ${maxBytes} bytes long.`);
  if (!isSubmit(command) && isUnfinished(command)) throw new FormatError(UNFINISHED);
}

function readCall(call: ToolCall): Call[] {
  return commandsOf(call).map((command, index) => (index === 0 ? { id: call.id, command } : { command }));
}

/** Some servers parse a call and leave it in the content too. */
function besideCalls(answer: string): string {
  try {
    return without(answer, ofKind([...piecesOf(answer)], "calls"));
  } catch (error) {
    if (error instanceof FormatError) return answer;
    throw error;
  }
}

function readText(answer: string): { said: string; calls: Call[] } {
  if (answer === "") throw new FormatError("It was empty, or held only reasoning.");
  const bare = answer.replace(/^[`*]{1,3}|[`*.]{1,3}$/g, "");
  // Prose may begin with the word and a quotation, so only an object may follow it here.
  if (isSubmit(bare) && (saysNoFault({ command: bare }) || !/^\s*submit\s*["']/i.test(bare)))
    return { said: "", calls: [{ command: submitWith(answerOf({ command: bare })) }] };

  const pieces = [...piecesOf(answer)];
  const written = ofKind(pieces, "calls").flatMap(({ commands }) => commands);
  // An unlabelled block beside a labelled one or a call is a quotation.
  const kind = written.length > 0 || ofKind(pieces, "labelled").length > 0 ? "labelled" : "unlabelled";
  const blocks = ofKind(pieces, kind).flatMap(({ commands }) => commands);
  const [block] = blocks;
  if (blocks.length > 1) throw new FormatError(`It held ${blocks.length} code blocks, and a step takes one.`);
  if (block !== undefined && written.length > 0 && !written.includes(block))
    throw new FormatError("It held a code block and a tool call that differ. Give one of them.");
  const commands = written.length > 0 ? written : blocks;
  if (commands.length === 0) throw new FormatError("It held no command.");
  const said = without(answer, ofKind(pieces, "calls", kind));
  return { said, calls: commands.map((command) => ({ command })) };
}

const ofKind = (pieces: readonly Piece[], ...kinds: Piece["kind"][]) =>
  pieces.filter(({ kind }) => kinds.includes(kind));

function without(text: string, pieces: readonly Piece[]): string {
  const before = pieces.map(({ from }, index) => text.slice(pieces[index - 1]?.to ?? 0, from));
  return (before.join("") + text.slice(pieces.at(-1)?.to ?? 0)).trim();
}
