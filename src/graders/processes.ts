import type { Probes } from "../sandbox/machine.ts";
import type { ProcessInfo } from "../sandbox/processes.ts";
import { inBatches, piecesOf, tooMuchIn } from "./bounded.ts";
import { until } from "./until.ts";

const MOST_TABLE_BYTES = 8 << 20;
const MOST_ARGUMENTS = 100_000;
const MOST_DESCRIPTORS = 20_000;
const TCP_LISTENING = "0A";
const UNIX_LISTENING = "00010000";

/** A process can rewrite its own arguments. */
export async function argumentsOf({ proc }: Probes, pid: number): Promise<string[]> {
  const words = ((await proc.text(`${pid}/cmdline`, MOST_TABLE_BYTES)) ?? "").split("\0", MOST_ARGUMENTS + 1);
  if (words.length > MOST_ARGUMENTS) throw tooMuchIn("a process's arguments");
  return words.slice(0, -1);
}

/** What a process was started with. */
export async function environmentOf({ proc }: Probes, pid: number): Promise<Map<string, string>> {
  const text = (await proc.text(`${pid}/environ`, MOST_TABLE_BYTES)) ?? "";
  const entries = piecesOf(text, /[^\0]+/g, "a process's environment");
  // Of two with one name, the first counts.
  return new Map(entries.reverse().map((entry) => [entry.split("=", 1)[0] ?? "", entry.slice(entry.indexOf("=") + 1)]));
}

/** The paths of the files mapped into a process. One that has since been removed ends in " (deleted)". */
export async function mappedFiles({ proc }: Probes, pid: number): Promise<string[]> {
  const maps = (await proc.text(`${pid}/maps`, MOST_TABLE_BYTES)) ?? "";
  return [...new Set(maps.split("\n").flatMap((line) => (line.includes("/") ? [line.slice(line.indexOf("/"))] : [])))];
}

export interface OpenFile {
  readonly process: ProcessInfo;
  readonly fd: string;
  /** A path, or something like "socket:[123]". */
  readonly target: string;
}

/** Every descriptor of every process. That leaves out PID 1, which is ours or holds a socket only for a service. */
export async function openFiles(probes: Probes): Promise<OpenFile[]> {
  const processes = (await probes.processes()).filter(({ pid }) => pid !== 1);
  const descriptors: Omit<OpenFile, "target">[] = [];
  // A few at a time, since each may list thousands.
  for (let from = 0; from < processes.length; from += 16) {
    const some = processes.slice(from, from + 16);
    const lists = await Promise.all(some.map(({ pid }) => probes.proc.list(`${pid}/fd`)));
    for (const [at, process] of some.entries()) for (const fd of lists[at] ?? []) descriptors.push({ process, fd });
    if (descriptors.length > MOST_DESCRIPTORS) throw tooMuchIn("the machine");
  }
  const targets = await inBatches(descriptors, ({ process, fd }) => probes.proc.readLink(`${process.pid}/fd/${fd}`));
  return descriptors.flatMap((one, at) => (targets[at] === undefined ? [] : [{ ...one, target: targets[at] }]));
}

/** The descriptors that a process has on the file that is now at `path`, other than its standard three. */
export async function descriptorsOn({ files, proc }: Probes, pid: number, path: string): Promise<string[]> {
  const [wanted, fds = []] = await Promise.all([files.stat(path), proc.list(`${pid}/fd`)]);
  const statuses = await inBatches(fds, (fd) => proc.stat(`${pid}/fd/${fd}`));
  return fds.filter((fd, at) => wanted && Number(fd) > 2 && statuses[at]?.identity === wanted.identity);
}

/** "READ" or "WRITE" for each lock held through a descriptor. /proc/locks leaves out those whose taker has exited. */
export async function locksOf({ proc }: Probes, pid: number, fd: string): Promise<string[]> {
  const lines = ((await proc.text(`${pid}/fdinfo/${fd}`, MOST_TABLE_BYTES)) ?? "").split("\n");
  return lines.flatMap((line) => /^lock:.* (READ|WRITE) /.exec(line)?.[1] ?? []);
}

/** Waiting for something of its own accord. A process that only lacks the CPU is not asleep. */
export async function isAsleep({ proc }: Probes, pid: number): Promise<boolean> {
  return (await proc.text(`${pid}/status`))?.includes("\nState:\tS") ?? false;
}

/** Python leaves a signal that lands just before it blocks unhandled, until something else wakes it. */
export async function signalWhenIdle(probes: Probes, pid: number, signal: NodeJS.Signals): Promise<void> {
  await until(probes, "coming to rest", () => isAsleep(probes, pid));
  await probes.signal(pid, signal);
}

/** A TCP port, or the path that a Unix socket was bound to. */
export type Endpoint = number | string;

/** By service. */
export type Listeners = Readonly<Record<string, Endpoint>>;

/** As an endpoint, matches every TCP port. */
export const ANY_PORT = 0;

/** By the kernel's tables, so the service is not disturbed and logs nothing. */
export async function isListening(probes: Probes, endpoint: Endpoint): Promise<boolean> {
  return (await listeningSockets(probes, endpoint)).length > 0;
}

export async function listenersOn(probes: Probes, endpoint: Endpoint): Promise<ProcessInfo[]> {
  const sockets = new Set(await listeningSockets(probes, endpoint));
  const holders = sockets.size === 0 ? [] : (await openFiles(probes)).filter(({ target }) => sockets.has(target));
  return [...new Set(holders.map(({ process }) => process))];
}

async function listeningSockets({ proc }: Probes, endpoint: Endpoint): Promise<string[]> {
  const tables = typeof endpoint === "string" ? ["unix"] : ["tcp", "tcp6"];
  const texts = await Promise.all(tables.map((table) => proc.text(`1/net/${table}`, MOST_TABLE_BYTES)));
  const rows = texts
    .join("\n")
    .split("\n")
    .filter((line) => line.includes(` ${typeof endpoint === "string" ? UNIX_LISTENING : TCP_LISTENING} `))
    .map((line) => line.trim().split(/\s+/));
  const inodes =
    typeof endpoint === "string"
      ? rows.filter((row) => row[7] === endpoint && row[3] === UNIX_LISTENING).map((row) => row[6])
      : rows
          .filter((row) => row[3] === TCP_LISTENING && [ANY_PORT, portOf(row[1])].includes(endpoint))
          .map((row) => row[9]);
  return inodes.map((inode) => `socket:[${inode}]`);
}

const portOf = (address = ""): number => Number.parseInt(address.split(":")[1] ?? "", 16);
