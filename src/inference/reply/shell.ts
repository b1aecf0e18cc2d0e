import { Cursor } from "./cursor.ts";

const SYNTAX = /\\.?|\$?\(\(|\$[({'$]|<<<?|["'()}]|(?<![^ \t;&|(])#/gs;
const IN_QUOTES = new Map([
  ["'", /'/g],
  ["$'", /\\.|'/gs],
  ['"', /\\.|\$\(\(|\$[({$]|"/gs],
]);
// A bracket after the word makes it a shift, as in a[1<<2].
const DELIMITER = /(-?)[ \t]*((?:'[^']{0,99}'|"[^"]{0,99}"|\\[^\n]|[^ \t;&|<>()'"`\\\]]){1,99})(?![^ \t;&|<>()`])/y;

/** Follows a command line by line, far enough to tell code from the text that it quotes. */
export class Shell {
  /** What is open, innermost last. Each parenthesis of arithmetic is a "((". */
  readonly #open: string[] = [];
  readonly #documents: { readonly end: string; readonly tabbed: boolean }[] = [];
  #ended = 0;
  #inBody = false;

  get inDocument(): boolean {
    return this.#ended < this.#documents.length;
  }

  get inText(): boolean {
    return this.inDocument || IN_QUOTES.has(this.#inner);
  }

  get #inner(): string {
    return this.#open.at(-1) ?? "";
  }

  read(line: string): void {
    const document = this.#documents[this.#ended];
    if (this.#inBody && document) {
      if ((document.tabbed ? line.replace(/^\t+/, "") : line) === document.end) this.#ended++;
      this.#inBody = this.inDocument;
      return;
    }
    const cursor = new Cursor(line);
    for (;;) {
      const found = cursor.take(IN_QUOTES.get(this.#inner) ?? SYNTAX)?.[0];
      if (found === "\\") return;
      const inCode = this.#inner === "" || this.#inner === "(";
      if (found === undefined || (found === "#" && inCode)) break;
      if (found === "<<" && inCode) this.#expectDocument(cursor);
      else this.#nest(found);
    }
    this.#inBody = this.inDocument && !IN_QUOTES.has(this.#inner);
  }

  #expectDocument(cursor: Cursor): void {
    const [, dash, word] = cursor.take(DELIMITER) ?? [];
    if (word) this.#documents.push({ end: word.replace(/['"\\]/g, ""), tabbed: dash === "-" });
  }

  #nest(found: string): void {
    const inner = this.#inner;
    if (found === CLOSERS.get(inner)) this.#open.pop();
    else if (found === "((" || found === "$((") this.#open.push("((", "((");
    else if (found === "$(") this.#open.push("(");
    else if (found === "(" && inner !== "${") this.#open.push(inner === "((" ? inner : found);
    else if (found === "${" || IN_QUOTES.has(found)) this.#open.push(found);
  }
}

const CLOSERS = new Map(Object.entries({ "'": "'", "$'": "'", '"': '"', "(": ")", "((": ")", "${": "}" }));

/** Bash would run the start of such a command, or write half of a file. */
export function isUnfinished(command: string): boolean {
  const shell = new Shell();
  for (const line of command.split("\n")) shell.read(line);
  return shell.inText;
}
