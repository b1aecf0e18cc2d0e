import type { Entry } from "../sandbox/files.ts";
import type { Init, Machine } from "../sandbox/machine.ts";
import type { Look, Moment } from "./criteria.ts";
import { runit } from "./runit.ts";
import { systemd } from "./systemd.ts";

/** A machine with no init runs no sshd either. */
export const isInside = ({ init }: { readonly init?: Init }): boolean => init !== "none";

/** Every look at one machine has the same of these. */
type MachineKey = Look["image"];

const installed = new WeakMap<MachineKey, Entry[]>();

/** What graders write on this machine from now on, such as a key to log in with. */
export function watchInstalls({ image }: Look): readonly Entry[] {
  const entries: Entry[] = [];
  installed.set(image, entries);
  return entries;
}

/** Hands a grader the probes and nothing else of the machine. `looks` holds those that its peers have been given. */
export function lookAt(machine: Machine, moment: Moment, disturbedAt: number, looks = new Map<string, Look>()): Look {
  const look: Look = {
    moment,
    disturbedAt,
    hostname: machine.hostname,
    init: machine.init,
    hostnames: machine.peers.filter(isInside).map(({ hostname }) => hostname),
    supervisor: machine.init === "systemd" ? systemd : runit,
    on: (hostname) => looks.get(hostname) ?? lookAt(machine.on(hostname), moment, disturbedAt, looks),
    slowness: machine.slowness,
    clock: machine.clock,
    files: machine.files,
    image: machine.image,
    snapshot: (mostContentBytes) => machine.snapshot(mostContentBytes),
    proc: machine.proc,
    now: () => machine.now(),
    processes: () => machine.processes(),
    connect: (address) => machine.connect(address),
    observe: (argv, options) => machine.observe(argv, options),
    subject: (argv, options) => machine.subject(argv, options),
    install(entries) {
      for (const entry of entries) installed.get(machine.image)?.push(entry);
      return machine.install(entries);
    },
    signal: (pid, signal) => machine.signal(pid, signal),
    get isSwitchedOff() {
      return machine.isSwitchedOff;
    },
    reboot: () => machine.reboot(),
    powerOff: () => machine.powerOff(),
    ensureUp: () => machine.ensureUp(),
    setPort: (network, state) => machine.setPort(network, state),
  };
  looks.set(machine.hostname, look);
  return look;
}

interface Finding {
  readonly outcome: Promise<unknown>;
  hasFailed?: boolean;
}

const findings = new WeakMap<Look, Map<unknown, Finding>>();

function findingsOf(look: Look): Map<unknown, Finding> {
  const known = findings.get(look) ?? new Map<unknown, Finding>();
  findings.set(look, known);
  return known;
}

export const countFindings = (look: Look): number => findingsOf(look).size;

/** Lets criteria share a finding: one that is slow, or that a later check would spoil. */
export function oncePerLook<Facts extends unknown[], T>(
  find: (look: Look, ...facts: Facts) => Promise<T>,
): typeof find {
  const once: typeof find = (look, ...facts) => {
    const known = findingsOf(look).get(once);
    if (known) return known.outcome as Promise<T>;
    const outcome = find(look, ...facts);
    const finding: Finding = { outcome };
    findingsOf(look).set(once, finding);
    outcome.catch(() => {
      finding.hasFailed = true;
    });
    return outcome;
  };
  return once;
}

/**
 * The function returned forgets the findings that have failed since this call, and says whether others were made. Those
 * stay, since making one may have changed the machine.
 */
export function markFindings(look: Look): () => boolean {
  const known = findingsOf(look);
  const earlier = new Set(known.keys());
  return () => {
    for (const [key, { hasFailed }] of known) if (hasFailed && !earlier.has(key)) known.delete(key);
    return known.size > earlier.size;
  };
}

/** What a guard notes of a machine before the agent's first step, to compare with later. */
export function atStart<T>(find: (look: Look) => Promise<T>) {
  const noted = new WeakMap<MachineKey, T>();
  return {
    async note(look: Look): Promise<void> {
      noted.set(look.image, await find(look));
    },
    recall(look: Look): T {
      if (!noted.has(look.image)) throw new Error("nothing was noted when this machine was set up");
      return noted.get(look.image) as T;
    },
  };
}
