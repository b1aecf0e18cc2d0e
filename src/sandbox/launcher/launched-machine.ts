import { constants } from "node:os";
import type { Duplex } from "node:stream";
import type { MachineClock } from "../clock.ts";
import { HostFailure, MachineFailure, Timeout } from "../failures.ts";
import { type Entry, Files, FileWorker, isAbsence, systemCallFailure } from "../files.ts";
import type { Init } from "../machine.ts";
import {
  type Address,
  DEFAULT_RESOURCES,
  type Machine,
  type MachineSpec,
  type ObserveOptions,
  type Resources,
  type RunOptions,
  type RunResult,
  type Shell,
} from "../machine.ts";
import { ipCommands, type PortState } from "../network.ts";
import { listProcesses, type ProcessInfo } from "../processes.ts";
import { Bash } from "../shell/shell.ts";
import { parseSnapshot, type Snapshot } from "../snapshot.ts";
import { SUBMIT_FUNCTION } from "../submit-mark.ts";
import type { TerminalSize } from "../tunnel.ts";
import { Tunnel } from "../tunnel.ts";
import { LATE } from "../waiting.ts";
import { validHost, validId, validPid, validPort } from "./arguments.ts";
import type { CgroupName } from "./cgroup-settings.ts";
import { Fleet, type Launcher } from "./fleet.ts";
import { Keeper } from "./keeper.ts";
import { MachineCgroups } from "./machine-cgroups.ts";
import { takeOutput } from "./output.ts";
import { Power } from "./power.ts";
import { type Place, program, ROOT_LOGIN } from "./program.ts";
import type { Channel } from "./stream/channel.ts";
import type { Field, Message } from "./stream/message.ts";
import { Switch } from "./switch.ts";

const BOOT_SCRIPT = "/etc/rc.boot";
/** However slow the host, a boot has to fit into one look of a grader. */
const INITS = {
  runit: { supervisor: "runsv", graceMs: 1000, bootMs: 5000, longestBootMs: 9000 },
  none: { supervisor: "runsv", graceMs: 1000, bootMs: 5000, longestBootMs: 9000 },
  systemd: { supervisor: "systemd", graceMs: 2000, bootMs: 6000, longestBootMs: 16_000 },
} as const;
const SWITCH: MachineSpec = { hostname: "switch", init: "none" };
const RUN_TIMEOUT_MS = 5000;
const CONNECT_TIMEOUT_MS = 2000;
const RUN_OUTPUT_BYTES = 256 << 10;
const INODES_PER_MEGABYTE = 256;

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
  readonly #power = new Power(this);

  private constructor(
    private readonly fleet: Fleet<LaunchedMachine>,
    private spec: MachineSpec,
  ) {
    const { slowness, stream, cgroupVersion } = fleet.launcher;
    this.slowness = slowness;
    this.clock = fleet.clock;
    this.keeper = new Keeper(stream, () => this.#hearDown());
    this.#worker = new FileWorker(this.keeper);
    this.#resources = { ...DEFAULT_RESOURCES, ...spec.resources };
    this.files = new Files(this.#worker, "root");
    this.proc = new Files(this.#worker, "proc");
    this.image = new Files(this.#worker, "image");
    this.cgroups = new MachineCgroups(this.keeper, cgroupVersion, this.#resources);
    fleet.members.push(this);
  }

  static async create(launcher: Launcher, spec: MachineSpec, ...others: MachineSpec[]): Promise<LaunchedMachine> {
    const fleet = new Fleet<LaunchedMachine>(launcher, spec.resources?.cpus ?? DEFAULT_RESOURCES.cpus);
    const machine = new LaunchedMachine(fleet, spec);
    fleet.machines.push(machine, ...others.map((other) => new LaunchedMachine(fleet, other)));
    const chassis = [spec, ...others].some(({ links }) => links?.length)
      ? new LaunchedMachine(fleet, SWITCH)
      : undefined;
    try {
      const all = chassis ? [...fleet.machines, chassis] : fleet.machines;
      await Promise.all(all.flatMap((one) => [one.cgroups.ensure("main"), one.powerOn()]));
      fleet.switch = chassis && new Switch(chassis, [spec, ...others]);
      await fleet.switch?.open();
      await Promise.all(fleet.machines.map((one) => one.#plug()));
    } catch (error) {
      await fleet.destroy();
      throw error instanceof MachineFailure ? new HostFailure(error.message) : error;
    }
    return machine;
  }

  get hostname(): string {
    return this.spec.hostname;
  }

  get init(): Init {
    return this.spec.init ?? "runit";
  }

  get graceMs(): number {
    return INITS[this.init].graceMs * this.slowness;
  }

  get isSwitchedOff(): boolean {
    return !this.isUp && this.keeper.isSwitchedOff;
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
    const { bootMs, longestBootMs } = INITS[this.init];
    const timeoutMs = Math.min(bootMs, longestBootMs / this.slowness);
    try {
      if (this.init === "systemd") await this.#reply(this.keeper.job(["systemd"]), timeoutMs, "the boot");
      if (this.init === "runit") await this.run([BOOT_SCRIPT], { timeoutMs });
    } catch (error) {
      // A boot that hangs or fails leaves a machine without services, as it would anywhere.
      if (!(error instanceof MachineFailure)) throw error;
      if (error instanceof Timeout) await this.assertHostResponsive();
    }
  }

  reboot = (): Promise<void> => this.#power.reboot();
  ensureUp = (): Promise<void> => this.#power.ensureUp();

  async powerOff(): Promise<void> {
    await this.#power.halt(0);
    await this.fleet.switch?.unplug(this.spec);
  }

  #hearDown(): void {
    // Should the switch fail, so does the next boot.
    if (this.isSwitchedOff) this.fleet.switch?.unplug(this.spec).catch(() => {});
    // The first machine is booted by its shell.
    if (this.peers.indexOf(this) > 0) this.#power.bootAgain();
  }

  revivePeers(): void {
    for (const peer of this.peers) peer.#power.allowMoreBoots();
  }

  async setPort(network: string, state: Partial<PortState>): Promise<void> {
    if (!this.fleet.switch) throw new Error(`${this.hostname} has no link to ${network}`);
    await this.fleet.switch.set(this.hostname, network, state);
  }

  /** A job that the machine has no way to hold up or to spoil, so its failure is ours. */
  ask(request: readonly Field[]): Promise<Message> {
    return this.keeper.patiently(this.keeper.job(request).receive());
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

  async powerOn(): Promise<void> {
    const { hostname, volumes = [] } = this.spec;
    const tmpfs = (megabytes: number, inodes: number): string => `size=${megabytes}m,nr_inodes=${inodes},mode=755`;
    const { diskMegabytes } = this.#resources;
    await this.keeper.boot([
      ...[hostname, this.graceMs, INITS[this.init].supervisor],
      tmpfs(diskMegabytes, diskMegabytes * INODES_PER_MEGABYTE),
      ...volumes.flatMap(({ path, megabytes, inodes }) => [path, tmpfs(megabytes, inodes)]),
    ]);
    await this.#plug();
  }

  /** Before anything of the machine's own has run. */
  async #plug(): Promise<void> {
    const { links = [] } = this.spec;
    if (!this.fleet.switch || links.length === 0) return;
    await this.ask(this.fleet.switch.plugging(this.spec));
    if (this.init === "systemd") return;
    const { exitCode, stderr } = await this.observe(["ip", "-batch", "-"], { stdin: ipCommands(links).join("\n") });
    if (exitCode !== 0) throw new HostFailure(`${this.hostname} cannot have its addresses: ${stderr.trim()}`);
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
