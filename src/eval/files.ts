import { readFileSync, statSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { z } from "zod";
import { messageOf, parse } from "../protocol/errors.ts";
import { FORMAT } from "./format.ts";

export const MOST_FILE_BYTES = 256 * 1024 * 1024;
export const DRAFT_SUFFIX = ".draft";

/** Whatever happens, even to the power, `path` holds all of its old text or all of the new. */
export async function writeWhole(path: string, text: string): Promise<void> {
  const draft = path + DRAFT_SUFFIX;
  try {
    await flush(draft, text);
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw new Error(`${path} cannot be written: ${messageOf(error)}`);
  }
  // Keeps renames in their order. Windows and some network file systems cannot flush a folder.
  await flush(dirname(path)).catch(() => {});
}

async function flush(path: string, text?: string): Promise<void> {
  const file = await open(path, text === undefined ? "r" : "w");
  try {
    if (text !== undefined) await file.writeFile(text);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** A sound file, which this release is too old for. */
class LaterFormat extends Error {}

/** Undefined if there is no such file. `remedy` is told if the file is damaged. */
export function readStored<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  remedy = "",
): z.output<Schema> | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  try {
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > MOST_FILE_BYTES) throw new Error(`it is over the limit of ${MOST_FILE_BYTES} bytes`);
    const stored = JSON.parse(new TextDecoder().decode(readFileSync(path)));
    const format: unknown = (stored?.extra?.result ?? stored)?.format;
    if (typeof format === "number" && format > FORMAT) {
      throw new LaterFormat(
        `it has format ${format}, and this rootgym knows formats up to ${FORMAT}. Use a later release`,
      );
    }
    return parse(schema, stored, "the file");
  } catch (error) {
    // A file that the system will not hand over may be sound too.
    const isDamaged = !(error instanceof LaterFormat || (error instanceof Error && "syscall" in error));
    throw new Error(`${path} cannot be read: ${messageOf(error)}.${isDamaged && remedy ? ` ${remedy}` : ""}`);
  }
}
