// From changes to the commits, releases, settings and imports that make them.
import { nth, type Random } from "../../tasks/random.ts";
import { filled, LIBRARY, ROLES, type Role, shopFile } from "../services.ts";
import { type Change, type Edit, reachOf } from "./changes.ts";
import { NOUNS } from "./features.ts";
import type { Knob, Shop, SourceFile } from "./shop.ts";
import { SOURCES, type Source, TABLES } from "./sources.ts";
import { AFTERMATH, type Deed, HOUR, MINUTE, type PlannedFault, type Step } from "./steps.ts";
import { type Place, SYNONYMS } from "./template.ts";

const AUTHORS = ["dev-amber", "dev-birch", "dev-cobalt", "dev-delta", "dev-elm", "dev-fern", "dev-garnet"];
const JOBS = ["erp-sync", "pim-export", "backfill", "nightly-feed"];
const VERBS = [
  "Simplify",
  "Tidy",
  "Rework",
  "Harden",
  "Clean up",
  "Refactor",
  "Update",
  "Revisit",
  "Fix an edge case in",
];

/** An edit being made, or followed up. */
interface Move {
  readonly edit: Edit;
  readonly isFollowUp: boolean;
}

type Done = Deed & { readonly step: Step };

export function historyOf(random: Random, shop: Shop, changes: readonly Change[], opens: number) {
  const history = new History(random, shop, opens);
  const moves = changes.flatMap(({ edits }) =>
    edits.flatMap((edit) => [false, true].map((isFollowUp) => ({ edit, isFollowUp }))),
  );
  const timeOf = ({ edit, isFollowUp }: Move): number => (isFollowUp ? edit.until : edit.from);
  const launches = shop.files.flatMap(({ feature }) => feature?.shipped ?? []);
  const times = [...new Set([...moves.map(timeOf), ...launches])].filter((at) => at >= opens && at < Infinity);
  for (const at of times.sort((a, b) => a - b))
    history.make(
      at,
      moves.filter((move) => timeOf(move) === at),
    );
  const faults = changes.flatMap((change) => history.faultOf(change) ?? []);
  const misreadings = changes.flatMap((change) => misreadingSteps(change, history.faultOf(change)));
  const campaigns = shop.files
    .flatMap(({ feature }) => feature ?? [])
    .map(
      ({ field, name, promise, life }): Step => ({
        do: "advertise",
        at: Math.max(opens - HOUR, life[0]),
        field,
        name,
        promise,
      }),
    );
  return { steps: [...history.steps, ...campaigns, ...misreadings], faults };
}

/** They do nothing to the shop. They tell the shoppers what it may be reading, for as long as a cache may hold that. */
function misreadingSteps({ shape }: Change, fault: PlannedFault | undefined): Step[] {
  if (!fault || !shape?.misreading) return [];
  const begins: Step = { do: "misread", at: fault.begins.at, ...shape.misreading };
  if (!fault.ends) return [begins];
  return [begins, { do: "misread", at: fault.ends.at + AFTERMATH - MINUTE / 2, fact: shape.misreading.fact }];
}

class History {
  readonly steps: Step[] = [];
  readonly #values = new Map<Knob, string>();
  readonly #variables = new Map<SourceFile, Record<string, string>>();
  readonly #releasedAt = new Map<Role, number>();
  readonly #made = new Map<Edit, Done>();
  readonly #followedUp = new Map<Edit, Done>();
  /** The value that an edit replaced, or the copy that it skewed. */
  readonly #before = new Map<Edit, string>();

  constructor(
    private readonly random: Random,
    private readonly shop: Shop,
    opens: number,
  ) {
    for (const knob of shop.knobs) if (knob.medium !== "copy") this.#values.set(knob, random.pick(knob.sound));
    for (const file of shop.files)
      this.#variables.set(
        file,
        Object.fromEntries(Object.entries(SYNONYMS).map(([name, all]) => [name, random.pick(all)])),
      );
    const first = shop.files.filter(({ feature }) => (feature?.shipped ?? 0) < opens);
    const others = Object.fromEntries(
      ["README.md", ...LIBRARY].map((path) => [path, filled(shopFile(path), shop.names)]),
    );
    const id = this.#commit(opens - 3 * HOUR, "Import the shop", first, first, others);
    for (const knob of shop.knobs) if (knob.medium === "setting") this.#configure(opens - 2 * HOUR, knob);
    for (const role of ROLES) this.#release(opens - 2 * HOUR, role, id);
  }

  make(at: number, moves: readonly Move[]): void {
    for (const role of ROLES) {
      const own = moves.filter(({ edit: { knob } }) => knob.medium === "code" && knob.role === role);
      const launched = this.shop.files.filter((file) => file.role === role && file.feature?.shipped === at);
      if (own.length + launched.length > 0) this.#ship(at, role, own, launched);
    }
    for (const move of moves) {
      const [{ knob }, soon] = [move.edit, at + this.random.int(0, 2 * MINUTE)];
      if (knob.medium === "copy") this.#note(move, this.#skew(soon, move, knob.source));
      if (knob.medium !== "setting") continue;
      this.#turn(move);
      this.#note(move, this.#configure(soon, knob));
    }
  }

  faultOf({ edits, shape }: Change): PlannedFault | undefined {
    const [last, ...earlier] = edits.toReversed().flatMap((edit) => this.#made.get(edit) ?? []);
    if (!shape || !last) return undefined;
    const { step: begins, ...deed } = last;
    const service = this.shop.names[shape.role];
    return {
      ...{ ...deed, ...reachOf(shape, this.shop), begins, service, shape: shape.name },
      ends: this.#followedUp.get(nth(edits, edits.length - 1))?.step,
      also: earlier.map(({ step: _step, ...other }) => other),
      why: edits
        .map((edit) => this.#accountOf(edit))
        .join(", and then ")
        .replace(/^./, (first) => first.toUpperCase()),
    };
  }

  #accountOf(edit: Edit): string {
    const { knob, value = "" } = edit;
    if (knob.medium === "copy")
      return `the copy ${this.#before.get(edit)} in ${knob.source.holder}, which was in use, became ${value}`;
    const skew = this.shop.skews[value] ? `, which holds ${this.shop.skews[value]}` : "";
    if (knob.medium === "setting") return `the setting ${knob.owner}.${knob.name} became ${value}${skew}`;
    const code = value.replace(/\s+/g, " ").replaceAll("$", "").trim();
    return `a release of ${this.shop.names[knob.role]} changed ${knob.topic} to \`${code}\`${skew}`;
  }

  #note({ edit, isFollowUp }: Move, done: Done): void {
    (isFollowUp ? this.#followedUp : this.#made).set(edit, done);
  }

  #turn({ edit, isFollowUp }: Move): void {
    const { knob } = edit;
    const now = this.#values.get(knob) ?? "";
    const another = this.random.shuffle(knob.sound).find((value) => value !== now) ?? now;
    const back = this.random.oneIn(2) ? this.#before.get(edit) : undefined;
    this.#values.set(knob, (isFollowUp ? back : edit.value) ?? another);
    this.#before.set(edit, now);
  }

  /** A release: a commit for each new feature, and the other moves by ones, twos and threes. */
  #ship(at: number, role: Role, moves: readonly Move[], launched: readonly SourceFile[]): void {
    const { random } = this;
    const fileOf = ({ edit: { knob } }: Move): SourceFile[] => (knob.medium === "code" ? [knob.file] : []);
    const isBorn = (move: Move, files = launched): boolean => files.some((file) => fileOf(move).includes(file));
    const batches = launched.map((file) => ({ born: [file], moves: moves.filter((move) => isBorn(move, [file])) }));
    for (const left = random.shuffle(moves.filter((move) => !isBorn(move))); left.length > 0; )
      batches.push({ born: [], moves: left.splice(0, random.pick([1, 1, 2, 3])) });
    const earliest = Math.max((this.#releasedAt.get(role) ?? 0) + MINUTE, at - 100 * MINUTE);
    const times = batches.map(() => random.int(Math.min(earliest, at - 2), at - 2)).sort((a, b) => a - b);
    const commits = random.shuffle(batches).map(({ born, moves: own }, index) => {
      for (const move of own) this.#turn(move);
      const files = [...new Set([...born, ...own.flatMap(fileOf)])];
      for (const file of files) if (random.oneIn(2)) this.#rename(file);
      const feature = born[0]?.feature;
      const message = feature
        ? `Add the ${NOUNS[feature.field]} ${feature.name}`
        : `${random.pick(VERBS)} ${random.pick(own).edit.knob.topic}`;
      return { own, id: this.#commit(nth(times, index), message, files, born) };
    });
    const step = this.#release(at, role, nth(commits, commits.length - 1).id);
    for (const { own, id } of commits)
      for (const move of own) this.#note(move, { kind: "release", component: this.shop.names[role], id, step });
  }

  #rename(file: SourceFile): void {
    const [name, all] = this.random.pick(Object.entries(SYNONYMS));
    this.#variables.set(file, { ...this.#variables.get(file), [name]: this.random.pick(all) });
  }

  #commit(at: number, message: string, files: readonly SourceFile[], born: readonly SourceFile[], others = {}): string {
    const offers = born.flatMap(({ feature }) =>
      feature
        ? [[`offers/${feature.name}.md`, `# The ${NOUNS[feature.field]} ${feature.name}\n\n${feature.words}\n`]]
        : [],
    );
    const texts = Object.fromEntries([...files.map((file) => [file.path, this.#textOf(file)]), ...offers]);
    const id = this.random.hex(8);
    this.steps.push({
      do: "commit",
      at,
      id,
      author: this.random.pick(AUTHORS),
      message,
      files: { ...others, ...texts },
    });
    return id;
  }

  #textOf(file: SourceFile): string {
    const current = (what: Place | Source): string => this.#values.get(this.shop.knobOf.get(what) as Knob) ?? "";
    const readings = SOURCES.map((source) => {
      const knob = this.shop.knobOf.get(source);
      return [source.fact, knob?.medium === "setting" ? `setting("${knob.name}")` : `"${current(source)}"`];
    });
    const text = file.template.map((part) => (typeof part === "string" ? part : current(part))).join("\n");
    const variables = this.#variables.get(file) ?? {};
    return filled(text, Object.fromEntries(readings)).replace(/\$(\w+)/g, (_, name: string) => variables[name] ?? name);
  }

  #release(at: number, role: Role, commit: string): Step {
    const step: Step = { do: "release", at, service: this.shop.names[role], commit };
    this.steps.push(step);
    this.#releasedAt.set(role, at);
    return step;
  }

  #configure(at: number, knob: Knob & { medium: "setting" }): Done {
    const [{ owner, name }, text, id] = [knob, this.#values.get(knob) ?? "", this.random.hex(8)];
    const value = /^\d+$/.test(text) ? Number(text) : text;
    const step: Step = { do: "configure", at, id, author: this.random.pick(AUTHORS), owner, name, value };
    this.steps.push(step);
    return { kind: "setting", component: owner, id, step };
  }

  #skew(at: number, { edit, isFollowUp }: Move, source: Source): Done {
    const choice = this.shop.knobOf.get(source) as Knob;
    const inUse = this.#values.get(choice) ?? "";
    const copy =
      this.#before.get(edit) ?? (edit.isSpare ? this.random.pick(choice.sound.filter((one) => one !== inUse)) : inUse);
    this.#before.set(edit, copy);
    const [{ holder }, id, expression] = [source, this.random.hex(8), isFollowUp ? undefined : edit.value];
    const step: Step = { do: "skew", at, id, author: this.random.pick(JOBS), holder, copy, expression };
    this.steps.push(step);
    return TABLES.includes(holder)
      ? { kind: "data", component: "postgres", id, step }
      : { kind: "dependency", component: holder, step };
  }
}
