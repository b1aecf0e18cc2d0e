import { validateCriteria } from "../../graders/criteria.ts";
import { isInside } from "../../graders/look.ts";
import { Lever, type Levers } from "../../protocol/reset.ts";
import type { Machines, TaskInfo } from "../../protocol/task-info.ts";
import type { Init, Sandbox } from "../../sandbox/machine.ts";
import type { FileSpec } from "../files/files.ts";
import { servicesIn } from "../files/service.ts";
import { standardGuards } from "../guards/standard.ts";
import { nth, Random } from "../random.ts";
import type { TracedScript } from "../scripts.ts";
import { accessFiles } from "./access.ts";
import { background, nameFiles } from "./background.ts";
import { validateHeading, validateIncident } from "./declaration.ts";
import type { Incident, IncidentDefinition, MachineDefinition } from "./incident.ts";
import { filesOf, placesOf } from "./lies.ts";
import { misdirected } from "./misdirection.ts";
import { noise } from "./noise.ts";
import { softwareIn } from "./software.ts";

/** In `uses`: no other task can share the machine. */
export const WHOLE_MACHINE = "the whole host";

/** Everything that varies must be drawn from `random`. */
type Generate = (random: Random) => IncidentDefinition;

/** A task as it is written. */
export interface TaskDefinition extends Omit<TaskInfo, "aliases" | "suites" | "levers" | "stages" | "machines"> {
  /** One under runit, unless given. */
  readonly machines?: Pick<Machines, "init"> & Partial<Machines>;
  readonly aliases?: readonly string[];
  readonly suites?: readonly string[];
  /** Debian packages that the image lacks. */
  readonly packages?: readonly string[];
  /** Parts of a machine that it cannot share with another task, besides its files, accounts and ports. */
  readonly uses?: readonly string[];
  /** Why it cannot be graded truly in the `vm` sandbox, which then refuses it. */
  readonly nativeOnly?: string;
  readonly generate?: Generate;
  /** @deprecated Use `generate`. */
  readonly story?: Generate;
}

export interface Task {
  readonly info: TaskInfo;
  readonly packages: readonly string[];
  readonly uses: readonly string[];
  readonly nativeOnly?: string;
  /** Its machines have no fault. */
  readonly isFalseAlarm?: boolean;
  /** Of a generated task: the same task with each of its faults alone, by the fault's id. */
  faults?(): ReadonlyMap<string, Task>;
  /** What its healthy machines run, on seed 0. */
  software?(): readonly string[];
  /** The definition's `generate`, under its released name. */
  readonly story: Generate;
  /** The levers change nothing that the seed draws. */
  incident(seed: number, levers?: Levers): Incident;
}

export function defineTask(definition: TaskDefinition): Task {
  const { story, generate = story, ...heading } = definition;
  const { packages, uses, nativeOnly, ...info } = validateHeading({ ...heading, generate });
  const validated: Generate = (random) =>
    withTrail(validateIncident(generate?.call(definition, random), info.machines));
  return taskOf({ info, packages, uses, nativeOnly, story: validated });
}

function withTrail(incident: IncidentDefinition): IncidentDefinition {
  const { trail, verification }: Partial<TracedScript> = nth(incident.solutions, 0);
  return trail ? { trail, verification, ...incident } : incident;
}

/** Why the task cannot be played in this sandbox, if it cannot. */
export function refusalOn({ kind }: Sandbox, { info, nativeOnly }: Task): string | undefined {
  if (kind === "native" || !nativeOnly) return undefined;
  return `${info.id} needs the native sandbox, and this is ${kind}: ${nativeOnly}`;
}

/** For tasks that are made out of others. */
export function taskOf(
  parts: Omit<Task, "incident" | "info"> & { readonly info: Omit<TaskInfo, "levers" | "stages"> },
): Task {
  const labelOf = (seed: number): string => `${parts.info.id} ${parts.info.version} ${seed}`;
  let supported: Support | undefined;
  // Not yet, since `generate` may use what its module defines further down.
  const support = (): Support => {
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
    software: () => support().software,
    incident(seed, asked) {
      const [random, levers] = [new Random(labelOf(seed)), { ...parts.info.default_levers, ...asked }];
      return {
        ...complete(parts.story(random), labelOf(seed), levers, parts.info.machines?.init),
        drawn: random.drawn,
      };
    },
  };
}

type Support = Pick<TaskInfo, "levers" | "stages"> & { readonly software: readonly string[] };

function supportIn(incident: IncidentDefinition): Support {
  const { lie, misdirections, ticket, key } = incident;
  const supports = {
    deception: (lie ?? misdirections) !== undefined,
    ticket_detail: typeof ticket !== "string",
    noise: true,
  };
  const levers = Lever.options.filter((lever) => supports[lever]);
  return { levers, stages: key ? ["diagnosis", "mitigation"] : ["mitigation"], software: softwareIn(incident) };
}

function complete(given: IncidentDefinition, label: string, levers: Levers, init?: Init): Omit<Incident, "drawn"> {
  const misdirections = levers.deception === "on" ? (given.misdirections ?? []) : [];
  const told = misdirections.length > 0 ? misdirected(given) : given;
  const misleading = ({ hostname }: MachineDefinition) => misdirections.flatMap(({ files }) => files?.[hostname] ?? []);
  const { ticket, lie, checks, otherMachines = [] } = told;
  const lying = levers.deception === "on" && lie ? filesOf(lie, new Random(`${label} lie`)) : [];
  const inside = [told, ...otherMachines].filter(({ isOutside }) => !isOutside);
  const access = init === "systemd" ? accessFiles(inside, label) : [];
  const planned = <T extends MachineDefinition>(machine: T, suffix: string, loose: readonly FileSpec[]) => {
    const healthy = [...(access[inside.indexOf(machine)] ?? []), ...machine.healthy];
    return planOf({ ...machine, healthy, init: machine.isOutside ? "none" : init }, label + suffix, levers, loose);
  };
  const own = planned(told, "", [...lying, ...misleading(told)]);
  const others = otherMachines.map((other) => planned(other, ` ${other.hostname}`, misleading(other)));
  const guards = [...told.guards, ...standardGuards([own, ...others].filter(isInside))];
  validateCriteria({ checks, guards });
  return {
    ...own,
    otherMachines: others,
    furniture: own.background,
    ticket: typeof ticket === "string" ? ticket : `${ticket[levers.ticket_detail ?? "specific"]}\n\n${ticket.terms}`,
    // The lie is true to report, and is no cause: a twin scores the same answers as its original.
    key: told.key && {
      ...told.key,
      involved: [...(told.key.involved ?? []), ...placesOf([...lying, ...inside.flatMap(misleading)])],
    },
    guards,
    solutions: told.solutions as Incident["solutions"],
    partialFixes: told.partialFixes ?? [],
  };
}

function planOf<T extends MachineDefinition & { init?: Init }>(
  machine: T,
  label: string,
  levers: Levers,
  lying: readonly FileSpec[],
) {
  const hasSystemd = machine.init === "systemd";
  const ordinary =
    machine.ordinary ?? (machine.isOutside ? [] : background(new Random(`${label} furniture`), hasSystemd));
  const herrings = levers.noise && !machine.isOutside ? noise(new Random(`${label} noise`), hasSystemd) : [];
  const loose = [...nameFiles(machine.hostname), ...herrings, ...lying];
  const declared = servicesIn(machine.healthy).flatMap(({ name, listener }) =>
    listener ? [[name, listener] as const] : [],
  );
  const listeners = { ...Object.fromEntries(declared), ...machine.listeners };
  return { ...machine, label, listeners, ordinary, loose, background: [...ordinary, ...loose] };
}
