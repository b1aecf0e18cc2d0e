// A machine chooses how many lines, words and files there are, and must not hold up the server with them.
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { MachineFailure } from "../sandbox/failures.ts";
import type { Probes } from "../sandbox/machine.ts";

const MOST_PIECES = 20_000;
const BATCH = 256;
const MOST_SEARCHED_BYTES = 64 << 20;
const QUICKLY_SEARCHED_BYTES = 64 << 10;

export const tooMuchIn = (what: string): MachineFailure =>
  new MachineFailure(`there is too much in ${what} to inspect`);

/** The matches of a global pattern. Too many are a fault, since leaving some out would let them hide one. */
export function piecesOf(text: string, pattern: RegExp, what: string): string[] {
  const pieces: string[] = [];
  for (const [piece] of text.matchAll(pattern)) if (pieces.push(piece) > MOST_PIECES) throw tooMuchIn(what);
  return pieces;
}

/** Without the empty ones. */
export const linesOf = (text: string, what: string): string[] => piecesOf(text, /[^\n]+/g, what);

/** A uid or a gid, as the C library reads one. It passes over a line that has anything else there. */
export const idIn = (field = ""): number | undefined =>
  /^\s*(\+?\d+|-0+)$/.test(field) ? Math.abs(Number(field)) : undefined;

/** Like Promise.all over a map, but with few probes under way at once. */
export async function inBatches<T, U>(items: readonly T[], probe: (item: T) => Promise<U>): Promise<U[]> {
  const results: U[] = [];
  for (let from = 0; from < items.length; from += BATCH)
    results.push(...(await Promise.all(items.slice(from, from + BATCH).map(probe))));
  return results;
}

/** Whether each text is in one of the files. */
export async function areAllIn(
  { files }: Probes,
  paths: readonly string[],
  texts: readonly string[],
  mostFileBytes?: number,
): Promise<boolean> {
  const missing = new Set(texts);
  let searched = 0;
  for (const path of paths) {
    if (missing.size === 0) break;
    const content = (await files.read(path, mostFileBytes)) ?? Buffer.alloc(0);
    searched += content.length;
    if (searched > MOST_SEARCHED_BYTES) throw tooMuchIn("the data");
    for (const text of missing) {
      if (content.includes(text)) missing.delete(text);
      if (content.length > QUICKLY_SEARCHED_BYTES) await nextTurn();
    }
  }
  return missing.size === 0;
}

/** Undefined if it is not gzip's, or would be larger than that. */
export const unpacked = (stored: Buffer | undefined, maxOutputLength: number): Promise<Buffer | undefined> =>
  promisify(gunzip)(stored ?? "", { maxOutputLength }).catch(() => undefined);
