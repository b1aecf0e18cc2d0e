import { MachineFailure } from "../../sandbox/failures.ts";
import type { Machine } from "../../sandbox/machine.ts";
import { SUBMIT_SCRIPT } from "../../sandbox/submit-mark.ts";

/** It comes before the image's in every PATH. */
const PATH = "/usr/local/bin/submit";
const IMAGES_OWN = "/usr/bin/submit";

/** Lends machines a `submit` that works after `sudo -i` or ssh. An agent's machines never get it. */
export class SubmitProgram {
  #installing: Promise<unknown> | undefined;

  constructor(private readonly machines: readonly Machine[]) {}

  async install(): Promise<void> {
    this.#installing ??= this.#onEach(async (machine) => {
      // Or a search for recent changes would find it.
      const mtime = (await machine.image.stat(IMAGES_OWN))?.mtime;
      await machine.install([{ kind: "file", path: PATH, content: SUBMIT_SCRIPT, mode: 0o755, mtime }]);
    });
    await this.#installing;
  }

  /** So that the grader sees only what the person has done. */
  async remove(): Promise<void> {
    if (!this.#installing) return;
    await this.#installing;
    await this.#onEach(async (machine) => {
      if (!machine.isSwitchedOff) await machine.ensureUp();
      await machine.install([{ kind: "absent", path: PATH }]);
    });
  }

  /** A machine that is down or full goes without, and the login shell's own `submit` still works. */
  #onEach(work: (machine: Machine) => Promise<void>): Promise<unknown> {
    const unlessOurs = (error: unknown): void => {
      if (!(error instanceof MachineFailure)) throw error;
    };
    return Promise.all(this.machines.map((machine) => work(machine).catch(unlessOurs)));
  }
}
