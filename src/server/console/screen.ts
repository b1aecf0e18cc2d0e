import type { ScreenSize } from "../../protocol/console.ts";
import { MOST_KEPT_BYTES, MOST_KEPT_PIECES } from "./limits.ts";

export type Piece = Buffer | ScreenSize;

/** Cursor keys, line wrap, the cursor, the mouse, the alternate screen and bracketed paste. */
const KEPT_MODES: ReadonlySet<string> = new Set(["1", "7", "25", "1000", "1002", "1006", "1049", "2004"]);
// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds escape sequences
const MODE_CHANGE = /\x1b\[\?([\d;]{1,40})([hl])/g;

/** The latest output of a terminal, with the sizes that it was written for: enough to draw its screen again. */
export class Screen {
  /** Output is kept as Latin-1 text, since a small Buffer holds on to the whole of the one that it was cut from. */
  readonly #pieces: (string | ScreenSize)[] = [];
  #bytes = 0;
  /** As they were before the first piece that is kept. */
  readonly #firstModes = new Map<string, string>();
  #firstSize: ScreenSize;

  constructor(size: ScreenSize) {
    this.#firstSize = size;
  }

  add(piece: Piece): void {
    this.#pieces.push(Buffer.isBuffer(piece) ? piece.toString("latin1") : piece);
    if (Buffer.isBuffer(piece)) this.#bytes += piece.length;
    while (this.#bytes > MOST_KEPT_BYTES || this.#pieces.length > MOST_KEPT_PIECES) this.#forgetFirst();
  }

  /** Begins with a size. */
  replay(): Piece[] {
    const pieces: Piece[] = [this.#firstSize];
    let output = [...this.#firstModes].map(([mode, state]) => `\x1b[?${mode}${state}`).join("");
    for (const piece of this.#pieces) {
      if (typeof piece === "string") output += piece;
      else {
        if (output) pieces.push(Buffer.from(output, "latin1"));
        pieces.push(piece);
        output = "";
      }
    }
    return output ? [...pieces, Buffer.from(output, "latin1")] : pieces;
  }

  #forgetFirst(): void {
    const piece = this.#pieces.shift() ?? "";
    if (typeof piece !== "string") this.#firstSize = piece;
    else {
      this.#bytes -= piece.length;
      for (const [, modes = "", state = ""] of piece.matchAll(MODE_CHANGE)) {
        for (const mode of modes.split(";")) if (KEPT_MODES.has(mode)) this.#firstModes.set(mode, state);
      }
    }
  }
}
