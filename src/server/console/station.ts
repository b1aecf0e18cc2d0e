import { type LoginRules, Logins } from "../../episode/terminal/logins.ts";
import type { ScreenSize } from "../../protocol/console.ts";
import { invalid } from "../../protocol/errors.ts";
import { Display } from "./display.ts";
import { hostTerminal, type Terminal } from "./terminal.ts";

/** One of a person's terminals, from the shell to whichever page shows it. */
export class Station {
  readonly display = new Display();
  #size: ScreenSize = { rows: 24, columns: 80 };
  #logins: Logins | undefined;
  #terminal: Terminal | undefined;

  constructor(
    private readonly rules: LoginRules,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  get size(): ScreenSize {
    return this.#size;
  }

  /** Resolves once it takes keys. */
  async logIn(): Promise<void> {
    if (this.#logins) return;
    const logins = new Logins(this.rules, this.#size);
    this.#logins = logins;
    const fail = (error: unknown): unknown => this.#logins === logins && this.onFailure(error);
    logins.on("error", fail);
    try {
      const terminal = await hostTerminal(logins, this.#size);
      if (this.#logins !== logins) return void terminal.output.destroy();
      this.#terminal = terminal;
      terminal.resize(this.#size);
      this.display.follow(terminal.output).catch(fail);
    } catch (error) {
      fail(error);
    }
  }

  async logOut(): Promise<void> {
    const [logins, terminal] = [this.#logins, this.#terminal];
    this.#logins = this.#terminal = undefined;
    terminal?.output.destroy();
    if (logins && !logins.closed) await new Promise((closed) => logins.once("close", closed).destroy());
  }

  /** False if there is no shell to take them. */
  type(keys: Buffer, mostWaiting: number): boolean {
    if (!this.#terminal || keys.length === 0) return false;
    if (this.#terminal.backlog + keys.length > mostWaiting) {
      throw invalid("keys", `were dropped, since at most ${mostWaiting} bytes may wait for the machine to read them`);
    }
    this.#terminal.type(keys);
    return true;
  }

  resize(size: ScreenSize): void {
    this.#size = size;
    this.display.resized(size);
    this.#terminal?.resize(size);
  }
}
