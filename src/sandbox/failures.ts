/** Our own failure: a dead launcher, or a host that is starved or lacks something. It is never a score. */
export class HostFailure extends Error {
  override readonly name: string = "HostFailure";
}

export class BuildFailure extends HostFailure {
  override readonly name = "BuildFailure";
}

/** The machine hung, went down or had no room, which whoever is root in it can bring about. Its name is released. */
export class MachineFailure extends Error {
  override readonly name: string = "MachineFault";
}

/** A system call on one of the machine's files or sockets failed. */
export class SystemCallFailure extends MachineFailure {
  override readonly name = "Refusal";

  constructor(
    readonly code: string,
    readonly subject: string,
  ) {
    super(`${subject}: ${REASONS[code] ?? code}`);
  }
}

const REASONS: Partial<Record<string, string>> = {
  EACCES: "permission denied",
  ECONNREFUSED: "connection refused",
  EFBIG: "too large",
  EISDIR: "is a directory",
  ENODEV: "not a regular file",
  ENOENT: "no such file or directory",
  ENOSPC: "no space left",
};

/** The machine's fault, unless the host turns out to be starved. */
export class Timeout extends MachineFailure {
  override readonly name = "Timeout";

  constructor(what: string) {
    super(`${what} took too long`);
  }
}

/** Too busy for a wait that ran out to mean anything. */
export class Starvation extends HostFailure {
  constructor(evidence: string) {
    super(`the host is starved: ${evidence}`);
  }
}

export const isStarvation = (error: unknown): boolean =>
  error instanceof Starvation || (error instanceof Error && isStarvation(error.cause));
