import type { Readable, Writable } from "node:stream";
import { messageOf } from "../../protocol/errors.ts";
import { HostFailure, MachineFailure, Starvation } from "../failures.ts";
import type { Machine, MachineSpec, Sandbox } from "../machine.ts";
import { LATE, within } from "../waiting.ts";
import { Blanks } from "./blanks.ts";
import { type CgroupVersion, launcherSettings } from "./cgroup-settings.ts";
import { LaunchedMachine } from "./launched-machine.ts";
import { allowanceAt, assertNotStarved, isStarved, MOST_SLOWNESS, measurePace, type Pace, slownessAt } from "./pace.ts";
import { failureOf } from "./stream/channel.ts";
import { counted } from "./stream/message.ts";
import { Multiplexer } from "./stream/multiplexer.ts";

/** A stream to a rootgym-init that has just been started, and what it needs to know of its surroundings. */
export interface Transport {
  readonly input: Readable;
  readonly output: Writable;
  readonly imagePath: string;
  readonly cgroups: { readonly version: CgroupVersion; readonly parents: readonly string[] };
  readonly startTimeoutMs: number;
  /** Called after the stream has ended. Resolves when the other side is gone, with whatever it last printed. */
  stop(): Promise<string>;
}

interface Launcher {
  readonly transport: Transport;
  readonly stream: Multiplexer;
}

const CALIBRATION_PROGRAMS = 10;
const YARDSTICK_PROGRAMS = 32;
const YARDSTICK_PATIENCE_MS = 2500;

/** A sandbox is a launcher at the far end of a link. If that dies or hangs, its machines are lost and another is started. */
export class LauncherSandbox implements Sandbox {
  readonly kind: Sandbox["kind"];
  readonly image: string;
  readonly systemdImage: string;
  readonly cores: number;
  readonly capacity: number;
  description: string;
  /** Until it has been measured, the worst is assumed. */
  slowness = MOST_SLOWNESS;
  #allowanceMs = Number.POSITIVE_INFINITY;
  #launcher: Promise<Launcher> | undefined;
  #yardstick: Promise<void> | undefined;
  #blanks: Blanks | undefined;
  #forSystemd: Promise<LauncherSandbox> | undefined;
  /** What that gave. Closing does not wait for a build. */
  #ready: LauncherSandbox | undefined;
  #isClosed = false;

  constructor(
    facts: Pick<Sandbox, "kind" | "image" | "systemdImage" | "cores" | "capacity" | "description">,
    private readonly connect: () => Transport,
    /** A launcher serves one image, so systemd machines have one of their own. Absent in that one. */
    private readonly makeForSystemd?: () => Promise<LauncherSandbox>,
  ) {
    this.kind = facts.kind;
    this.image = facts.image;
    this.systemdImage = facts.systemdImage;
    this.cores = facts.cores;
    this.capacity = facts.capacity;
    this.description = `${facts.kind} sandbox${facts.description && ` (${facts.description})`}.`;
  }

  /** Proves the host by running a machine on it, and measures its speed. */
  async open(passedOver: readonly string[]): Promise<void> {
    this.description = [this.description, ...passedOver].join(" ");
    try {
      const pace = await this.#measure(CALIBRATION_PROGRAMS).catch(async (error: unknown) => {
        // Once in a long while an emulated guest hangs at its first machine. That says nothing of the host.
        const launcher = await this.#launcher?.catch(() => undefined);
        if (!launcher || launcher.stream.isAlive) throw error;
        return this.#measure(CALIBRATION_PROGRAMS);
      });
      this.slowness = slownessAt(pace);
      this.#allowanceMs = allowanceAt(pace);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  bootAhead(count: number): void {
    this.#blanks ??= new Blanks(count, () => this.#boot({ hostname: "blank" }));
  }

  prepareSystemd(): Promise<LauncherSandbox> {
    this.#forSystemd ??= this.#openForSystemd().catch((error: unknown) => {
      this.#forSystemd = undefined;
      throw error;
    });
    return this.#forSystemd;
  }

  async #openForSystemd(): Promise<LauncherSandbox> {
    const other = await this.makeForSystemd?.();
    await other?.open([]);
    this.#ready = other;
    if (!this.#isClosed) return other ?? this;
    await other?.close();
    throw new HostFailure("the sandbox was shut down");
  }

  async create(spec: MachineSpec, ...others: MachineSpec[]): Promise<Machine> {
    if ([spec, ...others].some(({ init }) => init === "systemd"))
      return (await this.prepareSystemd()).#boot(spec, ...others);
    const isPlain = !(
      spec.volumes?.length ||
      spec.resources ||
      spec.init === "none" ||
      spec.links ||
      others.length > 0
    );
    const blank = isPlain ? await this.#blanks?.take() : undefined;
    try {
      await blank?.rename(spec.hostname);
      if (blank) return blank;
    } catch {
      // It was lost just now, with its launcher.
      void blank?.destroy();
    }
    return this.#boot(spec, ...others);
  }

  async #boot(spec: MachineSpec, ...others: MachineSpec[]): Promise<LaunchedMachine> {
    const { stream, transport } = await this.#liveLauncher();
    const launcher = {
      stream,
      cgroupVersion: transport.cgroups.version,
      slowness: this.slowness,
      allowanceMs: this.#allowanceMs,
      isGuest: this.kind === "vm",
      assertResponsive: (): Promise<void> => this.#assertResponsive(),
    };
    return LaunchedMachine.create(launcher, spec, ...others);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const launcher = await this.#launcher?.catch(() => undefined);
    launcher?.stream.fail(new HostFailure("the sandbox was shut down"));
    await Promise.all([launcher?.transport.stop(), this.#ready?.close()]);
  }

  /** Callers share one measurement, so that measuring does not add to the load. */
  #assertResponsive(): Promise<void> {
    this.#yardstick ??= this.#timeYardstick()
      .then(async (pace) => {
        // One slow sample can be a passing hiccup, such as the end of a boot. Starvation lasts.
        if (isStarved(pace, this.slowness)) assertNotStarved(await this.#timeYardstick(), this.slowness);
      })
      .finally(() => {
        this.#yardstick = undefined;
      });
    return this.#yardstick;
  }

  async #timeYardstick(): Promise<Pace> {
    const pace = await within(YARDSTICK_PATIENCE_MS, this.#measure(Math.round(YARDSTICK_PROGRAMS / this.slowness)));
    if (pace === LATE) throw new Starvation("a new machine does not start in time");
    return pace;
  }

  /** On a machine of its own, which no agent has touched. */
  async #measure(programs: number): Promise<Pace> {
    const machine = await this.#boot({ hostname: "yardstick" });
    try {
      await machine.prioritise();
      return await measurePace(machine, programs);
    } catch (error) {
      throw error instanceof MachineFailure ? new Starvation(error.message) : error;
    } finally {
      void machine.destroy();
    }
  }

  async #liveLauncher(): Promise<Launcher> {
    const known = this.#launcher;
    const launcher = await known?.catch(() => undefined);
    if (this.#isClosed) throw new HostFailure("the sandbox was shut down");
    if (launcher?.stream.isAlive) return launcher;
    // Of all who find it dead, only the first starts another.
    if (!this.#launcher || this.#launcher === known) this.#launcher = this.#launch(launcher);
    return this.#launcher;
  }

  async #launch(dead: Launcher | undefined): Promise<Launcher> {
    await dead?.transport.stop();
    const transport = this.connect();
    const { version, parents } = transport.cgroups;
    const settings = [transport.imagePath, ...counted(parents), ...launcherSettings(version)];
    const stream = new Multiplexer(transport.input, transport.output, settings);
    try {
      const greeting = await within(transport.startTimeoutMs, stream.greeting);
      if (greeting === LATE) throw new HostFailure("the launcher did not start in time");
      if (greeting.verb !== "ready") throw new HostFailure(`the launcher could not ${failureOf(greeting).message}`);
      return { transport, stream };
    } catch (error) {
      stream.fail(error as Error);
      throw new HostFailure([messageOf(error), await transport.stop()].filter(Boolean).join(": "));
    }
  }
}
