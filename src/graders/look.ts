import type { Probes } from "../sandbox/machine.ts";
import type { Look, Moment } from "./criteria.ts";

/** Hands a grader the probes and nothing else of the machine. */
export function lookAt(machine: Probes, moment: Moment, disturbedAt: number): Look {
  return {
    moment,
    disturbedAt,
    slowness: machine.slowness,
    files: machine.files,
    proc: machine.proc,
    now: () => machine.now(),
    processes: () => machine.processes(),
    connect: (address) => machine.connect(address),
    observe: (argv, options) => machine.observe(argv, options),
    subject: (argv, options) => machine.subject(argv, options),
    install: (entries) => machine.install(entries),
    signal: (pid, signal) => machine.signal(pid, signal),
  };
}

/** Lets criteria share a finding: one that is slow, or that a later check would spoil. */
export function oncePerLook<Facts extends unknown[], T>(
  find: (look: Look, ...facts: Facts) => Promise<T>,
): typeof find {
  const findings = new WeakMap<Look, Promise<T>>();
  return (look, ...facts) => {
    const finding = findings.get(look) ?? find(look, ...facts);
    findings.set(look, finding);
    return finding;
  };
}
