// Node's module hooks for a folder of tasks, which then needs no package.json, no install and no build.
import { readFile } from "node:fs/promises";
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";

export interface HookSettings {
  /** What "rootgym/kit" stands for. A second copy of the kit would throw errors that our graders do not know. */
  readonly kit: string;
  readonly folders: readonly string[];
}

const settings: HookSettings[] = [];

const settingsFor = (url = ""): HookSettings | undefined =>
  settings.find(({ folders }) =>
    folders.some((folder) => url.startsWith(folder) && !url.includes("/node_modules/", folder.length - 1)),
  );

export const initialize: InitializeHook<HookSettings> = (given) => void settings.push(given);

export const resolve: ResolveHook = (specifier, context, next) =>
  next((specifier === "rootgym/kit" && settingsFor(context.parentURL)?.kit) || specifier, context);

export const load: LoadHook = async (url, context, next) => {
  if (!settingsFor(url) || !/\.(ts|m?js)$/.test(url)) return next(url, context);
  const path = fileURLToPath(url);
  const { transformSync } = await import("@swc/wasm-typescript");
  try {
    // Types become blanks, so the lines in an error are the file's own.
    const { code } = transformSync(await readFile(path, "utf8"), { mode: "strip-only", module: true });
    return { format: "module", source: code, shortCircuit: true };
  } catch (error) {
    const { message, startLine } = error as { message?: string; startLine?: number };
    throw new SyntaxError(`${message ?? error} (${basename(path)}${startLine ? `, line ${startLine}` : ""})`);
  }
};
