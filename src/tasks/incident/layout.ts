import { posix } from "node:path";
import type { Entry } from "../../sandbox/files.ts";
import type { Sandbox } from "../../sandbox/machine.ts";
import { type FileSpec, merge } from "../files/files.ts";
import { FromImage } from "../files/from-image.ts";
import { Random } from "../random.ts";
import type { MachinePlan } from "./incident.ts";

/** Files seem to have been written in the year before this. */
const NEWEST_MTIME = Date.UTC(2025, 5, 1) / 1000;
const YEAR_S = 365 * 24 * 3600;

/** So many ordinary files open the batch and close it, so that the fault is never the first or the last thing written. */
const MARGIN_FILES = 12;

/** The batch that writes these files, in an order and with times that say nothing of which ones matter. */
export async function layOut(plan: MachinePlan, sandbox: Sandbox): Promise<Entry[]> {
  const random = new Random(`${plan.label} layout`);
  const merged = inBlindOrder(plan, random);
  const mtime = (given: FileSpec["mtime"]): number | undefined =>
    given === "now" ? undefined : (given ?? NEWEST_MTIME - random.int(0, YEAR_S));
  const directories = new Map<string, FileSpec | undefined>();
  const entries: Entry[] = [];
  const ensureDirectory = (path: string): void => {
    if (path === "/" || directories.has(path)) return;
    ensureDirectory(posix.dirname(path));
    directories.set(path, undefined);
    entries.push({ kind: "directory", path });
  };

  for (const spec of merged) {
    const { kind = "attributes", path, content, mode, owner } = spec;
    if (kind === "directory") {
      ensureDirectory(path);
      directories.set(path, spec);
      continue;
    }
    if (kind !== "absent") ensureDirectory(posix.dirname(path));
    const bytes = content instanceof FromImage ? await content.build(sandbox) : content;
    entries.push({ kind, path, content: bytes, mode, uid: owner?.uid, gid: owner?.gid, mtime: mtime(spec.mtime) });
  }
  // Last, since writing into a directory changes its time.
  for (const [path, spec] of random.shuffle([...directories])) {
    entries.push({
      kind: "attributes",
      path,
      mode: spec?.mode,
      uid: spec?.owner?.uid,
      gid: spec?.owner?.gid,
      mtime: mtime(spec?.mtime),
    });
  }
  return entries;
}

function inBlindOrder({ background, healthy, poison }: MachinePlan, random: Random): FileSpec[] {
  const own = new Set([...healthy, ...poison].map(({ path }) => path));
  const all = random.shuffle(merge([...background, ...healthy, ...poison]));
  const margins = all.filter(({ path }) => !own.has(path)).slice(0, 2 * MARGIN_FILES);
  const middle = random.shuffle(all.filter((spec) => !margins.includes(spec)));
  const half = margins.length >> 1;
  return [...margins.slice(0, half), ...middle, ...margins.slice(half)];
}
