import { constants } from "node:os";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { validHost, validId, validPid, validPort } from "./arguments.ts";
import type { CgroupName, CgroupVersion } from "./cgroup-settings.ts";
import { MachineClock } from "./clock.ts";
import { HostFailure, MachineFault, Timeout } from "./failures.ts";
import { type Entry, Files, FileWorker, isAbsence, refusalOf } from "./files.ts";
import { Keeper } from "./keeper.ts";
import {
  type Address,
  DEFAULT_RESOURCES,
  type Machine,
  type MachineSpec,
  NO_FAULT_STATUS,
  type ObserveOptions,
  type Resources,
  type RunOptions,
  type RunResult,
  type TerminalSize,
} from "./machine.ts";
import { MachineCgroups } from "./machine-cgroups.ts";
import { takeOutput } from "./output.ts";
import { listProcesses, type ProcessInfo } from "./processes.ts";
import { type Place, program, ROOT_LOGIN } from "./program.ts";
import { Shell } from "./shell.ts";
import { parseSnapshot, type Snapshot } from "./snapshot.ts";
import type { Channel } from "./stream/channel.ts";
import type { Message } from "./stream/message.ts";
import type { Multiplexer } from "./stream/multiplexer.ts";
import { Tunnel } from "./tunnel.ts";
import { readUsage } from "./usage.ts";
import { LATE } from "./waiting.ts";

/** A running rootgym-init, wherever it is. */
export interface Launcher {
  readonly stream: Multiplexer;
  readonly cgroupVersion: CgroupVersion;
  readonly slowness: number;
  /** The CPU that a boot, or one look of a grader, may use before the machine counts as burning it. */
  readonly allowanceMs: number;
  /** Its kernel counts as work the time in which another kernel gave it no core. */
  readonly isGuest: boolean;
  assertResponsive(): Promise<void>;
}

const BOOT_SCRIPT = "/etc/rc.boot";
const SUPERVISOR = "runsv";
const SHUTDOWN_GRACE_MS = 1000;
const BOOT_TIMEOUT_MS = 5000;
/** However slow the host, a boot has to fit into one look of a grader. */
const LONGEST_BOOT_MS = 9000;
const RUN_TIMEOUT_MS = 5000;
const CONNECT_TIMEOUT_MS = 2000;
const RUN_OUTPUT_BYTES = 256 << 10;
const INODES_PER_MEGABYTE = 256;
const BOOT_ATTEMPTS = 5;
const SUBMIT_FUNCTION = `() { [ "$*" != "no fault" ] || exit ${NO_FAULT_STATUS}; exit 0; }`;

export class LaunchedMachine implements Machine {
  readonly slowness: number;
  readonly files: Files;
  readonly proc: Files;
  readonly image: Files;
  readonly clock: MachineClock;
  readonly #keeper: Keeper;
  readonly #worker: FileWorker;
  readonly #resources: Resources;
  readonly #cgroups: MachineCgroups;
  #worksWithPriority = 0;
  #poweringOn: Promise<void> | undefined;
  #booting: Promise<void> | undefined;

  private constructor(
    private readonly launcher: Launcher,
    private spec: MachineSpec,
  ) {
    this.slowness = launcher.slowness;
    this.#keeper = new Keeper(launcher.stream);
    this.#worker = new FileWorker(this.#keeper);
    this.#resources = { ...DEFAULT_RESOURCES, ...spec.resources };
    this.files = new Files(this.#worker, "root");
    this.proc = new Files(this.#worker, "proc");
    this.image = new Files(this.#worker, "image");
    this.#cgroups = new MachineCgroups(this.#keeper, launcher.cgroupVersion, this.#resources);
    this.clock = new MachineClock(() => readUsage(this.#keeper), this.#resources.cpus);
  }

  static async create(launcher: Launcher, spec: MachineSpec): Promise<LaunchedMachine> {
    const machine = new LaunchedMachine(launcher, spec);
    try {
      await Promise.all([machine.#cgroups.ensure("main"), machine.#powerOn()]);
    } catch (error) {
      await machine.destroy();
      throw error instanceof MachineFault ? new HostFailure(error.message) : error;
    }
    return machine;
  }

  /** For this boot and all later ones. */
  async rename(hostname: string): Promise<void> {
    this.spec = { ...this.spec, hostname };
    await this.#worker.request(["hostname", hostname]);
  }

  get isUp(): boolean {
    return this.#keeper.isUp;
  }

  get unprobedMs(): number {
    return this.#keeper.idleMs;
  }

  now(): number {
    return this.#keeper.now();
  }

  async startServices(): Promise<void> {
    try {
      await this.run([BOOT_SCRIPT], { timeoutMs: Math.min(BOOT_TIMEOUT_MS, LONGEST_BOOT_MS / this.slowness) });
    } catch (error) {
      // A boot that hangs or fails leaves a machine without services, as it would anywhere.
      if (!(error instanceof MachineFault)) throw error;
      if (error instanceof Timeout) await this.assertHostResponsive();
    }
  }

  async reboot(): Promise<void> {
    // A boot that is under way is cut short, as soon as there is a machine to halt.
    await this.#poweringOn?.catch(() => {});
    await this.#keeper.halt(SHUTDOWN_GRACE_MS * this.slowness, this.clock);
    await this.#booting?.catch(() => {});
    await this.ensureUp();
  }

  async ensureUp(): Promise<void> {
    if (!this.isUp) {
      this.#booting ??= this.withPriority(() => this.#boot())
        .catch((error: unknown) => {
          // Nobody may be waiting any more, and a machine that we left half booted must never be graded.
          if (error instanceof HostFailure) this.#keeper.lose(error);
          throw error;
        })
        .finally(() => {
          this.#booting = undefined;
        });
    }
    await this.#booting;
  }

  powerOff(): Promise<void> {
    return this.#keeper.halt(0, this.clock);
  }

  async #boot(): Promise<void> {
    this.#poweringOn = this.#powerOnAgain();
    await this.#poweringOn;
    await this.startServices();
  }

  async #powerOnAgain(): Promise<void> {
    for (let attempt = 1; !this.isUp; attempt++) {
      try {
        await this.#powerOn();
      } catch (error) {
        // The kernel frees the last boot's memory a little later.
        if (!(error instanceof MachineFault) || attempt === BOOT_ATTEMPTS) throw error;
        await sleep(100 * this.slowness);
      }
    }
  }

  run(argv: readonly string[], options: RunOptions = {}): Promise<RunResult> {
    return this.#run("machine", "main", argv, options);
  }

  subject(argv: readonly string[], options: RunOptions = {}): Promise<RunResult> {
    return this.#run("machine", "probe", argv, options);
  }

  observe(argv: readonly string[], options: ObserveOptions = {}): Promise<RunResult> {
    return this.#run("observer", "probe", argv, options);
  }

  processes(): Promise<ProcessInfo[]> {
    return listProcesses(this.proc);
  }

  async snapshot(mostContentBytes = 0): Promise<Snapshot> {
    const job = this.#keeper.job(["snapshot", mostContentBytes]);
    const reply = await this.#reply(job, RUN_TIMEOUT_MS, "listing what changed");
    return parseSnapshot(reply, this.spec.volumes?.map(({ path }) => path) ?? []);
  }

  async skipPids(lastPid: number): Promise<void> {
    await this.#reply(this.#keeper.job(["skip-pids", validPid(lastPid)]), RUN_TIMEOUT_MS, "skipping pids");
  }

  install(entries: readonly Entry[]): Promise<void> {
    return this.#worker.install(entries);
  }

  async signal(pid: number, signal: NodeJS.Signals): Promise<void> {
    try {
      await this.#worker.request(["signal", "proc", validPid(pid), constants.signals[signal]]);
    } catch (error) {
      if (!isAbsence(error)) throw error;
    }
  }

  async connect({ uid = 0, gid = uid, ...address }: Address): Promise<Duplex> {
    const target =
      "path" in address ? [address.path] : [validHost(address.host ?? "127.0.0.1"), validPort(address.port)];
    const job = this.#keeper.job([
      "connect",
      validId(uid),
      validId(gid),
      "path" in address ? "unix" : "tcp",
      ...target,
    ]);
    const reply = await this.#reply(job, CONNECT_TIMEOUT_MS, `connecting to ${target.join(":")}`);
    if (reply.verb === "error") throw refusalOf(reply.number(), target.join(":"));
    return new Tunnel(job);
  }

  openShell(maxOutputBytes: number): Shell {
    return new Shell(this, () => this.#keeper.job(["shell", maxOutputBytes], { hasLastWords: true }));
  }

  async openTerminal({ rows, columns }: TerminalSize): Promise<Tunnel> {
    const env = { ...ROOT_LOGIN, TERM: "xterm-256color", "BASH_FUNC_submit%%": SUBMIT_FUNCTION };
    const login = program("machine", "main", ["/bin/bash", "--login"], { cwd: "/root", env });
    const job = this.#keeper.job(["terminal", rows, columns, ...login]);
    await this.#reply(job, RUN_TIMEOUT_MS, "opening a terminal");
    return new Tunnel(job);
  }

  prioritise(): Promise<void> {
    return this.#prioritise(Number.POSITIVE_INFINITY);
  }

  relax(): Promise<void> {
    this.clock.withdraw();
    return this.#cgroups.setPrioritised(false);
  }

  async withPriority<T>(work: () => Promise<T>): Promise<T> {
    try {
      if (this.#worksWithPriority++ === 0) await this.#prioritise(this.launcher.allowanceMs);
      return await work();
    } finally {
      if (--this.#worksWithPriority === 0) this.relax().catch(() => {});
    }
  }

  async #prioritise(allowanceMs: number): Promise<void> {
    // A keeper that is gone shows in the next request too.
    const demote = (): void => void this.#cgroups.setPrioritised(false).catch(() => {});
    await Promise.all([this.#cgroups.setPrioritised(true), this.clock.allow(allowanceMs, demote)]);
  }

  updateClock(): Promise<void> {
    return this.clock.update();
  }

  async assertHostResponsive(): Promise<void> {
    await this.clock.update();
    if (this.clock.isBurning || (this.clock.seesWaits && !this.launcher.isGuest)) return;
    // This machine's own load must not be what starves the measurement.
    const wasPrioritised = this.#cgroups.isPrioritised;
    await this.#cgroups.setPrioritised(false);
    await this.launcher.assertResponsive();
    await this.#cgroups.setPrioritised(wasPrioritised && !this.clock.isBurning);
  }

  destroy(): Promise<void> {
    this.clock.withdraw();
    return this.#keeper.remove();
  }

  #powerOn(): Promise<void> {
    const { hostname, volumes = [] } = this.spec;
    const tmpfs = (megabytes: number, inodes: number): string => `size=${megabytes}m,nr_inodes=${inodes},mode=755`;
    const { diskMegabytes } = this.#resources;
    return this.#keeper.boot([
      ...[hostname, SHUTDOWN_GRACE_MS * this.slowness, SUPERVISOR],
      tmpfs(diskMegabytes, diskMegabytes * INODES_PER_MEGABYTE),
      ...volumes.flatMap(({ path, megabytes, inodes }) => [path, tmpfs(megabytes, inodes)]),
    ]);
  }

  async #run(place: Place, cgroup: CgroupName, argv: readonly string[], options: ObserveOptions): Promise<RunResult> {
    const { stdin = "", maxBytes = RUN_OUTPUT_BYTES, timeoutMs = RUN_TIMEOUT_MS } = options;
    await this.#cgroups.ensure(cgroup);
    const job = this.#keeper.job(["run", maxBytes, stdin, ...program(place, cgroup, argv, options)]);
    const reply = await this.#reply(job, timeoutMs, argv[0] ?? "");
    const exitCode = reply.number();
    const { stdout, stderr } = takeOutput(reply);
    return { exitCode, stdout, stderr };
  }

  /** A job's first message. A job that is late is cancelled. */
  async #reply(job: Channel, timeoutMs: number, what: string): Promise<Message> {
    const reply = await this.clock.within(timeoutMs * this.slowness, job.receive());
    if (reply !== LATE) return reply;
    job.close();
    throw new Timeout(what);
  }
}
