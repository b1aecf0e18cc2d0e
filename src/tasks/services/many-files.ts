import { demand } from "../../graders/criteria.ts";
import type { FileStatus } from "../../sandbox/files.ts";
import type { Probes } from "../../sandbox/machine.ts";

const MOST_FILES = 1000;
const MOST_BYTES = 2 << 20;

export interface FoundFile {
  readonly path: string;
  readonly status: FileStatus;
  readonly text: string;
}

/** The regular files among `paths`. The machine decides how many there are, so they share one limit. */
export async function readMany({ files }: Probes, what: string, paths: readonly string[]): Promise<FoundFile[]> {
  const tooMuch = `There is too much in ${what} to check.`;
  demand(paths.length <= MOST_FILES, tooMuch);
  const statuses = await Promise.all(paths.map((path) => files.stat(path)));
  const found: FoundFile[] = [];
  let bytes = 0;
  for (const [at, path] of paths.entries()) {
    const status = statuses[at];
    if (status?.type !== "file") continue;
    const text = (await files.text(path)) ?? "";
    bytes += text.length;
    demand(bytes <= MOST_BYTES, tooMuch);
    found.push({ path, status, text });
  }
  return found;
}

/** Trimmed, without those that are empty or begin with #. */
export const linesInForce = (text: string): string[] =>
  (text.match(/\S[^\n]*/g) ?? []).filter((line) => !line.startsWith("#")).map((line) => line.trimEnd());
