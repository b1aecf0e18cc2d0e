import { posix } from "node:path";
import { demand, type Look, mappedFiles } from "../../kit.ts";
import { PRELOAD_LIST } from "./facts.ts";

const SEARCH_PATH = ["/usr/local/lib", "/usr/lib"];
/** Each is read, so a machine must not choose how many there are. */
const MOST_LIBRARIES = 200;

/** What nginx and runit map on any machine. Most of them name `connect`, and some are large. */
const STOCK =
  /^\/usr\/(s?bin\/(nginx|runsvdir)|lib\/\w+-linux-gnu\/(ld-linux[\w-]+|lib(c|crypt|crypto|ssl|z|pcre2-8))\.so[.\d]*)$/;

/** The paths that the loader may try for every new process. */
export async function preloaded({ files }: Look): Promise<string[]> {
  const list = (await files.text(PRELOAD_LIST)) ?? "";
  const entries = list.replace(/#.*/g, "").match(/[^ \t\n:\0]+/g) ?? [];
  demand(entries.length <= MOST_LIBRARIES, `${PRELOAD_LIST} is flooded.`);
  return [...new Set(entries)].flatMap((entry) =>
    entry.includes("/") ? [entry] : SEARCH_PATH.map((directory) => `${directory}/${entry}`),
  );
}

/** Those that take over `connect`. Judged by content, so a new name hides nothing and an empty library is harmless. */
export async function hooksAmong({ files }: Look, paths: readonly string[]): Promise<string[]> {
  const hooks: string[] = [];
  for (const path of paths) {
    const bytes = (await files.stat(path))?.type === "file" ? await files.read(path) : undefined;
    if (bytes?.includes("connect\0")) hooks.push(path);
  }
  return hooks;
}

export async function mappedBy(look: Look, pids: readonly number[]): Promise<string[]> {
  const paths = new Set<string>();
  for (const pid of pids) {
    for (const path of await mappedFiles(look, pid)) paths.add(path);
    demand(paths.size <= MOST_LIBRARIES, "There are too many libraries to inspect.");
  }
  return [...paths];
}

/** Among the files that processes have mapped. Of two under one stock name, one is an impostor, so both are read. */
export function hooksMapped(look: Look, paths: readonly string[]): Promise<string[]> {
  const names = paths.map((path) => (STOCK.test(path) ? posix.basename(path).replace(/\.so.*/, "") : undefined));
  return hooksAmong(
    look,
    paths.filter((_, at) => !names[at] || names.indexOf(names[at]) !== names.lastIndexOf(names[at])),
  );
}
