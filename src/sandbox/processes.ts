import type { Files } from "./files.ts";

export interface ProcessInfo {
  readonly pid: number;
  /** 0 for the agent's shell and for a probe's subject, whose parents are outside the machine. */
  readonly parent: number;
  readonly session: number;
  /** The effective one. */
  readonly uid: number;
  /** A process chooses its own name. */
  readonly name: string;
  readonly isStopped: boolean;
  /** Running, or waiting for a core or a disk. */
  readonly isBusy: boolean;
}

/** The live processes. It reads nothing that needs a process's memory, which the process could keep locked. */
export async function listProcesses(proc: Files): Promise<ProcessInfo[]> {
  const pids = ((await proc.list(".")) ?? []).filter((name) => /^\d+$/.test(name));
  const statuses = await Promise.all(pids.map((pid) => proc.text(`${pid}/status`)));
  return statuses.flatMap((status) => (status ? parseStatus(status) : [])).sort((a, b) => a.pid - b.pid);
}

function parseStatus(status: string): ProcessInfo[] {
  // The kernel escapes newlines in the name, so only it can start a line. A regular expression's ^ would also match after \r.
  const lines = `\n${status}`;
  const field = (name: string): string => {
    const start = lines.indexOf(`\n${name}:\t`);
    return start < 0 ? "" : lines.slice(start + name.length + 3, lines.indexOf("\n", start + 1));
  };
  const state = field("State")[0];
  // A process whose first thread has exited shows as a zombie while its other threads run on.
  if ((state === "Z" || state === "X") && Number(field("Threads")) <= 1) return [];
  return [
    {
      pid: Number(field("Pid")),
      parent: Number(field("PPid")),
      session: Number.parseInt(field("NSsid"), 10),
      uid: Number(field("Uid").split("\t")[1]),
      name: field("Name"),
      isStopped: state === "T" || state === "t",
      isBusy: state === "R" || state === "D",
    },
  ];
}

/** The parent of `process`, its parent, and so on up to PID 1. */
export function ancestorsOf(process: ProcessInfo, all: readonly ProcessInfo[]): ProcessInfo[] {
  const line: ProcessInfo[] = [];
  for (let next = process; ; ) {
    const parent = all.find(({ pid }) => pid === next.parent);
    // A listing is not one instant, so a reused pid could close a loop.
    if (!parent || line.includes(parent)) return line;
    line.push(parent);
    next = parent;
  }
}
