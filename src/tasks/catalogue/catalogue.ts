import { invalid } from "../../protocol/errors.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { Task } from "../incident/task.ts";
import { pairOf } from "./pair.ts";

/** The suite of recorded incidents. Their ids, and their other suites and splits, begin with it. */
export const RECORDED = "recorded";

/** Refuses a name that only a recorded world could have brought. */
export function refuseIfRecorded(field: string, name: string): void {
  if (name !== RECORDED && !name.startsWith(`${RECORDED}-`)) return;
  const remedy = "Make worlds with `rootgym record`, or give --worlds a folder with a copy of one, and start again";
  // Every world is in that suite, so there is none at all.
  const lack =
    name === RECORDED ? "there is no recorded world here" : `no recorded world here has ${JSON.stringify(name)}`;
  throw invalid(field, `${lack}. ${remedy}.`);
}

/** Tasks by id, alias and suite. An unknown name is a VALIDATION_ERROR that lists the near matches. */
export class Catalogue<Entry extends { readonly info: TaskInfo }> {
  readonly #byName = new Map<string, Entry>();
  readonly #pairs = new Map<string, Entry>();

  /** `pair` makes the entry for a name such as "a+b" that is not listed. */
  constructor(
    readonly all: readonly Entry[],
    private readonly pair?: (one: string, other: string) => Entry,
  ) {
    for (const entry of all) {
      for (const name of [entry.info.id, ...entry.info.aliases]) {
        if (this.#byName.has(name)) throw new Error(`Two tasks are named ${name}.`);
        this.#byName.set(name, entry);
      }
    }
  }

  get(name: string): Entry {
    const entry = this.#byName.get(name);
    if (entry) return entry;
    if (this.pair && name.includes("+")) return this.#pairNamed(name, this.pair);
    refuseIfRecorded("task", name);
    const near = nearMatches(name, [...this.#byName.keys()]);
    const hint = near.length > 0 ? `Did you mean ${near.join(", ")}?` : `There are: ${ids(this.all).join(", ")}`;
    throw invalid("task", `there is no task ${JSON.stringify(name)}. ${hint}`);
  }

  #pairNamed(name: string, pair: (one: string, other: string) => Entry): Entry {
    const [one = "", other = "", ...more] = name.split("+").map((half) => this.get(half.trim()).info.id);
    if (more.length > 0) throw invalid("task", "at most two tasks can share a machine");
    const key = [one, other].sort().join("+");
    const entry = this.#byName.get(key) ?? this.#pairs.get(key) ?? pair(one, other);
    this.#pairs.set(key, entry);
    return entry;
  }

  suite(name: string): Entry[] {
    const members = this.all.filter(({ info }) => info.suites.includes(name));
    if (members.length > 0) return members;
    refuseIfRecorded("suite", name);
    const suites = new Set(this.all.flatMap(({ info }) => info.suites));
    throw invalid("suite", `there is no suite ${JSON.stringify(name)}. There are: ${[...suites].join(", ")}`);
  }

  /** Consecutive seeds go round the suite. */
  pick(suite: string, seed: number): Entry {
    const members = this.suite(suite);
    return members[seed % members.length] as Entry;
  }

  with<Other extends { readonly info: TaskInfo }>(more: readonly Other[]): Catalogue<Entry | Other> {
    return new Catalogue<Entry | Other>([...this.all, ...more], this.pair);
  }

  map<Other extends { readonly info: TaskInfo }>(convert: (entry: Entry) => Other): Catalogue<Other> {
    const { pair } = this;
    return new Catalogue(this.all.map(convert), pair && ((one, other) => convert(pair(one, other))));
  }
}

/** A catalogue in which any two compatible tasks can be asked for as "a+b". */
export function catalogueOf(tasks: readonly Task[]): Catalogue<Task> {
  const catalogue: Catalogue<Task> = new Catalogue(tasks, (one, other) =>
    pairOf(catalogue.get(one), catalogue.get(other)),
  );
  return catalogue;
}

/** What the image must have for all of these tasks, beyond the usual. */
export const packagesOf = ({ all }: Catalogue<Task>): string[] => all.flatMap(({ packages }) => packages);

function ids(entries: readonly { readonly info: TaskInfo }[]): string[] {
  return entries.map(({ info }) => info.id);
}

/** The names that share most of the letter pairs of `wanted`, best first. */
function nearMatches(wanted: string, names: string[]): string[] {
  const wantedPairs = letterPairs(wanted);
  return names
    .map((name) => {
      const pairs = letterPairs(name);
      return { name, shared: wantedPairs.filter((pair) => pairs.includes(pair)).length / wantedPairs.length };
    })
    .filter(({ shared }) => shared >= 0.5)
    .sort((a, b) => b.shared - a.shared)
    .slice(0, 3)
    .map(({ name }) => name);
}

function letterPairs(text: string): string[] {
  const letters = text.toLowerCase().replace(/[^a-z0-9]/g, "");
  return [...letters.slice(1)].map((_, at) => letters.slice(at, at + 2));
}
