import { setTimeout as sleep } from "node:timers/promises";
import type { Clock } from "../clock.ts";
import { HostFailure, MachineFailure } from "../failures.ts";
import type { Keeper } from "./keeper.ts";

const BOOT_ATTEMPTS = 5;
/** So that a machine which reboots at boot costs nothing between steps. */
const MOST_OWN_BOOTS = 3;

/** The two halves of a boot, and what they need. */
export interface Bootable {
  readonly keeper: Keeper;
  readonly clock: Clock;
  readonly slowness: number;
  /** Between the request to shut down and KILL. */
  readonly graceMs: number;
  powerOn(): Promise<void>;
  startServices(): Promise<void>;
  withPriority<T>(work: () => Promise<T>): Promise<T>;
}

/** Takes one machine down and up, one boot at a time. */
export class Power {
  #poweringOn: Promise<void> | undefined;
  #booting: Promise<void> | undefined;
  #ownBootsLeft = MOST_OWN_BOOTS;
  #wantsBoot = false;

  constructor(private readonly machine: Bootable) {}

  async reboot(): Promise<void> {
    await this.halt(this.machine.graceMs);
    await this.#booting?.catch(() => {});
    await this.ensureUp();
  }

  /** A boot that is under way is cut short, as soon as there is a machine to halt. */
  async halt(graceMs: number): Promise<void> {
    this.#wantsBoot = false;
    await this.#poweringOn?.catch(() => {});
    await this.machine.keeper.halt(graceMs, this.machine.clock);
  }

  async ensureUp(): Promise<void> {
    if (!this.machine.keeper.isUp) {
      this.#wantsBoot = false;
      this.#booting ??= this.machine
        .withPriority(() => this.#boot())
        .catch((error: unknown) => {
          // Nobody may be waiting any more, and a machine that we left half booted must never be graded.
          if (error instanceof HostFailure) this.machine.keeper.lose(error);
          throw error;
        })
        .finally(() => {
          this.#booting = undefined;
          this.#bootIfWanted();
        });
    }
    await this.#booting;
  }

  /** It has gone down of its own accord. */
  bootAgain(): void {
    this.#wantsBoot = !this.machine.keeper.isSwitchedOff;
    this.#bootIfWanted();
  }

  allowMoreBoots(): void {
    this.#ownBootsLeft = MOST_OWN_BOOTS;
    this.#bootIfWanted();
  }

  #bootIfWanted(): void {
    if (!this.#wantsBoot || this.#booting || this.#ownBootsLeft === 0) return;
    this.#ownBootsLeft -= 1;
    // A failure of ours has lost the machine, which its next request shows.
    this.ensureUp().catch(() => {});
  }

  async #boot(): Promise<void> {
    this.#poweringOn = this.#powerOnAgain();
    await this.#poweringOn;
    await this.machine.startServices();
  }

  async #powerOnAgain(): Promise<void> {
    for (let attempt = 1; !this.machine.keeper.isUp; attempt++) {
      try {
        await this.machine.powerOn();
      } catch (error) {
        // The kernel frees the last boot's memory a little later.
        if (!(error instanceof MachineFailure) || attempt === BOOT_ATTEMPTS) throw error;
        await sleep(100 * this.machine.slowness);
      }
    }
  }
}
