import type { Readable, Writable } from "node:stream";
import { type CgroupVersion, launcherSettings } from "./cgroup-settings.ts";
import { HostFailure } from "./failures.ts";
import { LaunchedMachine, type Launcher } from "./launched-machine.ts";
import type { Host, Machine, MachineSpec } from "./machine.ts";
import { counted } from "./stream/message.ts";
import { Multiplexer } from "./stream/multiplexer.ts";
import { LATE, within } from "./waiting.ts";

/** A stream to a rootgym-init that has just been started, and what it needs to know of its surroundings. */
export interface Link {
  readonly input: Readable;
  readonly output: Writable;
  readonly imagePath: string;
  readonly cgroups: { readonly version: CgroupVersion; readonly parents: readonly string[] };
  readonly startTimeoutMs: number;
  /** Called after the stream has ended. Resolves when the other side is gone. */
  stop(): Promise<void>;
}

interface Running {
  readonly link: Link;
  readonly launcher: Launcher;
}

/** A host is a launcher at the far end of a link. If it dies, its machines are lost and the next one gets a new launcher. */
export class LauncherHost implements Host {
  #running: Promise<Running> | undefined;
  #isClosed = false;

  constructor(
    readonly kind: Host["kind"],
    readonly image: string,
    readonly slowness: number,
    private readonly connect: () => Promise<Link>,
  ) {}

  async create(spec: MachineSpec): Promise<Machine> {
    return LaunchedMachine.create(await this.#launcher(), spec);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const running = await this.#running?.catch(() => undefined);
    running?.launcher.stream.fail(new HostFailure("the sandbox was shut down"));
    await running?.link.stop();
  }

  async #launcher(): Promise<Launcher> {
    const known = this.#running;
    const running = await known?.catch(() => undefined);
    if (this.#isClosed) throw new HostFailure("the sandbox was shut down");
    if (running?.launcher.stream.isAlive) return running.launcher;
    // Of all who find it dead, only the first starts another.
    if (!this.#running || this.#running === known) this.#running = this.#launch(running);
    return (await this.#running).launcher;
  }

  async #launch(dead: Running | undefined): Promise<Running> {
    await dead?.link.stop();
    const link = await this.connect();
    const { version, parents } = link.cgroups;
    const settings = [link.imagePath, version, ...counted(parents), ...launcherSettings(version)];
    const stream = new Multiplexer(link.input, link.output, settings);
    try {
      const greeting = await within(link.startTimeoutMs, stream.greeting);
      if (greeting === LATE) throw new HostFailure("the launcher did not start in time");
      const number = greeting.number();
      if (greeting.verb !== "ready") throw new HostFailure(`the launcher could not ${greeting.text()}`);
      const launcher = { stream, cgroupVersion: version, slowness: this.slowness, clockOffset: number - Date.now() };
      return { link, launcher };
    } catch (error) {
      stream.fail(error as Error);
      await link.stop();
      throw error;
    }
  }
}
