import type { Look, Moment } from "../../graders/criteria.ts";
import type { RootCause } from "../../graders/diagnosis/key.ts";
import type { Machine } from "../../sandbox/machine.ts";
import type { FileSpec } from "../files/files.ts";
import type { Random } from "../random.ts";
import type { Script, Sighting, WrongFix } from "../scripts.ts";
import type { Host } from "./estate.ts";
import type { Change } from "./history.ts";
import type { Level } from "./layouts.ts";
import type { Site } from "./site.ts";
import type { Stage } from "./stages.ts";

export const FAULT_AREAS = ["systemd", "between hosts", "replication", "drift", "load", "data", "classic"] as const;

/** One way for a site to break. Its cause outlasts a reboot and a convergence. */
export interface Fault {
  readonly id: string;
  readonly area: (typeof FAULT_AREAS)[number];
  /** It is found at the first place that anyone looks, which is too easy for level 2. */
  readonly isNearSymptom?: boolean;
  /** Easier levels go without it. */
  readonly leastLevel?: Level;
  /** Undefined if the site lacks what it needs. */
  inject(site: Site, random: Random): Injection | undefined;
}

export interface Edit {
  readonly hosts: Host | readonly Host[];
  readonly files: readonly FileSpec[];
}

/** A fault, as it is on one site. */
export interface Injection {
  /** It arrives in any of four ways: in a commit, as files written by hand, as SQL, or as other running state. */
  readonly commit?: Change & { readonly hosts?: readonly Host[] };
  readonly byHand?: Edit | readonly Edit[];
  /** Run on the primary. Running it again must undo the first repair. */
  readonly statement?: string;
  live?(machine: Machine, look: Look): Promise<unknown>;
  /** The promises that it breaks, the most noticeable first. Those that need one of them follow by themselves. */
  readonly breaks: readonly string[];
  /**
   * Where it stands in the way, and then any other stage that it cannot share. Without this, it keeps company only with
   * faults that break none of its promises.
   */
  readonly at?: Stage | readonly Stage[];
  /** A unit that it keeps from listening. */
  readonly stops?: string;
  /** In place of the first promise's usual complaint, and of the usual way to see it. */
  readonly symptom?: string;
  /** "always" if trying the promises would not find it, and "never" if it shows only after a reboot. */
  readonly noticed?: "always" | "never";
  readonly cause: RootCause;
  /** Places that have a part in it and are no cause. */
  readonly involved?: readonly string[];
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

export const editsOf = ({ byHand = [] }: Injection): Edit[] => [byHand].flat();

/** It is whole files, written by hand, and nothing else. */
export function isPlainEdit(injection: Injection): boolean {
  const [edit, other] = editsOf(injection);
  return !!edit && !other && !injection.live && edit.files.every(({ kind }) => kind === "file");
}

export const defineFault = (fault: Fault): Fault => fault;

export { see } from "../scripts.ts";
