// The one socket between a machine and its desk. All that comes over it is the agent's, and may be anything.
import { readFileSync } from "node:fs";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { MachineFailure } from "../../sandbox/failures.ts";
import type { Entry } from "../../sandbox/files.ts";
import type { Machine } from "../../sandbox/machine.ts";
import { type Printed, runCommand } from "./command.ts";
import type { Desk } from "./desk.ts";

const PROGRAM = "/usr/local/bin/desk";
const UPLINK = "/run/desk-uplink.sock";
export const MOST_REQUEST_BYTES = 8192;

/** An episode may keep a reader busy for a quarter of the time, once its allowance is spent. */
const BUDGET = { allowanceMs: 3000, share: 0.25, leastCostMs: 5 };

const Words = z.array(z.string()).max(64);
const UNREADABLE: Printed = { stdout: "", stderr: "desk: a request is a JSON list of up to 64 words\n", status: 2 };

let program: string | undefined;

export function deskProgram(): Entry {
  program ??= readFileSync(new URL("desk.py", import.meta.url), "utf8");
  return { kind: "file", path: PROGRAM, content: program, mode: 0o755 };
}

export class DeskLine {
  #failure: unknown;
  #socket: Duplex | undefined;
  #opening: Promise<void> | undefined;
  /** When all that was asked so far will have been paid for. */
  #paidAt = 0;

  constructor(
    private readonly machine: Machine,
    private readonly desk: Desk,
  ) {}

  /** Opens it if it is not open, as at first and after a reboot. On a machine that is wrecked it stays down. */
  ensureOpen(): Promise<void> {
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #open(): Promise<void> {
    if (this.#socket && !this.#socket.destroyed && this.machine.isUp) return;
    this.close();
    try {
      await this.machine.ensureUp();
      await this.machine.run([PROGRAM, "--relay", UPLINK], { maxBytes: 1024 });
      this.#socket = await this.machine.connect({ path: UPLINK });
      void this.#serve(this.#socket);
    } catch (error) {
      if (!(error instanceof MachineFailure)) throw error;
    }
  }

  /** Throws our own failure, such as a world that could not be read, so that the episode gets no score. */
  assertSound(): void {
    if (this.#failure) throw this.#failure;
  }

  close(): void {
    this.#socket?.destroy();
  }

  /** Nothing is read while a request is being answered, so a flood waits in the machine's own memory. */
  async #serve(socket: Duplex): Promise<void> {
    try {
      for await (const request of linesOf(socket)) {
        const reply = `${JSON.stringify(await this.#answer(request))}\n`;
        if (socket.destroyed) return;
        await new Promise((sent) => socket.write(reply, sent));
      }
    } catch {
      // The machine has dropped the line, or is gone.
    } finally {
      socket.destroy();
    }
  }

  async #answer(request: string): Promise<Printed> {
    await this.#waitForBudget();
    const start = performance.now();
    try {
      const words = Words.safeParse(jsonIn(request)).data;
      return words ? await runCommand(this.desk, words) : UNREADABLE;
    } catch (error) {
      this.#failure ??= error;
      throw error;
    } finally {
      this.#spend(performance.now() - start);
    }
  }

  #spend(ms: number): void {
    this.#paidAt = Math.max(this.#paidAt, performance.now()) + Math.max(ms, BUDGET.leastCostMs) / BUDGET.share;
  }

  async #waitForBudget(): Promise<void> {
    const waitMs = this.#paidAt - performance.now() - BUDGET.allowanceMs / BUDGET.share;
    if (waitMs > 0) await sleep(waitMs, undefined, { ref: false });
  }
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Ends at a line that is too long. */
async function* linesOf(socket: Duplex): AsyncGenerator<string> {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    for (let end = pending.indexOf("\n"); end >= 0 && end < MOST_REQUEST_BYTES; end = pending.indexOf("\n")) {
      yield pending.toString("utf8", 0, end);
      pending = pending.subarray(end + 1);
    }
    if (pending.length >= MOST_REQUEST_BYTES) return;
  }
}
