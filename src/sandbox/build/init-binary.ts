import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Cache, recipeHash } from "./cache.ts";

const SOURCES = fileURLToPath(new URL("../init", import.meta.url));
const FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror", "-static", "-s"];

export const initEntry = (): string => `init-${recipeHash(SOURCES)}`;

/** The path of rootgym-init, compiled if need be. */
export async function initBinary(cache: Cache): Promise<string> {
  const sources = readdirSync(SOURCES).filter((name) => name.endsWith(".c"));
  const compile = ["gcc", ...FLAGS, "-o", "rootgym-init", ...sources.map((name) => join(SOURCES, name))];
  return join(await cache.entry(initEntry(), "rootgym-init", compile), "rootgym-init");
}
