import type { Result } from "../../eval/format.ts";

const BAR_CHARS = 24;
const ERASE_LINE = "\r\x1b[K";

type Screen = Pick<NodeJS.WriteStream, "isTTY" | "columns" | "write">;

/** A bar on the last line of a terminal. Anywhere else it only counts. */
export class Progress {
  readonly isDrawn: boolean;
  readonly #began = performance.now();
  #played = 0;
  #errored = 0;
  #solved: number;

  constructor(
    private readonly total: number,
    /** The episodes that were graded before this sitting. */
    private readonly before: readonly Result[],
    private readonly screen: Screen = process.stderr,
  ) {
    this.isDrawn = Boolean(screen.isTTY) && process.env.TERM !== "dumb";
    this.#solved = before.filter(({ solved }) => solved).length;
    this.above(() => {});
  }

  get position(): string {
    return `${this.before.length + this.#played}/${this.total}`;
  }

  count({ solved, error }: Result): void {
    this.above(() => {
      this.#played += 1;
      if (solved) this.#solved += 1;
      if (error) this.#errored += 1;
    });
  }

  /** Takes the bar away while `print` runs. */
  above(print: () => void): void {
    this.erase();
    print();
    if (this.isDrawn) this.screen.write(this.#bar().slice(0, (this.screen.columns || 80) - 1));
  }

  erase(): void {
    if (this.isDrawn) this.screen.write(ERASE_LINE);
  }

  #bar(): string {
    const done = this.before.length + this.#played;
    const bar = "█".repeat(Math.floor((BAR_CHARS * done) / this.total)).padEnd(BAR_CHARS, "░");
    const secondsLeft = ((performance.now() - this.#began) / 1000 / this.#played) * (this.total - done);
    const left = secondsLeft < 90 ? `${Math.ceil(secondsLeft)} s` : `${Math.round(secondsLeft / 60)} min`;
    const parts = [
      `${this.#solved} solved`,
      this.#errored > 0 && `${this.#errored} errored`,
      this.#played > 0 && `${left} left`,
    ];
    return `${bar} ${this.position}  ${parts.filter(Boolean).join(", ")}`;
  }
}
