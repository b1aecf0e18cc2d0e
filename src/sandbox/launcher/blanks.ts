import type { LaunchedMachine } from "./launched-machine.ts";

/** A burst of resets needs the cores itself, so the stock is made up only once it is over. */
const LULL_MS = 150;

/** Machines booted ahead of need, with nothing running but PID 1. Each is handed out once. */
export class Blanks {
  readonly #stock: Promise<LaunchedMachine | undefined>[] = [];
  readonly #lull = setTimeout(() => this.#restock(), LULL_MS).unref();

  constructor(
    private readonly most: number,
    private readonly boot: () => Promise<LaunchedMachine>,
  ) {}

  /** Undefined if there is none, or it was lost with its launcher. */
  async take(): Promise<LaunchedMachine | undefined> {
    const taken = this.#stock.shift();
    if (this.#stock.length === 0) this.#add();
    this.#lull.refresh();
    const machine = await taken;
    if (machine?.isUp) return machine;
    void machine?.destroy();
    return undefined;
  }

  #restock(): void {
    while (this.#stock.length < this.most) this.#add();
  }

  /** Whoever then boots one for itself is told why that fails. */
  #add(): void {
    this.#stock.push(this.boot().catch(() => undefined));
  }
}
