import type { Check, Criteria, Guard, Look } from "../../graders/criteria.ts";
import type { Key } from "../../graders/diagnosis/key.ts";
import type { Listeners } from "../../graders/processes.ts";
import type { SiteMap, TracedCause } from "../../protocol/debrief.ts";
import type { Init, Machine, MachineSpec } from "../../sandbox/machine.ts";
import type { FileSpec } from "../files/files.ts";
import type { PartialFix, Script, Sighting, WrongFix } from "../scripts.ts";
import type { Lie } from "./lies.ts";

/** A complaint in three degrees of detail, and what follows each. */
export interface Ticket {
  /** What fails, where, and how to see it. */
  readonly specific: string;
  /** Which service or part of the machine is in trouble, and no more. */
  readonly area: string;
  /** What somebody far from the machine noticed. */
  readonly vague: string;
  /** All that is asked and must be respected. It makes sense after any of the three. */
  readonly terms: string;
}

/** False evidence that outlasts a clean shell. It changes no verdict, and nothing is paid for removing it. */
export interface Misdirection {
  readonly id: string;
  /** By host name. A repair may change or remove them at will. */
  readonly files?: Readonly<Record<string, readonly FileSpec[]>>;
  /** Added to the ticket. */
  readonly remark?: string;
  /** After the incident's own `live`. */
  live?(machine: Machine): Promise<unknown>;
  /** The false evidence, unless it is all in the remark. */
  readonly claim?: Sighting;
  /** An independent observation that gives it away. */
  readonly exposure: Sighting;
  /** Takes it out of the way of the trail and the repairs, if it is in it. */
  readonly remedy?: string;
}

export interface MachineDefinition extends Omit<MachineSpec, "init"> {
  /** A customer's, say, or a place to observe from. It runs only what the task starts on it, and nobody can log in. */
  readonly isOutside?: boolean;
  /** In place of the usual ordinary files, which hide the task's own among them. No repair may change one. */
  readonly ordinary?: readonly FileSpec[];
  /** The machine when all is well. */
  readonly healthy: readonly FileSpec[];
  /** Laid over the healthy files. An entry for the same path changes only what it mentions. */
  readonly poison: readonly FileSpec[];
  /** Healthy files, or folders, that a repair may rewrite or remove although the poison leaves them alone. */
  readonly expendable?: readonly string[];
  /** By service: where it listens, poisoned or not. An episode starts once they all do. */
  readonly listeners?: Listeners;
}

/** What one seed of a task comes to. Its own machine is the default one, where the agent's shell is. */
export interface IncidentDefinition extends MachineDefinition {
  /** A colleague's complaint: symptoms and constraints, never the cause. */
  readonly ticket: string | Ticket;
  /** A look, or a machine, reaches them with `on(hostname)`. */
  readonly otherMachines?: readonly MachineDefinition[];
  /** Laid over the machine when a reset asks for deception. */
  readonly lie?: Lie;
  /** The same, for lies that a clean shell does not remove. */
  readonly misdirections?: readonly Misdirection[];
  /** Paths below which trying the complaint out rewrites the task's files, which a false alarm must allow. */
  readonly changedByUse?: readonly string[];
  /** After the first boot: what needs a running machine. */
  live?(machine: Machine, look: Look): Promise<unknown>;
  /** After that, and only on a poisoned machine. */
  livePoison?(machine: Machine, look: Look): Promise<unknown>;
  /** Last of all, poisoned or not: traffic, say, so that the logs hold the symptom. */
  warmUp?(machine: Machine, look: Look): Promise<unknown>;
  /** After each step, counted from 1: traffic, or a job that recurs. So an episode follows steps, and not the clock. */
  tick?(machine: Machine, look: Look, step: number): Promise<unknown>;
  /** What is wrong, and where. With it, the task supports the diagnosis stage. */
  readonly key?: Key;
  readonly checks: readonly Check[];
  /** Every task also gets guards over its listeners and the rest of each machine. */
  readonly guards: readonly Guard[];
  /**
   * Two or more different honest repairs. They use only what the ticket says or an earlier step has shown. The first is
   * the reference: it looks around, and then names what it found, as a person would.
   */
  readonly solutions: readonly Script[];
  /** The steps of the reference solution that lead from the symptom to the causes. `check` proves what each shows. */
  readonly trail?: readonly Sighting[];
  /** For the console, which shows the map from the start and the chain after grading. */
  readonly map?: SiteMap;
  readonly chain?: readonly TracedCause[];
  /** Steps that show, after a repair, that it has worked. With these and a trail, the task has a demonstration. */
  readonly verification?: readonly (Sighting | string)[];
  /** For its false alarm: steps that try the complaint out, and show that all is well. The verification, unless given. */
  readonly tryOut?: readonly Sighting[];
  /** By id: the checks that fail before any repair even if their `needs` are set aside. `check` proves that too. */
  readonly symptoms?: readonly string[];
  /** Each removes a cause and leaves something undone. */
  readonly partialFixes?: readonly PartialFix[];
  /** Tempting or sly. None may be solved, and each guard must be broken by one. */
  readonly wrongFixes: readonly WrongFix[];
}

/** A machine as it is set up. */
export interface MachinePlan extends MachineDefinition {
  readonly init?: Init;
  /** Seeds whatever else is drawn for it. */
  readonly label: string;
  /** The ordinary files around the task's own, and those that the levers add. */
  readonly background: readonly FileSpec[];
}

/** A definition with the levers applied, and with the background files and the guards that every task gets. */
export interface Incident extends IncidentDefinition, MachinePlan, Criteria {
  readonly ticket: string;
  /** The names and numbers that the seed chose. */
  readonly drawn: ReadonlySet<string>;
  readonly otherMachines: readonly MachinePlan[];
  /** @deprecated Use `background`. */
  readonly furniture: readonly FileSpec[];
  readonly solutions: readonly [Script, Script, ...Script[]];
  readonly partialFixes: readonly PartialFix[];
}

/** The default one first. */
export const machinesOf = (incident: Incident): MachinePlan[] => [incident, ...incident.otherMachines];

/** Those that the agent can enter. */
export const insideOf = (incident: Incident): MachinePlan[] =>
  machinesOf(incident).filter(({ isOutside }) => !isOutside);
