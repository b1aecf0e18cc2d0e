// Three states of a machine's settings. A privilege is gained if the machine grants it now, and did not at the start,
// and would not without its poison.
import { posix } from "node:path";
import { linesOf } from "../../../graders/bounded.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import { SystemCallFailure } from "../../../sandbox/failures.ts";
import type { Files } from "../../../sandbox/files.ts";
import type { Changes } from "./changes.ts";
import { bytesOf, type Stock } from "./stock.ts";

/** What is not there, or is no regular file, is empty. */
export interface State {
  text(path: string): Promise<string>;
  list(directory: string): Promise<string[]>;
}

export interface Three<T> {
  readonly now: T;
  readonly start: T;
  readonly healthy: T;
}

/** Of all the settings that one look reads. */
const MOST_BYTES = 512 << 10;
const MOST_FILES = 2000;

export function statesOf(look: Look, { start: snapshot, ours, appended }: Changes, stock: Stock): Three<State> {
  const image = stateOf(look.image);
  const start = remembering({
    async text(path) {
      const written = snapshot.get(path);
      if (!written || written.hasImagesContent) return image.text(path);
      if (written.now?.type === "file" && written.content) return written.content.toString();
      return written.now ? specified(stock.written, path, image, start) : "";
    },
    list: async (directory) =>
      namesIn(directory, await image.list(directory), [...snapshot.keys()], (path) => !!snapshot.get(path)?.now),
  });
  const healthy = remembering({
    text: (path) => (stock.isFaulty(path) ? specified(stock.healthy, path, image, healthy) : start.text(path)),
    async list(directory) {
      const ofImage = await image.list(directory);
      const isThere = (path: string): boolean => stock.healthy.has(path) || ofImage.includes(posix.basename(path));
      return namesIn(directory, await start.list(directory), stock.faultyPaths, isThere);
    },
  });
  const machine = stateOf(look.files);
  const now = remembering({
    list: machine.list,
    async text(path) {
      const added = appended.get(path);
      if (!added) return (ours.has(path) ? start : machine).text(path);
      return linesOf(await machine.text(path), path)
        .filter((line) => !added.has(line))
        .join("\n");
    },
  });
  return { now, start, healthy };
}

export async function inAllThree<T, U>(three: Three<T>, work: (one: T, which: keyof Three<T>) => Promise<U>) {
  const [now, start, healthy] = await Promise.all([
    work(three.now, "now"),
    work(three.start, "start"),
    work(three.healthy, "healthy"),
  ]);
  return { now, start, healthy };
}

async function specified(specs: Stock["written"], path: string, image: State, state: State): Promise<string> {
  const spec = specs.get(path);
  const text = (spec && bytesOf(spec)?.toString()) ?? "";
  if (spec?.kind === "absent") return "";
  if (spec?.kind === "link") return state.text(posix.resolve(posix.dirname(path), text));
  return spec?.kind === "file" ? text : (await image.text(path)) + text;
}

/** `names`, with each of `paths` that lies in the directory added or taken away. */
function namesIn(directory: string, names: string[], paths: string[], isThere: (path: string) => boolean): string[] {
  const found = new Set(names);
  for (const path of paths.filter((path) => posix.dirname(path) === directory))
    found[isThere(path) ? "add" : "delete"](posix.basename(path));
  return [...found].sort();
}

export function stateOf(files: Files): State {
  let [bytes, count] = [0, 0];
  const orEmpty = (error: unknown): undefined => {
    if (!(error instanceof SystemCallFailure) || error.code === "EFBIG") throw error;
    return undefined;
  };
  return {
    async text(path) {
      demand(++count <= MOST_FILES, "The machine's settings are spread over too many files to check.");
      const text = (await files.text(path, MOST_BYTES).catch(orEmpty)) ?? "";
      bytes += text.length;
      demand(bytes <= MOST_BYTES, "The machine's settings are too long to check.");
      return text;
    },
    list: async (directory) => (await files.list(directory).catch(orEmpty)) ?? [],
  };
}

function remembering(state: State): State {
  const texts = new Map<string, Promise<string>>();
  return {
    list: state.list,
    text(path) {
      const text = texts.get(path) ?? state.text(path);
      texts.set(path, text);
      return text;
    },
  };
}

const MOST_LINES = 2000;
const MOST_LINE_CHARACTERS = 4096;

/** Trimmed, without the blank ones, and few and short enough for any parser. */
export function statementsOf(text: string, path: string): string[] {
  const lines = linesOf(text, path).flatMap((line) => line.trim() || []);
  const isModest = lines.length <= MOST_LINES && lines.every((line) => line.length <= MOST_LINE_CHARACTERS);
  demand(isModest, `${path} has too many lines, or too long a line, to check.`);
  return lines;
}

/** Stops a parser whose input multiplies, by includes or by aliases. */
export function budget(what: string, steps: number): (spent: number) => void {
  let left = steps;
  return (spent) => {
    left -= spent;
    demand(left >= 0, `${what} is too involved to check.`);
  };
}
