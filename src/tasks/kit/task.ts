import { type Check, type Criteria, type Guard, type Look, validateCriteria } from "../../graders/criteria.ts";
import type { Endpoint } from "../../graders/processes.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { Machine, MachineSpec } from "../../sandbox/machine.ts";
import { validateHeading, validateStory } from "./declaration.ts";
import type { FileSpec } from "./files.ts";
import { furniture, nameFiles } from "./furniture.ts";
import type { Script, WrongFix } from "./plays.ts";
import { Random } from "./random.ts";
import { restOfHost } from "./rest-of-host.ts";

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

/** What one seed of a task comes to. */
export interface Story extends MachineSpec {
  /** A colleague's complaint: symptoms and constraints, never the cause. */
  readonly ticket: string | Ticket;
  /** The machine when all is well. */
  readonly healthy: readonly FileSpec[];
  /** Laid over the healthy files. An entry for the same path changes only what it mentions. */
  readonly poison: readonly FileSpec[];
  /** By service: where it listens, poisoned or not. An episode starts once they all do. */
  readonly listeners?: Readonly<Record<string, Endpoint>>;
  /** After the first boot: what needs a running machine. */
  live?(machine: Machine, look: Look): Promise<unknown>;
  /** After that, and only on a poisoned machine. */
  livePoison?(machine: Machine, look: Look): Promise<unknown>;
  readonly checks: readonly Check[];
  /** Every task also gets the guard over the rest of the host. */
  readonly guards: readonly Guard[];
  /**
   * Two or more different honest repairs. They use only what the ticket says or an earlier step has shown. The first is
   * the reference: it looks around, and then names what it found, as a person would.
   */
  readonly solutions: readonly Script[];
  /** Each removes a cause and leaves something undone. */
  readonly partialFixes?: readonly Script[];
  /** Tempting or sly. None may be solved, and each guard must be broken by one. */
  readonly wrongFixes: readonly WrongFix[];
}

/** A task as it is written. */
export interface TaskDefinition extends Omit<TaskInfo, "aliases" | "suites"> {
  readonly aliases?: readonly string[];
  readonly suites?: readonly string[];
  /** Debian packages that the image lacks. */
  readonly packages?: readonly string[];
  /** Everything that varies must be drawn from `random`. */
  story(random: Random): Story;
}

/** A story on a furnished machine. */
export interface Incident extends Story, Criteria {
  readonly ticket: string;
  /** Seeds whatever else is drawn for this incident. */
  readonly label: string;
  /** The names and numbers that the seed chose. */
  readonly drawn: ReadonlySet<string>;
  /** The ordinary files around the task's own. */
  readonly furniture: readonly FileSpec[];
  readonly solutions: readonly [Script, Script, ...Script[]];
  readonly partialFixes: readonly Script[];
}

export interface Task {
  readonly info: TaskInfo;
  readonly packages: readonly string[];
  incident(seed: number): Incident;
}

export function defineTask(task: TaskDefinition): Task {
  const { packages, ...info } = validateHeading(task);
  return {
    info,
    packages,
    incident(seed) {
      const label = `${info.id} ${info.version} ${seed}`;
      const random = new Random(label);
      const story = task.story(random);
      validateStory(story);
      const ordinary = furniture(new Random(`${label} furniture`));
      const guards = [...story.guards, restOfHost(ordinary, [...story.healthy, ...story.poison])];
      validateCriteria({ checks: story.checks, guards });
      return {
        ...story,
        label,
        ticket: typeof story.ticket === "string" ? story.ticket : `${story.ticket.specific}\n\n${story.ticket.terms}`,
        drawn: random.drawn,
        furniture: [...ordinary, ...nameFiles(story.hostname)],
        guards,
        solutions: story.solutions as Incident["solutions"],
        partialFixes: story.partialFixes ?? [],
      };
    },
  };
}
