import { NEVER_CLOSED, readBlock, SHELL_LABELS } from "./block.ts";
import { Cursor, token } from "./cursor.ts";
import { END_IN_DOUBT, FormatError } from "./format-error.ts";
import { PREFIX } from "./markup.ts";
import { BARE_CALL, readWrittenCalls, TAGGED_CALL } from "./written-calls.ts";

/** A stretch of a reply that may be meant to run. */
export interface Piece {
  readonly kind: "calls" | "labelled" | "unlabelled";
  readonly commands: readonly string[];
  readonly from: number;
  readonly to: number;
}

const NEXT = new RegExp(`(\`+)|(${TAGGED_CALL})|(?<![^\\n])[ \\t]*(?:${BARE_CALL})`, "g");
// Models also open a fence at the end of a sentence.
const LABEL = / ?([\w-]*)[ \t\r]*(?:\n|$)/y;
const INLINE_CODE = /[^`\n]+`+/y;
const CALL_LABELS = new Set(["", "json", "xml", "tool_call", "tool_code"]);
const CALL = token(`${TAGGED_CALL}|${BARE_CALL}`);
const FENCE = token("```+");
const END = token("$");
const VALUE_END = new RegExp(`</${PREFIX}(?:parameter|function|invoke|arg_value)>|<\\|"\\|>`);

/** Reads from left to right, so that what one piece quotes is never taken for another. */
export function* piecesOf(text: string): Generator<Piece> {
  const cursor = new Cursor(text);
  let afterCalls: number | undefined;
  const refuseStrayEnd = (to: number) => {
    if (afterCalls !== undefined && VALUE_END.test(text.slice(afterCalls, to))) throw new FormatError(END_IN_DOUBT);
  };
  for (let found = cursor.take(NEXT); found; found = cursor.take(NEXT)) {
    const [, ticks, tag] = found;
    const piece = ticks ? readFenced(cursor, ticks) : readUnfenced(cursor, found.index, tag !== undefined);
    if (piece?.kind === "calls") {
      refuseStrayEnd(piece.from);
      afterCalls = piece.to;
    }
    if (piece) yield piece;
  }
  refuseStrayEnd(text.length);
}

function readUnfenced(cursor: Cursor, from: number, tagged: boolean): Piece {
  cursor.at = from;
  const commands = readWrittenCalls(cursor);
  if (!tagged && !cursor.peek(END)) throw new FormatError("It went on after its tool call. End with the call.");
  return { kind: "calls", commands, from, to: cursor.at };
}

function readFenced(cursor: Cursor, ticks: string): Piece | undefined {
  const from = cursor.at - ticks.length;
  const label = ticks.length < 3 ? undefined : cursor.take(LABEL)?.[1]?.toLowerCase();
  if (label === undefined) {
    cursor.take(INLINE_CODE);
    return undefined;
  }
  if (CALL_LABELS.has(label) && cursor.peek(CALL)) {
    const commands = readWrittenCalls(cursor);
    if (!cursor.take(FENCE)) throw new FormatError(NEVER_CLOSED);
    return { kind: "calls", commands, from, to: cursor.at };
  }
  const before = cursor.text.slice(cursor.text.lastIndexOf("\n", from) + 1, from);
  const indent = before.trim() === "" ? before : "";
  const commands = [readBlock(cursor, ticks, label, indent)];
  if (label !== "" && !SHELL_LABELS.has(label)) return undefined;
  return { kind: label === "" ? "unlabelled" : "labelled", commands, from: from - indent.length, to: cursor.at };
}
