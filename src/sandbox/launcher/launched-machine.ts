import { constants } from "node:os";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { MachineClock } from "../clock.ts";
import { HostFailure, MachineFailure, Timeout } from "../failures.ts";
import { type Entry, Files, FileWorker, isAbsence, systemCallFailure } from "../files.ts";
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
  type Shell,
} from "../machine.ts";
import { listProcesses, type ProcessInfo } from "../processes.ts";
import { Bash } from "../shell/shell.ts";
import { parseSnapshot, type Snapshot } from "../snapshot.ts";
import type { TerminalSize } from "../tunnel.ts";
import { Tunnel } from "../tunnel.ts";
import { LATE } from "../waiting.ts";
import { validHost, validId, validPid, validPort } from "./arguments.ts";
import type { CgroupName } from "./cgroup-settings.ts";
import { Fleet, type Launcher } from "./fleet.ts";
import { Keeper } from "./keeper.ts";
import { MachineCgroups } from "./machine-cgroups.ts";
import { takeOutput } from "./output.ts";
import { type Place, program, ROOT_LOGIN } from "./program.ts";
import type { Channel } from "./stream/channel.ts";
import type { Message } from "./stream/message.ts";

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
  readonly keeper: Keeper;
  readonly cgroups: MachineCgroups;
  readonly #worker: FileWorker;
  readonly #resources: Resources;
  #poweringOn: Promise<void> | undefined;
  #booting: Promise<void> | undefined;

  private constructor(
    private readonly fleet: Fleet<LaunchedMachine>,
    private spec: MachineSpec,
  ) {
    const { slowness, stream, cgroupVersion } = fleet.launcher;
    this.slowness = slowness;
    this.clock = fleet.clock;
    this.keeper = new Keeper(stream);
    this.#worker = new FileWorker(this.keeper);
    this.#resources = { ...DEFAULT_RESOURCES, ...spec.resources };
    this.files = new Files(this.#worker, "root");
    this.proc = new Files(this.#worker, "proc");
    this.image = new Files(this.#worker, "image");
    this.cgroups = new MachineCgroups(this.keeper, cgroupVersion, this.#resources);
    fleet.machines.push(this);
  }

  static async create(launcher: Launcher, spec: MachineSpec, ...others: MachineSpec[]): Promise<LaunchedMachine> {
    const fleet = new Fleet<LaunchedMachine>(launcher, spec.resources?.cpus ?? DEFAULT_RESOURCES.cpus);
    const machine = new LaunchedMachine(fleet, spec);
    const all = [machine, ...others.map((other) => new LaunchedMachine(fleet, other))];
    try {
      await Promise.all(all.flatMap((one) => [one.cgroups.ensure("main"), one.#powerOn()]));
    } catch (error) {
      await fleet.destroy();
      throw error instanceof MachineFailure ? new HostFailure(error.message) : error;
    }
    return machine;
  }

  get hostname(): string {
    return this.spec.hostname;
  }

  get peers(): readonly LaunchedMachine[] {
    return this.fleet.machines;
  }

  on(hostname: string): Machine {
    const peer = this.peers.find((one) => one.hostname === hostname);
    if (!peer) throw new Error(`there is no machine ${hostname}`);
    return peer;
  }

  /** For this boot and all later ones. */
  async rename(hostname: string): Promise<void> {
    this.spec = { ...this.spec, hostname };
    await this.#worker.request(["hostname", hostname]);
  }

  get isUp(): boolean {
    return this.keeper.isUp;
  }

  get unprobedMs(): number {
    return Math.min(...this.peers.map(({ keeper }) => keeper.idleMs));
  }

  now(): number {
    return this.keeper.now();
  }

  async startServices(): Promise<void> {
    try {
      await this.run([BOOT_SCRIPT], { timeoutMs: Math.min(BOOT_TIMEOUT_MS, LONGEST_BOOT_MS / this.slowness) });
    } catch (error) {
      // A boot that hangs or fails leaves a machine without services, as it would anywhere.
      if (!(error instanceof MachineFailure)) throw error;
      if (error instanceof Timeout) await this.assertHostResponsive();
    }
  }

  async reboot(): Promise<void> {
    // A boot that is under way is cut short, as soon as there is a machine to halt.
    await this.#poweringOn?.catch(() => {});
    await this.keeper.halt(SHUTDOWN_GRACE_MS * this.slowness, this.clock);
    await this.#booting?.catch(() => {});
    await this.ensureUp();
  }

  async ensureUp(): Promise<void> {
    if (!this.isUp) {
      this.#booting ??= this.withPriority(() => this.#boot())
        .catch((error: unknown) => {
          // Nobody may be waiting any more, and a machine that we left half booted must never be graded.
          if (error instanceof HostFailure) this.keeper.lose(error);
          throw error;
        })
        .finally(() => {
          this.#booting = undefined;
        });
    }
    await this.#booting;
  }

  powerOff(): Promise<void> {
    return this.keeper.halt(0, this.clock);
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
        if (!(error instanceof MachineFailure) || attempt === BOOT_ATTEMPTS) throw error;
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
    const job = this.keeper.job(["snapshot", mostContentBytes]);
    const reply = await this.#reply(job, RUN_TIMEOUT_MS, "listing what changed");
    return parseSnapshot(reply, this.spec.volumes?.map(({ path }) => path) ?? []);
  }

  async skipPids(lastPid: number): Promise<void> {
    await this.#reply(this.keeper.job(["skip-pids", validPid(lastPid)]), RUN_TIMEOUT_MS, "skipping pids");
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
    const job = this.keeper.job(["connect", validId(uid), validId(gid), "path" in address ? "unix" : "tcp", ...target]);
    const reply = await this.#reply(job, CONNECT_TIMEOUT_MS, `connecting to ${target.join(":")}`);
    if (reply.verb === "error") throw systemCallFailure(reply.number(), target.join(":"));
    return new Tunnel(job);
  }

  openShell(maxOutputBytes: number): Shell {
    return new Bash(this, () => this.keeper.job(["shell", maxOutputBytes], { hasLastWords: true }));
  }

  async openTerminal({ rows, columns }: TerminalSize): Promise<Tunnel> {
    const env = { ...ROOT_LOGIN, TERM: "xterm-256color", "BASH_FUNC_submit%%": SUBMIT_FUNCTION };
    const login = program("machine", "main", ["/bin/bash", "--login"], { cwd: "/root", env });
    const job = this.keeper.job(["terminal", rows, columns, ...login]);
    await this.#reply(job, RUN_TIMEOUT_MS, "opening a terminal");
    return new Tunnel(job);
  }

  prioritise = (): Promise<void> => this.fleet.prioritise();
  relax = (): Promise<void> => this.fleet.relax();
  withPriority = <T>(work: () => Promise<T>): Promise<T> => this.fleet.withPriority(work);
  updateClock = (): Promise<void> => this.clock.update();
  assertHostResponsive = (): Promise<void> => this.fleet.assertHostResponsive();
  destroy = (): Promise<void> => this.fleet.destroy();

  #powerOn(): Promise<void> {
    const { hostname, volumes = [] } = this.spec;
    const tmpfs = (megabytes: number, inodes: number): string => `size=${megabytes}m,nr_inodes=${inodes},mode=755`;
    const { diskMegabytes } = this.#resources;
    return this.keeper.boot([
      ...[hostname, SHUTDOWN_GRACE_MS * this.slowness, SUPERVISOR],
      tmpfs(diskMegabytes, diskMegabytes * INODES_PER_MEGABYTE),
      ...volumes.flatMap(({ path, megabytes, inodes }) => [path, tmpfs(megabytes, inodes)]),
    ]);
  }

  async #run(place: Place, cgroup: CgroupName, argv: readonly string[], options: ObserveOptions): Promise<RunResult> {
    const { stdin = "", maxBytes = RUN_OUTPUT_BYTES, timeoutMs = RUN_TIMEOUT_MS } = options;
    await this.cgroups.ensure(cgroup);
    const job = this.keeper.job(["run", maxBytes, stdin, ...program(place, cgroup, argv, options)]);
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
