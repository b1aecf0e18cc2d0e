import { isSubmit } from "../../protocol/step.ts";
import type { Cursor } from "./cursor.ts";
import { FormatError, UNFINISHED } from "./format-error.ts";
import { Shell } from "./shell.ts";

export const SHELL_LABELS = new Set(["bash", "sh", "shell"]);

export const NEVER_CLOSED = "Its code block was never closed.";

const LINE = /([^\n]*)\n?/y;
const FENCE = /^(`{3,})([\w-]*)$/;

/** The code of the block whose opening line the cursor has just passed. A fence that the code quotes does not end it. */
export function readBlock(cursor: Cursor, fence: string, label: string, indent: string): string {
  const isShell = SHELL_LABELS.has(label);
  const shell = new Shell();
  const code: string[] = [];
  let follows = isShell || label === "";
  while (cursor.at < cursor.text.length) {
    const written = (cursor.need(LINE)[1] ?? "").replace(/\r$/, "");
    const [, ticks = "", inner] = FENCE.exec(written.trim()) ?? [];
    // An unlabelled block may be a quotation, whose apostrophes open nothing.
    if (ticks.length >= fence.length && !(isShell ? shell.inText : shell.inDocument)) {
      if (inner === "") return code.join("\n");
      if (follows) break;
    }
    // A block indented under a list item would otherwise break its here-documents.
    const line = written.startsWith(indent) ? written.slice(indent.length) : written;
    if (code.length === 0 && isSubmit(line)) follows = false;
    if (follows) shell.read(line);
    code.push(line);
  }
  throw new FormatError(shell.inText ? UNFINISHED : NEVER_CLOSED);
}
