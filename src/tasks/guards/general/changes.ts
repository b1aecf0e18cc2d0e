// What has changed on a machine since it was set up.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Look } from "../../../graders/criteria.ts";
import { atStart, oncePerLook, watchInstalls } from "../../../graders/look.ts";
import type { Inode, Snapshot, Written } from "../../../sandbox/snapshot.ts";

export interface Change {
  readonly path: string;
  readonly was: Inode | undefined;
  readonly is: Inode | undefined;
  /** It may have other content. If not, only its mode, its owner or its entries changed. */
  readonly isTouched: boolean;
  readonly isOfImage: boolean;
  readonly isOnVolume: boolean;
}

export interface Changes {
  readonly start: Snapshot;
  readonly now: Snapshot;
  /** What a check has written. The first look judged these as the agent left them, and they are not in the list. */
  readonly ours: ReadonlySet<string>;
  /** Those of them that it only added lines to, with the lines. A boot may have added more. */
  readonly appended: ReadonlyMap<string, ReadonlySet<string>>;
  /** Parents first. */
  readonly list: readonly Change[];
}

/** Just short of a page of a database, of which a start has many. */
const MOST_KEPT_BYTES = 8191;
const PER_TURN = 1000;

export const START = atStart(async (look) => ({
  start: await look.snapshot(MOST_KEPT_BYTES),
  tmpMode: (await look.files.stat("/tmp"))?.mode ?? 0,
  installs: watchInstalls(look),
}));

/** A machine decides how many items there are, so other episodes get their turns meanwhile. */
export async function visit<T>(items: Iterable<T>, each: (item: T) => unknown): Promise<void> {
  let count = 0;
  for (const item of items) {
    if (++count % PER_TURN === 0) await nextTurn();
    await each(item);
  }
}

const isSame = (one: Written, other: Written): boolean =>
  one.inode === other.inode &&
  one.changedUs === other.changedUs &&
  (["mode", "uid", "gid", "size"] as const).every((field) => one.now?.[field] === other.now?.[field]);

export const changesOn = oncePerLook(async (look: Look): Promise<Changes> => {
  const [{ start, installs }, now] = [START.recall(look), await look.snapshot()];
  const list: Change[] = [];
  await visit(now, ([path, written]) => {
    const earlier = start.get(path);
    if (earlier && isSame(earlier, written)) return;
    const { image, isOnVolume } = written;
    const [was, is] = [earlier ? earlier.now : image, written.now];
    const isAsImage = written.hasImagesContent && (earlier?.hasImagesContent ?? true);
    const isTouched = !isAsImage && !(was?.type === "directory" && is?.type === "directory");
    if (was || is) list.push({ path, was, is, isTouched, isOfImage: image !== undefined, isOnVolume });
  });
  await visit(start, ([path, { now: was, image, isOnVolume }]) => {
    if (was && !now.has(path))
      list.push({ path, was, is: undefined, isTouched: true, isOfImage: image !== undefined, isOnVolume });
  });
  const [ours, appended] = [new Set<string>(), new Map<string, ReadonlySet<string>>()];
  for (const { kind, path, content } of installs) {
    const lines = ours.has(path) ? appended.get(path) : [];
    if (kind === "append" && lines) appended.set(path, new Set([...lines, ...String(content).split("\n")]));
    else appended.delete(path);
    ours.add(path);
  }
  return { start, now, ours, appended, list: list.filter(({ path }) => !ours.has(path)) };
});
