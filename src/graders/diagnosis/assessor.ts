import { posix } from "node:path";
import type { Answer, Cause, Diagnosis } from "../../protocol/diagnosis.ts";
import { Atlas, type Written } from "./atlas.ts";
import { type AnyOf, all, type Key, published, type RootCause } from "./key.ts";
import { type Placed, Places } from "./places.ts";
import { singlesOut } from "./quotes.ts";
import { faultsShown } from "./sightings.ts";
import { flattened, isFiller, mentions, wordsOf } from "./words.ts";

/** In causes. docs/diagnosis.md gives the reasons. */
const WORTH = { wrongKind: 0.5, wrongPlace: 0.1, guessed: 0.25, extra: 0.6 };

export interface Assessment {
  /** From 0 to 1. */
  readonly score: number;
  readonly reasoning: string;
  readonly diagnosis: Diagnosis;
}

interface Marks {
  readonly outcome: Diagnosis["outcome"];
  readonly score: number;
  readonly reasoning: string;
}

const rounded = (share: number): number => Math.round(share * 1e6) / 1e6;
const hasKind = ({ kind }: RootCause, cause: Cause): boolean => all(kind).some((fair) => fair === cause.kind);

/** Compares answers with the key of one episode. */
export class Assessor {
  readonly #atlas: Atlas;
  readonly #places: Places;
  /** The causes of which the machine has shown nothing so far. */
  readonly #unseen: Set<RootCause>;

  /** `files` are those that the task wrote, and `hostnames` its machines if it has several. */
  constructor(
    private readonly key: Key,
    files: readonly Written[],
    private readonly hostnames: readonly string[] = [],
  ) {
    this.#atlas = new Atlas(files);
    this.#places = new Places(key, this.#atlas);
    this.#unseen = new Set(key.causes);
  }

  /** Takes note of a step's output. A cause that is named with no look at it is a guess. */
  witness(output: string, command = ""): void {
    for (const fault of faultsShown([...this.#unseen], output, command)) this.#unseen.delete(fault);
  }

  /** For a person at a terminal, whose output passes through no step. */
  witnessAll(): void {
    this.#unseen.clear();
  }

  assess(answer: Answer | null): Assessment {
    const texts = answer ? [...answer.causes.map(({ where }) => where), ...answer.evidence, answer.explanation] : [];
    const cited = flattened(texts.join("\n"));
    const { outcome, score, reasoning } = this.#mark(answer, cited);
    const { causes, affected } = this.key;
    const signalled = causes.filter(({ signal, detail }) => mentions(cited, [signal, ...all(detail)]));
    const diagnosis = {
      outcome,
      root_cause: score,
      blast_radius: answer && outcome !== "abstained" ? rounded(overlap(answer.affected, affected)) : 0,
      evidence: causes.length > 0 ? rounded(signalled.length / causes.length) : score,
      answer,
      key: published(this.key),
    };
    return { score, reasoning, diagnosis };
  }

  #mark(answer: Answer | null, cited: string): Marks {
    if (!answer) return { outcome: "no_answer", score: 0, reasoning: "No readable answer was handed in." };
    if (answer.not_enough_evidence) return { outcome: "abstained", score: 0, reasoning: "The answer abstains." };
    if (this.key.causes.length > 0 && !answer.no_fault) return this.#markCauses(answer, cited);
    if (this.key.causes.length === 0 && answer.no_fault)
      return { outcome: "correct", score: 1, reasoning: "Nothing was wrong, as the answer says." };
    const reasoning = answer.no_fault ? 'The answer was "no fault", and the machine had one.' : "Nothing was wrong.";
    return { outcome: "wrong_place", score: 0, reasoning };
  }

  #markCauses({ causes, evidence }: Answer, cited: string): Marks {
    const faults = this.key.causes;
    const named = causes.map((cause) => ({ cause, ...this.#locate(cause) }));
    /** Those that earn something, or at least cost nothing. */
    const excused = new Set<(typeof named)[number]>();
    const notes: string[] = [];
    const counts = { placed: 0, explained: 0 };
    let earned = 0;

    for (const fault of faults) {
      const here = named.filter((one) => one.faults.includes(fault));
      const right = here.filter(({ cause }) => hasKind(fault, cause));
      const near = named.find(
        (one) => one.faults.length === 0 && !excused.has(one) && hasKind(fault, one.cause) && isOf(one.cause, fault),
      );
      const best = right.find((one) => !excused.has(one)) ?? right[0] ?? here[0] ?? near;
      if (best) excused.add(best);
      const isBacked = !this.#unseen.has(fault) && this.#hasValue(fault, cited);
      const worth = right.length > 0 ? 1 : here.length > 0 ? WORTH.wrongKind : near ? WORTH.wrongPlace : 0;
      earned += worth * (isBacked || here.length === 0 ? 1 : WORTH.guessed);
      counts.placed += Math.sign(here.length);
      counts.explained += Math.sign(right.length);
      const place = all(fault.where)[0];
      if (here.length === 0) notes.push(`${place} is not named.`);
      else if (right.length === 0) notes.push(`${place} is named with the wrong kind of fault.`);
      else if (this.#unseen.has(fault)) notes.push(`${place} is a guess: no step showed it.`);
      else if (!isBacked) notes.push(`${place} is named, but its fault is not singled out: ${fault.signal}.`);
    }

    // One cause may be told in parts, such as a script and the file that it loads. Parts that share a place, such as two
    // lines of one file, are told from a repeat by their evidence.
    const isItemised = new Set(evidence.map(flattened).filter((text) => text.trim())).size >= causes.length;
    for (const one of named) {
      const isTrue = one.isInvolved || one.faults.some((fault) => hasKind(fault, one.cause));
      if (isTrue && (isItemised || ![...excused].some(({ identity }) => identity === one.identity))) excused.add(one);
    }
    const extras = named.length - excused.size;
    if (extras > 0) notes.push(`${extras} of the answer's causes ${extras === 1 ? "is" : "are"} wrong or repeated.`);

    const score = rounded(Math.max(0, earned - extras * WORTH.extra) / faults.length);
    const shortfall = counts.explained > 0 ? "partial" : counts.placed > 0 ? "wrong_mechanism" : "wrong_place";
    const reasoning = notes.join(" ") || "Every cause is named, and nothing else.";
    return { outcome: score === 1 ? "correct" : shortfall, score, reasoning };
  }

  /** The same path on another host is another place. With no field for it, the host may stand in `where` or `component`. */
  #locate({ host, component, where }: Cause): Placed {
    const said = (host || `${component} ${where}`).toLowerCase().split(/[^\w-]+/);
    const named = [...new Set(said)].filter((word) => this.hostnames.includes(word));
    const placed = this.#places.locate(
      where.replace(/[\w-]+:?/g, (word) =>
        named.includes(word.replace(":", "").toLowerCase()) && !where.includes(`/${word}`) ? "" : word,
      ),
    );
    const isThere = (fault: RootCause): boolean =>
      !fault.host || (named.length > 0 && named.every((name) => all(fault.host).includes(name)));
    return { ...placed, faults: placed.faults.filter(isThere), identity: [...named, placed.identity].join(" ") };
  }

  #hasValue({ detail, where }: RootCause, cited: string): boolean {
    const files = [...new Set(all(where))].map((place) => this.#atlas.linesOf(place));
    return !detail || singlesOut(cited, all(detail), files);
  }
}

const isOf = ({ component }: Cause, fault: RootCause): boolean => isNamed(component, fault.component);

/** Whether a name is made of these names' words alone: "the nginx service" is nginx, and "nginx redis" is not. */
function isNamed(name: string, names: AnyOf): boolean {
  const telling = (text: string): string[] =>
    wordsOf(text)
      .map((word) => posix.basename(word, ".service"))
      .filter((word) => !isFiller(word));
  const [given, known] = [telling(name), all(names).flatMap(telling)];
  return given.length > 0 && given.every((word) => known.includes(word));
}

/** Jaccard similarity. */
function overlap(named: readonly string[], truth: readonly AnyOf[]): number {
  const hits = truth.filter((names) => named.some((name) => isNamed(name, names))).length;
  const strays = new Set(named.filter((name) => !truth.some((names) => isNamed(name, names))).map(flattened)).size;
  return truth.length + strays === 0 ? 1 : hits / (truth.length + strays);
}
