import { fileURLToPath } from "node:url";

/** A file of dist/, whether this code runs from there or, as in the tests, from src/. */
export function built(path: string): string {
  return fileURLToPath(new URL(`../../../dist/${path}`, import.meta.url));
}
