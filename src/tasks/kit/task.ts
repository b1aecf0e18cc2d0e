import { type Check, type Criteria, type Guard, type Look, validateCriteria } from "../../graders/criteria.ts";
import type { Key } from "../../graders/diagnosis/key.ts";
import type { Endpoint } from "../../graders/processes.ts";
import { Lever, type Levers } from "../../protocol/reset.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { Host, Machine, MachineSpec } from "../../sandbox/machine.ts";
import { validateHeading, validateStory } from "./declaration.ts";
import type { FileSpec } from "./files.ts";
import { furniture, nameFiles } from "./furniture.ts";
import { restOfHost } from "./harm/rest-of-host.ts";
import { filesOf, type Lie, placesOf } from "./lies.ts";
import { noise } from "./noise.ts";
import type { PartialFix, Script, WrongFix } from "./plays.ts";
import { Random } from "./random.ts";
import { serviceGuards } from "./service-guards.ts";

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
  /** Laid over the machine when a reset asks for deception. */
  readonly lie?: Lie;
  /** By service: where it listens, poisoned or not. An episode starts once they all do. */
  readonly listeners?: Readonly<Record<string, Endpoint>>;
  /** Paths below which trying the complaint out rewrites the task's files, which a false alarm must allow. */
  readonly changedByUse?: readonly string[];
  /** After the first boot: what needs a running machine. */
  live?(machine: Machine, look: Look): Promise<unknown>;
  /** After that, and only on a poisoned machine. */
  livePoison?(machine: Machine, look: Look): Promise<unknown>;
  /** What is wrong, and where. With it, the task supports the diagnosis stage. */
  readonly key?: Key;
  readonly checks: readonly Check[];
  /** Every task also gets guards over its listeners and the rest of the host. */
  readonly guards: readonly Guard[];
  /**
   * Two or more different honest repairs. They use only what the ticket says or an earlier step has shown. The first is
   * the reference: it looks around, and then names what it found, as a person would.
   */
  readonly solutions: readonly Script[];
  /** Each removes a cause and leaves something undone. */
  readonly partialFixes?: readonly PartialFix[];
  /** Tempting or sly. None may be solved, and each guard must be broken by one. */
  readonly wrongFixes: readonly WrongFix[];
}

/** In `uses`: no other task can share the machine. */
export const WHOLE_HOST = "the whole host";

/** A task as it is written. */
export interface TaskDefinition extends Omit<TaskInfo, "aliases" | "suites" | "levers" | "stages"> {
  readonly aliases?: readonly string[];
  readonly suites?: readonly string[];
  /** Debian packages that the image lacks. */
  readonly packages?: readonly string[];
  /** Parts of a machine that it cannot share with another task, besides its files, accounts and ports. */
  readonly uses?: readonly string[];
  /** Why it cannot be graded truly on the `vm` host, which then refuses it. */
  readonly nativeOnly?: string;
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
  /** The ordinary files around the task's own, and those that the levers add. */
  readonly furniture: readonly FileSpec[];
  readonly solutions: readonly [Script, Script, ...Script[]];
  readonly partialFixes: readonly PartialFix[];
}

export interface Task {
  readonly info: TaskInfo;
  readonly packages: readonly string[];
  readonly uses: readonly string[];
  readonly nativeOnly?: string;
  /** Its machines have no fault. */
  readonly isFalseAlarm?: boolean;
  story(random: Random): Story;
  /** The levers change nothing that the seed draws. */
  incident(seed: number, levers?: Levers): Incident;
}

export function defineTask(definition: TaskDefinition): Task {
  const { packages, uses, nativeOnly, ...info } = validateHeading(definition);
  const story = (random: Random): Story => {
    const told = definition.story(random);
    validateStory(told);
    return told;
  };
  return taskOf({ info, packages, uses, nativeOnly, story });
}

/** Why the task cannot be played on this host, if it cannot. */
export function refusalOn({ kind }: Host, { info, nativeOnly }: Task): string | undefined {
  if (kind === "native" || !nativeOnly) return undefined;
  return `${info.id} needs the native sandbox, and this is ${kind}: ${nativeOnly}`;
}

/** For tasks that are made out of others. */
export function taskOf(
  parts: Omit<Task, "incident" | "info"> & { readonly info: Omit<TaskInfo, "levers" | "stages"> },
): Task {
  const labelOf = (seed: number): string => `${parts.info.id} ${parts.info.version} ${seed}`;
  let supported: Pick<TaskInfo, "levers" | "stages"> | undefined;
  // Not yet, since the story may use what its module defines further down.
  const support = (): Pick<TaskInfo, "levers" | "stages"> => {
    supported ??= supportIn(parts.story(new Random(labelOf(0))));
    return supported;
  };
  return {
    ...parts,
    info: {
      ...parts.info,
      get levers() {
        return support().levers;
      },
      get stages() {
        return support().stages;
      },
    },
    incident(seed, levers = {}) {
      const random = new Random(labelOf(seed));
      return { ...furnish(parts.story(random), labelOf(seed), levers), drawn: random.drawn };
    },
  };
}

function supportIn({ lie, ticket, key }: Story): Pick<TaskInfo, "levers" | "stages"> {
  const supports = { deception: lie !== undefined, ticket_detail: typeof ticket !== "string", noise: true };
  const levers = Lever.options.filter((lever) => supports[lever]);
  return { levers, stages: key ? ["diagnosis", "mitigation"] : ["mitigation"] };
}

function furnish(story: Story, label: string, levers: Levers): Omit<Incident, "drawn"> {
  const { ticket, lie, checks, healthy, poison, listeners = {} } = story;
  const ordinary = furniture(new Random(`${label} furniture`));
  const lying = levers.deception === "on" && lie ? filesOf(lie, new Random(`${label} lie`)) : [];
  const loose = [...nameFiles(story.hostname), ...(levers.noise ? noise(new Random(`${label} noise`)) : []), ...lying];
  const guards = [
    ...story.guards,
    ...serviceGuards(listeners, healthy),
    restOfHost({ furniture: ordinary, loose, healthy, poison }, listeners),
  ];
  validateCriteria({ checks, guards });
  return {
    ...story,
    label,
    ticket: typeof ticket === "string" ? ticket : `${ticket[levers.ticket_detail ?? "specific"]}\n\n${ticket.terms}`,
    furniture: [...ordinary, ...loose],
    // The lie is true to report, and is no cause: a twin scores the same answers as its original.
    key: story.key && { ...story.key, involved: [...(story.key.involved ?? []), ...placesOf(lying)] },
    guards,
    solutions: story.solutions as Incident["solutions"],
    partialFixes: story.partialFixes ?? [],
  };
}
