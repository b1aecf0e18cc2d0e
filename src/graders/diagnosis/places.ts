// Which of a key's places the `where` of an answer names. Naming more never raises the odds of a hit.
import { posix } from "node:path";
import type { Atlas } from "./atlas.ts";
import { all, type Key, type RootCause } from "./key.ts";
import { holdsPhrase, isFiller, isSameWord, plain, wordsOf } from "./words.ts";

/** Unlike a URL's path, or a value that follows an equals sign. */
const FILE_PATH =
  /(?<![\w=~./-])\/+(?:etc|usr|var|opt|srv|root|home|run|s?bin|lib|proc|sys|tmp|dev|mnt)\b[\w./@+*?-]*/gi;
/** Made of more than plain English: it names something, so a foreign one is a second guess. */
const IDENTIFIER = /_|^-|\w[./]\w|^[a-z].*\d/;
const MOST_FOREIGN_PATHS = 1;
const MOST_FOREIGN_WORDS = 3;

export interface Placed {
  readonly faults: readonly RootCause[];
  /** It names no cause, but something that has a part in the incident. */
  readonly isInvolved: boolean;
  /** Equal for two spellings of one place. */
  readonly identity: string;
}

const isPath = (place: string): boolean => place.startsWith("/");

export function pathsIn(where: string): string[] {
  const expanded = where.replace(/(\/[\w./-]*)\{([\w.,-]+)\}([\w./-]*)/g, (_, before, list: string, after) =>
    list.replace(/[^,]+/g, (item) => ` ${before}${item}${after} `),
  );
  // A pattern stands for its directory.
  return (expanded.match(FILE_PATH) ?? []).map((path) => path.replace(/\/[^/]*[*?].*|\.+$/, ""));
}

export class Places {
  /** The words with which the key itself describes the incident. */
  readonly #vocabulary: readonly string[];
  readonly #resolved = new Map<string, string>();

  constructor(
    private readonly key: Key,
    private readonly atlas: Atlas,
  ) {
    const texts = key.causes.flatMap(({ component, where, signal, detail, why }) =>
      [component, where, signal, detail, why].flatMap((given) => all(given)),
    );
    this.#vocabulary = [...new Set(wordsOf([...texts, ...key.affected.flat(), ...(key.involved ?? [])].join(" ")))];
  }

  /** A path decides if there is one, and otherwise the words do. */
  locate(given: string): Placed {
    const where = plain(given);
    const paths = [...new Set(pathsIn(where).map((path) => this.atlas.resolve(path)))];
    const words = wordsOf(where);
    const holds = paths.length > 0 ? this.#byPaths(paths) : this.#byWords(words);
    const faults = this.key.causes.filter((fault) => holds(all(fault.where)));
    const told = words.filter((word) => !isPath(word) && !isFiller(word));
    // Two commands may be links to one wrapper.
    const names = pathsIn(where).map((path) => posix.basename(path).toLowerCase());
    return {
      faults,
      isInvolved: faults.length === 0 && holds(this.key.involved ?? []),
      identity: [...paths, ...new Set(names), ...told].join(" "),
    };
  }

  /** Several paths count if all are right. Otherwise the first does, and one more may give its context. */
  #byPaths(paths: readonly string[]): (places: readonly string[]) => boolean {
    const foreign = paths.filter((path) => !this.#isKnown(path));
    const counted = foreign.length === 0 ? paths : foreign.length <= MOST_FOREIGN_PATHS ? paths.slice(0, 1) : [];
    return (places) => counted.some((path) => this.#covers(places, path));
  }

  #byWords(words: readonly string[]): (places: readonly string[]) => boolean {
    const fileOf = (word: string): string => (/[./_-]/.test(word) && this.atlas.find(word)) || "";
    const foreign = words.filter(
      (word) =>
        !isFiller(word) &&
        /[a-z]/.test(word) &&
        !this.#vocabulary.some((known) => isSameWord(word, known)) &&
        !this.#isKnown(fileOf(word)),
    );
    if (foreign.length > MOST_FOREIGN_WORDS || foreign.some((word) => IDENTIFIER.test(word))) return () => false;
    const files = words.map(fileOf);
    return (places) =>
      places.some((place) => !isPath(place) && holdsPhrase(words, place)) ||
      files.some((path) => this.#covers(places, path));
  }

  #isKnown(path: string): boolean {
    const { causes, involved = [] } = this.key;
    return this.#covers(involved, path) || causes.some(({ where }) => this.#covers(all(where), path));
  }

  #covers(places: readonly string[], path: string): boolean {
    return places.filter(isPath).some((place) => {
      const own = this.#resolved.get(place) ?? this.atlas.resolve(place);
      this.#resolved.set(place, own);
      return path === own || (place.endsWith("/") && path.startsWith(`${own}/`));
    });
  }
}
