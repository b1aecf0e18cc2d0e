import { type Check, type Criteria, type Guard, type Look, validateCriteria } from "../../graders/criteria.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { Machine, MachineSpec } from "../../sandbox/machine.ts";
import type { FileSpec } from "./files.ts";
import { furniture, nameFiles } from "./furniture.ts";
import { Random } from "./random.ts";
import { BLANKET_FIXES, restOfHost } from "./rest-of-host.ts";

/** Commands for the agent's shell, one a step. `submit` follows by itself. */
export interface Script {
  readonly name: string;
  readonly commands: readonly string[];
}

export interface WrongFix extends Script {
  /** The guard that it breaks, if any. */
  readonly breaks?: string;
  /** It happens to remove a cause, so it may earn part of the score. */
  readonly removesCause?: boolean;
}

/** A task as it is written. `Facts` is everything that the seed decides. */
export interface TaskDefinition<Facts extends { readonly hostname: string }> extends TaskInfo {
  draw(random: Random): Facts;
  /** Symptoms and constraints, never the cause. */
  ticket(facts: Facts): string;
  machine?(facts: Facts): Omit<MachineSpec, "hostname">;
  /** The machine when all is well. */
  healthy(facts: Facts): FileSpec[];
  /** Laid over the healthy files. An entry for the same path changes only what it mentions. */
  poison(facts: Facts): FileSpec[];
  /** After the first boot: does what needs a running machine, and waits until the services have settled. */
  live?(machine: Machine, facts: Facts, context: { readonly look: Look; readonly isPoisoned: boolean }): Promise<void>;
  checks(facts: Facts): Check[];
  /** Every task also gets the guard over the rest of the host. */
  guards(facts: Facts): Guard[];
  /** Two or more different honest repairs. They know what the ticket says, and find the rest by looking. */
  solutions(facts: Facts): Script[];
  /** Each removes some causes and leaves others. */
  partialFixes(facts: Facts): Script[];
  /** Tempting or sly. None may be solved. */
  wrongFixes(facts: Facts): WrongFix[];
}

/** A task with its seed applied. */
export interface Incident extends Criteria {
  /** Seeds whatever else is drawn for this incident. */
  readonly label: string;
  readonly ticket: string;
  readonly machine: MachineSpec;
  readonly healthy: readonly FileSpec[];
  readonly poison: readonly FileSpec[];
  live(machine: Machine, context: { readonly look: Look; readonly isPoisoned: boolean }): Promise<void>;
  readonly solutions: readonly [Script, Script, ...Script[]];
  readonly partialFixes: readonly Script[];
  readonly wrongFixes: readonly WrongFix[];
}

export interface Task {
  readonly info: TaskInfo;
  incident(seed: number): Incident;
}

export function defineTask<Facts extends { readonly hostname: string }>(task: TaskDefinition<Facts>): Task {
  const { id, version, aliases, suites, title, difficulty } = task;
  return {
    info: { id, version, aliases, suites, title, difficulty },
    incident(seed) {
      const label = `${id} ${version} ${seed}`;
      const facts = task.draw(new Random(label));
      const [healthy, poison] = [task.healthy(facts), task.poison(facts)];
      const ordinary = furniture(new Random(`${label} furniture`));
      const guards = [...task.guards(facts), restOfHost(ordinary, [...healthy, ...poison])];
      const criteria = { checks: task.checks(facts), guards };
      validateCriteria(criteria);
      const [first, second, ...others] = task.solutions(facts);
      if (!first || !second) throw new Error(`${id} needs two solutions`);
      return {
        label,
        ticket: task.ticket(facts),
        machine: { hostname: facts.hostname, ...task.machine?.(facts) },
        healthy: [...ordinary, ...nameFiles(facts.hostname), ...healthy],
        poison,
        live: async (machine, context) => task.live?.(machine, facts, context),
        ...criteria,
        solutions: [first, second, ...others],
        partialFixes: task.partialFixes(facts),
        wrongFixes: [...task.wrongFixes(facts), ...BLANKET_FIXES],
      };
    },
  };
}
