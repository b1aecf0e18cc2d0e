import { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { MachineFailure } from "../../sandbox/failures.ts";
import type { TerminalSize, Tunnel } from "../../sandbox/tunnel.ts";
import { SubmitScanner } from "./submit-scanner.ts";

const KILLED = 137;

/** A shell that ends this many times running without a key being pressed will not stay up. */
const MOST_UNPROMPTED_RETURNS = 3;
/** Before each new shell and after each submit, either of which a machine can ask for without end. */
const PAUSE_MS = 200;
const MOST_LINE_CHARACTERS = 200;

type Callback = (error?: Error | null) => void;

export interface LoginRules {
  open(size: TerminalSize): Promise<Tunnel>;
  /** Gives what to print. The shell's later output waits for it. */
  submit(command: string): Promise<string>;
  /** Typed into each new shell. */
  readonly firstLine?: string;
}

/** A terminal in a machine that logs in again whenever its shell ends, so that only `submit` hands the machine in. */
export class Logins extends Duplex {
  /** Nobody is there to type any more, so the output ends with the shell. */
  isUnattended = false;
  #terminal: Tunnel | undefined;
  /** Keys that the terminal has not taken yet, or that were typed while there was none. */
  #typing: { readonly keys: Buffer; readonly done: Callback } | undefined;
  #returns = 0;
  #onRoom = (): void => {};
  #onKeys = (): void => {};

  constructor(
    private readonly rules: LoginRules,
    private size: TerminalSize,
  ) {
    super();
    this.#stayLoggedIn().catch((error: Error) => this.destroy(error));
  }

  resize(size: TerminalSize): void {
    this.size = size;
    this.#terminal?.resize(size);
  }

  say(text: string): void {
    if (text) this.push(text.replaceAll("\n", "\r\n"));
  }

  override _read(): void {
    this.#onRoom();
  }

  override _write(keys: Buffer, _encoding: BufferEncoding, done: Callback): void {
    this.#returns = 0;
    this.#typing = { keys, done };
    this.#onKeys();
    this.#type();
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.#onRoom();
    this.#onKeys();
    if (this.#terminal && !this.#terminal.closed) this.#terminal.once("close", () => done(error)).destroy();
    else done(error);
  }

  #type(): void {
    if (!this.#terminal?.writable || !this.#typing) return;
    const { keys, done } = this.#typing;
    this.#typing = undefined;
    // What a dying shell did not take is lost, as on any console.
    this.#terminal.write(keys, () => done());
  }

  async #stayLoggedIn(): Promise<void> {
    while (!this.destroyed) {
      const isStuck = this.#returns++ >= MOST_UNPROMPTED_RETURNS;
      const status = isStuck ? undefined : await this.#logIn();
      if (this.isUnattended && status !== KILLED) return void this.push(null);
      if (isStuck) await this.#askWithoutShell();
      else if (status === KILLED) this.say("\nThe shell was cut off. Logging in again.\n");
      else this.say("\nThe shell has ended, and nothing is handed in before you type submit. Logging in again.\n");
      await sleep(PAUSE_MS);
    }
  }

  /** The status of the shell, when it has ended. */
  async #logIn(): Promise<number | undefined> {
    try {
      const size = this.size;
      const terminal = await this.rules.open(size);
      if (this.destroyed) return void terminal.destroy();
      this.#terminal = terminal;
      if (size !== this.size) terminal.resize(this.size);
      this.#type();
      await this.#follow(terminal);
      return terminal.exitCode;
    } catch (error) {
      if (this.destroyed || error instanceof MachineFailure) return KILLED;
      throw error;
    } finally {
      this.#terminal?.destroy();
      this.#terminal = undefined;
    }
  }

  async #follow(terminal: Tunnel): Promise<void> {
    const scanner = new SubmitScanner();
    let { firstLine } = this.rules;
    for await (const chunk of terminal as AsyncIterable<Buffer>) {
      if (firstLine && terminal.writable) terminal.write(`${firstLine}\r`);
      firstLine = undefined;
      for (const piece of scanner.take(chunk)) {
        if (this.destroyed) return;
        if (typeof piece === "string") await this.#submit(piece);
        else if (!this.push(piece))
          await new Promise<void>((wake) => {
            this.#onRoom = wake;
          });
      }
    }
  }

  async #submit(command: string): Promise<void> {
    this.say(await this.rules.submit(command));
    await sleep(PAUSE_MS);
  }

  /** A machine with no working shell can still be handed in. */
  async #askWithoutShell(): Promise<void> {
    this.say("No shell stays up. Press Enter to try again, or type submit: ");
    let line = "";
    while (!this.destroyed && !this.isUnattended) {
      const keys = await this.#nextKeys();
      const [typed = "", afterEnter] = keys.split(/[\r\n]/, 2);
      const letters = typed.replace(/[^ -~]/g, "").slice(0, MOST_LINE_CHARACTERS - line.length);
      line += letters;
      this.say(afterEnter === undefined ? letters : `${letters}\n`);
      if (afterEnter !== undefined) return line.trim() ? this.#submit(line) : undefined;
    }
  }

  async #nextKeys(): Promise<string> {
    if (!this.#typing)
      await new Promise<void>((wake) => {
        this.#onKeys = wake;
      });
    const typing = this.#typing;
    this.#typing = undefined;
    typing?.done();
    return typing?.keys.toString() ?? "";
  }
}
