import { MachineClock, type Usage } from "../clock.ts";
import type { Init } from "../machine.ts";
import type { CgroupVersion } from "./cgroup-settings.ts";
import type { Keeper } from "./keeper.ts";
import type { MachineCgroups } from "./machine-cgroups.ts";
import type { Multiplexer } from "./stream/multiplexer.ts";
import type { Switch } from "./switch.ts";
import { readUsage } from "./usage.ts";

/** A running rootgym-init, wherever it is. */
export interface Launcher {
  readonly stream: Multiplexer;
  readonly cgroupVersion: CgroupVersion;
  readonly slowness: number;
  /** The CPU that a boot, or one look of a grader, may use before a machine counts as burning it. */
  readonly allowanceMs: number;
  /** Its kernel counts as work the time in which another kernel gave it no core. */
  readonly isGuest: boolean;
  assertResponsive(): Promise<void>;
}

/** A boot and a look cost systemd machines this many times the CPU. */
const SYSTEMD_ALLOWANCE = 3;
const sumOf = (members: readonly Member[]): number =>
  members.reduce((sum, { init }) => sum + (init === "systemd" ? SYSTEMD_ALLOWANCE : 1), 0);

export interface Member {
  readonly init: Init;
  readonly keeper: Keeper;
  readonly cgroups: MachineCgroups;
}

/** The machines of one episode. A wait on one may be for another's work, so they share a clock and a priority. */
export class Fleet<Machine extends Member> {
  readonly machines: Machine[] = [];
  /** Those, and their switch. */
  readonly members: Member[] = [];
  readonly clock: MachineClock;
  switch: Switch | undefined;
  #worksWithPriority = 0;

  constructor(
    readonly launcher: Launcher,
    cpus: number,
  ) {
    this.clock = new MachineClock((): Promise<Usage> => readUsage(this.machines.map(({ keeper }) => keeper)), cpus);
  }

  async prioritise(allowanceMs = Number.POSITIVE_INFINITY): Promise<void> {
    // A keeper that is gone shows in the next request too.
    const demote = (): void => void this.#setPrioritised(false).catch(() => {});
    await Promise.all([this.#setPrioritised(true), this.clock.allow(allowanceMs, demote)]);
  }

  async relax(): Promise<void> {
    this.clock.withdraw();
    await this.#setPrioritised(false);
  }

  async withPriority<T>(work: () => Promise<T>): Promise<T> {
    try {
      if (this.#worksWithPriority++ === 0) await this.prioritise(this.launcher.allowanceMs * sumOf(this.machines));
      return await work();
    } finally {
      if (--this.#worksWithPriority === 0) this.relax().catch(() => {});
    }
  }

  async assertHostResponsive(): Promise<void> {
    await this.clock.update();
    if (this.clock.isBurning || (this.clock.seesWaits && !this.launcher.isGuest)) return;
    // Their own load must not be what starves the measurement.
    const werePrioritised = this.machines.some(({ cgroups }) => cgroups.isPrioritised);
    await this.#setPrioritised(false);
    await this.launcher.assertResponsive();
    await this.#setPrioritised(werePrioritised && !this.clock.isBurning);
  }

  async destroy(): Promise<void> {
    this.clock.withdraw();
    await Promise.all(this.members.map(({ keeper }) => keeper.remove()));
  }

  #setPrioritised(isPrioritised: boolean): Promise<unknown> {
    return Promise.all(this.machines.map(({ cgroups }) => cgroups.setPrioritised(isPrioritised)));
  }
}
