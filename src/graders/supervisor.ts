import type { Probes } from "../sandbox/machine.ts";
import type { ProcessInfo } from "../sandbox/processes.ts";

export interface Standing {
  /** Its definition is there. */
  readonly isInstalled: boolean;
  /** A boot starts it. */
  readonly isEnabled: boolean;
}

export interface Wait extends Probes {
  readonly moment: "as-left" | "rebooted";
  readonly disturbedAt: number;
}

/** What graders ask of whatever runs a machine's services. No answer comes from one of the machine's programs. */
export interface Supervisor {
  /** Those that every machine of its kind runs. */
  readonly ownServices: readonly string[];
  /** Those of `all` that run under the service. */
  processesOf(probes: Probes, service: string, all: readonly ProcessInfo[]): Promise<ProcessInfo[]>;
  /** Whether any service runs this process. */
  supervises(probes: Probes, process: ProcessInfo, all: readonly ProcessInfo[]): Promise<boolean>;
  standingOf(probes: Probes, service: string): Promise<Standing>;
  /** The service of whose definition this path is part. */
  serviceAt(path: string): string | undefined;
  /** For one wait. The function says why more waiting is useless, as in "keeps exiting", once that is so. */
  watch(wait: Wait, service: string): () => Promise<string | undefined>;
  logOf(probes: Probes, service: string): Promise<string | undefined>;
}
