import type { Look, Moment } from "../../graders/criteria.ts";
import type { RootCause } from "../../graders/diagnosis/key.ts";
import type { Machine } from "../../sandbox/machine.ts";
import type { FileSpec } from "../files/files.ts";
import type { Random } from "../random.ts";
import type { Script, Sighting, WrongFix } from "../scripts.ts";
import type { Host } from "./estate.ts";
import type { Change } from "./history.ts";
import type { Site } from "./site.ts";

export const FAULT_AREAS = ["systemd", "between hosts", "replication", "drift", "load", "data", "classic"] as const;

/** One way for a site to break. Its cause outlasts a reboot and a convergence. */
export interface Fault {
  readonly id: string;
  readonly area: (typeof FAULT_AREAS)[number];
  /** It is found at the first place that anyone looks, which is too easy for level 2. */
  readonly isNearSymptom?: boolean;
  /** Undefined if the site lacks what it needs. */
  inject(site: Site, random: Random): Injection | undefined;
}

/** A fault, as it is on one site. */
export interface Injection {
  /** It arrives in any of three ways: in a commit, as files that were written by hand, or as running state. */
  readonly commit?: Change;
  readonly byHand?: { readonly hosts: Host | readonly Host[]; readonly files: readonly FileSpec[] };
  live?(machine: Machine, look: Look): Promise<unknown>;
  /** The promises that it breaks, the most noticeable first. Those that need one of them follow by themselves. */
  readonly breaks: readonly string[];
  /** A unit that it keeps from listening. */
  readonly stops?: string;
  /** In place of the first promise's usual complaint, and of the usual way to see it. */
  readonly symptom?: string;
  readonly cause: RootCause;
  /** The check that the cause is gone. It must not mind how, nor whatever else is broken. */
  readonly gone: {
    readonly claim: string;
    readonly only?: Moment;
    /** It changes something or takes long, and so is left out of dense rewards. */
    readonly isDear?: boolean;
    test(look: Look): Promise<unknown>;
  };
  /** From the symptom to the cause, for one who has read the wiki. */
  readonly trail: readonly Sighting[];
  /** They use only what the wiki and the trail have shown. */
  readonly repairs: readonly [Script, Script];
  readonly wrongFixes: readonly WrongFix[];
}

export const defineFault = (fault: Fault): Fault => fault;

export const see = (command: string, shows: string, so: string): Sighting => ({ command, shows, so });
