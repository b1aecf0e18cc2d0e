import type { Duplex } from "node:stream";
import type { Clock } from "./clock.ts";
import type { Entry, Files } from "./files.ts";
import type { Output } from "./launcher/output.ts";
import type { Link, PortState } from "./network.ts";
import type { ProcessInfo } from "./processes.ts";
import type { Snapshot } from "./snapshot.ts";
import type { TerminalSize, Tunnel } from "./tunnel.ts";

/** What starts a machine's services. With "none", it runs only what it is given. */
export type Init = "runit" | "systemd" | "none";

/** Where machines run. Nothing above this folder knows which kind it is. */
export interface Sandbox {
  readonly kind: "native" | "vm";
  /** The hash of the image's recipe. */
  readonly image: string;
  /** The same, of the image that an episode with a systemd machine has. */
  readonly systemdImage: string;
  /** Every wait on a machine is stretched by this, which is measured when the host is opened: 1 on bare metal. */
  readonly slowness: number;
  readonly cores: number;
  /** How many machines it can be trusted with at once. */
  readonly capacity: number;
  /** What it is and, if it is not the fastest kind, why not and how to get that. */
  readonly description: string;
  /** A machine with its disk mounted and nothing running but PID 1. The others become its peers. */
  create(spec: MachineSpec, ...others: MachineSpec[]): Promise<Machine>;
  /** Builds the systemd image if need be, and starts what serves it. The first systemd machine would do so too. */
  prepareSystemd(): Promise<unknown>;
  /** From now on keeps this many booted, for specs with no volumes or resources of their own. */
  bootAhead(count: number): void;
  /** Destroys every machine. */
  close(): Promise<void>;
}

export interface MachineSpec {
  readonly hostname: string;
  /** File systems of their own, which survive a reboot as the disk does. */
  readonly volumes?: readonly Volume[];
  readonly resources?: Partial<Resources>;
  /** runit, unless given. */
  readonly init?: Init;
  /** A systemd machine sets their addresses itself, by its own files. Any other boots with them set. */
  readonly links?: readonly Link[];
}

export interface Volume {
  readonly path: string;
  readonly megabytes: number;
  readonly inodes: number;
}

export interface Resources {
  /** Files count too, since the disk is in memory. */
  readonly memoryMegabytes: number;
  readonly diskMegabytes: number;
  readonly processes: number;
  readonly cpus: number;
}

export const DEFAULT_RESOURCES: Resources = { memoryMegabytes: 512, diskMegabytes: 128, processes: 256, cpus: 1 };

export interface RunOptions {
  readonly uid?: number;
  readonly gid?: number;
  readonly cwd?: string;
  /** Added to root's usual PATH, HOME and LANG. */
  readonly env?: Readonly<Record<string, string>>;
  readonly stdin?: string | Uint8Array;
  readonly timeoutMs?: number;
  /** Of each stream. Past it, the head and the tail are kept. */
  readonly maxBytes?: number;
}

export interface ObserveOptions extends RunOptions {
  /** By name. They are put in the observer's /tmp, which is its working directory. */
  readonly files?: Readonly<Record<string, string | Uint8Array>>;
}

export interface RunResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

export type Address = ({ readonly port: number; readonly host?: string } | { readonly path: string }) & {
  /** Who connects. Root, unless given. */
  readonly uid?: number;
  readonly gid?: number;
};

/**
 * A grader's only view of a machine. Probes run outside its cgroup, and all but `subject` use none of its programs,
 * libraries or settings. They reject with a MachineFailure when the machine is at fault, and otherwise a HostFailure.
 */
export interface Probes {
  readonly hostname: string;
  readonly init: Init;
  readonly slowness: number;
  /** The machine's clock, in milliseconds since 1970. */
  now(): number;
  /** What to time a wait by. */
  readonly clock: Clock;
  readonly files: Files;
  /** The image's files, which nothing has changed. */
  readonly image: Files;
  /** All that differs from the image, whatever is mounted over it, with the content of files up to that size. */
  snapshot(mostContentBytes?: number): Promise<Snapshot>;
  /** A /proc that nothing in the machine can cover or alter. Paths are relative: "1/net/tcp". */
  readonly proc: Files;
  processes(): Promise<ProcessInfo[]>;
  connect(address: Address): Promise<Duplex>;
  /** Runs a program from a clean copy of the image, joined to the machine's network and to nothing else. */
  observe(argv: readonly string[], options?: ObserveOptions): Promise<RunResult>;
  /** Runs the machine's own program. Its word counts only with an integrity check or a fresh random challenge. */
  subject(argv: readonly string[], options?: RunOptions): Promise<RunResult>;
  /** Writes files, such as a challenge. */
  install(entries: readonly Entry[]): Promise<void>;
  signal(pid: number, signal: NodeJS.Signals): Promise<void>;
}

export interface CommandResult extends Output {
  readonly exitCode: number;
  readonly timedOut: boolean;
}

/** The agent's. */
export interface Shell {
  readonly cwd: string;
  /** Logs in now, so that the first command need not wait for it. */
  warmUp(): void;
  /** One at a time. Resolves whatever the command does to the shell or the machine. */
  run(command: string, timeoutMs: number): Promise<CommandResult>;
}

/** What can be done to a machine from outside, as by whoever has the data centre's keys. */
export interface Controls {
  /** It was told to halt or to power off, and so does not come back by itself. */
  readonly isSwitchedOff: boolean;
  /** An orderly shutdown, then KILL. Mounts, /run, /tmp and the network start afresh; the disk and the volumes stay. */
  reboot(): Promise<void>;
  /** Kills every process at once, and leaves the machine down. */
  powerOff(): Promise<void>;
  /** Boots it if it is down, or waits for the boot that is under way. */
  ensureUp(): Promise<void>;
  setPort(network: string, state: Partial<PortState>): Promise<void>;
}

export interface Machine extends Probes, Controls {
  /** All that were created together, itself among them. They share a clock, a priority and their end. */
  readonly peers: readonly Machine[];
  on(hostname: string): Machine;
  /** False between a shutdown and the next boot. */
  readonly isUp: boolean;
  /** How long no probe has been waiting on it. */
  readonly unprobedMs: number;
  /** Starts its init, and waits for the boot to finish. Every later boot does this by itself. */
  startServices(): Promise<void>;
  /** Each machine but the first boots again by itself, a few times between two calls of this. Does not wait for the boots. */
  revivePeers(): void;
  /** Runs a program as part of the machine, inside its cgroup. */
  run(argv: readonly string[], options?: RunOptions): Promise<RunResult>;
  openShell(maxOutputBytes: number): Shell;
  /** A root login shell on a terminal from the machine's own /dev/pts. In it, `submit` prints a SUBMIT_MARK. */
  openTerminal(size: TerminalSize): Promise<Tunnel>;
  /** Gives its next process the pid after this one. */
  skipPids(lastPid: number): Promise<void>;
  /** Puts this machine and its probes ahead of others for the CPU. */
  prioritise(): Promise<void>;
  /** Undoes that. */
  relax(): Promise<void>;
  /**
   * The same for the length of `work`, or until the machine has used more CPU than honest work needs. From then on its
   * clock excuses no waiting either. Inside other such work, it shares that allowance.
   */
  withPriority<T>(work: () => Promise<T>): Promise<T>;
  /** Brings `clock` up to date. */
  updateClock(): Promise<void>;
  /** After a wait has run out: rejects with a HostFailure if the host may be why, in a way that `clock` cannot see. */
  assertHostResponsive(): Promise<void>;
  /** Never rejects. */
  destroy(): Promise<void>;
}
