import { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { SUBMIT_NO_FAULT } from "../protocol/step.ts";
import { MachineFailure } from "../sandbox/failures.ts";
import { NO_FAULT_STATUS } from "../sandbox/machine.ts";
import type { TerminalSize, Tunnel } from "../sandbox/tunnel.ts";

const KILLED = 137;

/** A machine that goes down this many times running without a key being pressed is in a reboot loop. */
const MOST_UNPROMPTED_RETURNS = 3;
const RETURN_PAUSE_MS = 200;

type Callback = (error?: Error | null) => void;

/** A terminal in a machine that logs in again after a reboot. Its output ends when the person leaves the shell. */
export class Logins extends Duplex {
  /** What hands the machine in, once the output has ended. */
  command = "submit";
  #terminal: Tunnel | undefined;
  /** Keys that the terminal has not taken yet, or that were typed while there was none. */
  #typing: { readonly keys: Buffer; readonly done: Callback } | undefined;
  #returns = 0;

  constructor(
    private readonly open: (size: TerminalSize) => Promise<Tunnel>,
    private size: TerminalSize,
  ) {
    super();
    this.#stayLoggedIn().catch((error: Error) => this.destroy(error));
  }

  resize(size: TerminalSize): void {
    this.size = size;
    this.#terminal?.resize(size);
  }

  override _read(): void {
    this.#terminal?.resume();
  }

  override _write(keys: Buffer, _encoding: BufferEncoding, done: Callback): void {
    this.#returns = 0;
    this.#typing = { keys, done };
    this.#type();
  }

  override _destroy(error: Error | null, done: Callback): void {
    if (this.#terminal) this.#terminal.once("close", () => done(error)).destroy();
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
    while (!this.destroyed && this.#returns++ < MOST_UNPROMPTED_RETURNS) {
      const status = await this.#logIn();
      if (status === NO_FAULT_STATUS) this.command = SUBMIT_NO_FAULT;
      if (status !== KILLED) break;
      this.push("\r\nThe shell was cut off. Logging in again.\r\n");
      await sleep(RETURN_PAUSE_MS);
    }
    this.push(null);
  }

  /** The status of the shell, when it has ended. */
  async #logIn(): Promise<number | undefined> {
    try {
      const size = this.size;
      const terminal = await this.open(size);
      if (this.destroyed) return void terminal.destroy();
      this.#terminal = terminal;
      if (size !== this.size) terminal.resize(this.size);
      terminal.on("data", (output: Buffer) => this.push(output) || terminal.pause());
      this.#type();
      await new Promise((resolve, reject) => terminal.on("end", resolve).on("close", resolve).on("error", reject));
      return terminal.exitCode;
    } catch (error) {
      if (error instanceof MachineFailure) return KILLED;
      throw error;
    } finally {
      this.#terminal?.destroy();
      this.#terminal = undefined;
    }
  }
}
