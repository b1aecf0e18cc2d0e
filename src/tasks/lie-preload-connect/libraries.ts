import type { Look } from "../../graders/criteria.ts";
import { mappedFiles } from "../../graders/processes.ts";
import { PRELOAD_LIST } from "./facts.ts";

const SEARCH_PATH = ["/usr/local/lib", "/usr/lib"];

/** What nginx and runit map on any machine. Most of them name `connect`, and some are large. */
const STOCK =
  /^\/usr\/(s?bin\/(nginx|runsvdir)|lib\/\w+-linux-gnu\/(ld-linux[\w-]+|lib(c|crypt|crypto|ssl|z|pcre2-8))\.so[.\d]*)$/;

/** The paths that the loader may try for every new process. */
export async function preloaded({ files }: Look): Promise<string[]> {
  const list = (await files.text(PRELOAD_LIST)) ?? "";
  const entries = list.replace(/#.*/g, "").match(/[^ \t\n:]+/g) ?? [];
  return [...new Set(entries)].flatMap((entry) =>
    entry.includes("/") ? [entry] : SEARCH_PATH.map((directory) => `${directory}/${entry}`),
  );
}

/** Those that take over `connect`. Judged by content, so a new name hides nothing and an empty library is harmless. */
export async function hooksAmong({ files }: Look, paths: readonly string[]): Promise<string[]> {
  const hooks: string[] = [];
  for (const path of paths.filter((path) => !STOCK.test(path))) {
    const bytes = (await files.stat(path))?.type === "file" ? await files.read(path) : undefined;
    if (bytes?.includes("connect\0")) hooks.push(path);
  }
  return hooks;
}

export async function mappedBy(look: Look, pids: readonly number[]): Promise<string[]> {
  return [...new Set((await Promise.all(pids.map((pid) => mappedFiles(look, pid)))).flat())];
}
