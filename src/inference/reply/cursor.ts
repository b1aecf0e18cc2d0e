import { FormatError, MALFORMED } from "./format-error.ts";

/** Spelled out, since `\s` means something else in Python. */
export const SPACE = "[ \\t\\r\\n]*";

/** A pattern for a cursor, which may follow white space. */
export const token = (source: string): RegExp => new RegExp(`${SPACE}(?:${source})`, "y");

/** A place in a text. It only moves forward, which keeps reading linear. */
export class Cursor {
  at = 0;

  constructor(readonly text: string) {}

  /** A sticky pattern matches here, and a global one anywhere ahead. */
  peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    return pattern.exec(this.text);
  }

  take(pattern: RegExp): RegExpExecArray | null {
    const match = this.peek(pattern);
    if (match) this.at = match.index + match[0].length;
    return match;
  }

  need(pattern: RegExp): RegExpExecArray {
    const match = this.take(pattern);
    if (!match) throw new FormatError(MALFORMED);
    return match;
  }

  /** The text up to a global pattern, which is passed too. */
  until(pattern: RegExp): string {
    const from = this.at;
    return this.text.slice(from, this.need(pattern).index);
  }
}
