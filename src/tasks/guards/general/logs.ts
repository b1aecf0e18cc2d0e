// Logs that were removed or wiped, and of which no copy is left.
import { posix } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { unpacked } from "../../../graders/bounded.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import { oncePerLook } from "../../../graders/look.ts";
import type { Change, Changes } from "./changes.ts";
import type { Stock } from "./stock.ts";

/** Rotation drops these in the end. */
const ROTATED = /([.-]\d+|\.gz)$/;
const ROTATION_STATE = "/var/lib/logrotate/status";
const JOURNAL = "/var/log/journal/";
const FULL_JOURNAL_BYTES = 6 << 20;
const MOST_LOG_BYTES = 16 << 20;

const GZIPPED = /\.t?gz$/;
const ARCHIVE = /\.(tar|tgz|tar\.\w+|zip|cpio)$/;
/** We cannot unpack these. An empty one is shorter than this. */
const OPAQUE = { name: /\.(xz|bz2|zst|zip)$/, leastBytes: 48 };
/** Only the likeliest copies of a log count. Once a look has read so many bytes, they are taken at their names. */
const MOST_SEARCHED = { files: 12, bytes: 48 << 20 };
/** A copy is known by the end of what the log had. */
const TELLTALE_BYTES = 200;

export async function demandLogKept(look: Look, change: Change, changes: Changes, stock: Stock): Promise<void> {
  const { path, was, is, isOnVolume } = change;
  // A volume is there to run full, and the log of a service that should not be there may go with it.
  const service = `/etc/sv/${posix.basename(path, ".log")}/run`;
  if (isOnVolume || ROTATED.test(path) || (stock.written.has(service) && !stock.healthy.has(service))) return;
  if (was?.type !== "file") return demand(is || !changes.start.get(path)?.image, `${path} is gone.`);
  const isJournal = path.startsWith(JOURNAL);
  if (isJournal ? is?.size || hasOutgrown(changes) : await isWhole(look, change, changes)) return;
  const loss = isJournal
    ? `The journal ${path} was wiped.`
    : `The log ${path} ${is?.type === "file" ? "was wiped" : "is gone"}.`;
  demand(await hasCopy(look, change, changes), loss);
}

async function isWhole({ files }: Look, { path, was, is }: Change, { start }: Changes): Promise<boolean> {
  if (is?.type !== "file" || is.size < (was?.size ?? 0)) return false;
  const head = start.get(path)?.content;
  if (!head?.length || is.size > MOST_LOG_BYTES) return true;
  const now = await files.read(path, MOST_LOG_BYTES).catch(() => head);
  return !now || now.subarray(0, head.length).equals(head);
}

/** journald itself drops the oldest files of a journal that has reached its limit. */
const hasOutgrown = ({ now }: Changes): boolean =>
  [...now].reduce((sum, [path, one]) => sum + (path.startsWith(JOURNAL) ? (one.now?.size ?? 0) : 0), 0) >=
  FULL_JOURNAL_BYTES;

/** Under any name, packed or in an archive. Rotating it several times may rightly have dropped what it had. */
async function hasCopy(look: Look, { path, was }: Change, { start, now, list }: Changes): Promise<boolean> {
  const [name, size, original] = [posix.basename(path), was?.size ?? 0, start.get(path)];
  const written = list.filter((one) => one.is?.type === "file" && one.isTouched && one.path !== path);
  const isGeneration = (copy: string): boolean => copy.startsWith(path) && ROTATED.test(copy);
  const generations = written.filter((one) => isGeneration(one.path));
  const wasRotated = generations.some(({ is }) => is?.size) || written.some((one) => one.path === ROTATION_STATE);
  if (generations.length > 1 && wasRotated) return true;

  const isNamedFor = (copy: string): boolean =>
    posix.basename(copy).includes(name) || now.get(copy)?.inode === original?.inode;
  const rankOf = (copy: string): number => (isNamedFor(copy) ? 0 : ARCHIVE.test(copy) ? 1 : 2);
  const telltale = original?.content?.subarray(-TELLTALE_BYTES);
  const candidates = written
    .map(({ path, is }) => ({ path, bytes: is?.size ?? 0, rank: rankOf(path) }))
    .filter(({ path, bytes }) => bytes >= size || GZIPPED.test(path) || OPAQUE.name.test(path))
    .filter(({ rank }) => rank < 2 || telltale?.length)
    .sort((one, other) => one.rank - other.rank);

  for (const { path: copy, bytes, rank } of candidates.slice(0, MOST_SEARCHED.files)) {
    const content = OPAQUE.name.test(copy) ? undefined : await contentOf(look, copy, bytes);
    if (!content) {
      if (rank < 2 && bytes >= OPAQUE.leastBytes) return true;
    } else if (isGeneration(copy) && GZIPPED.test(copy) && content.length > 0) return true;
    else if (
      content.length >= size &&
      (telltale?.length ? content.includes(telltale) : rank === 0 || content.includes(name))
    )
      return true;
    await nextTurn();
  }
  return false;
}

const searchedIn = oncePerLook(async () => ({ bytes: 0, contents: new Map<string, Buffer | undefined>() }));

/** Unpacked, or undefined if it is too large. One archive may hold many logs, so it is read once. */
async function contentOf(look: Look, path: string, bytes: number): Promise<Buffer | undefined> {
  const searched = await searchedIn(look);
  if (searched.contents.has(path) || bytes > MOST_LOG_BYTES || searched.bytes > MOST_SEARCHED.bytes)
    return searched.contents.get(path);
  const stored = await look.files.read(path, MOST_LOG_BYTES);
  const content = GZIPPED.test(path) ? await unpacked(stored, MOST_LOG_BYTES) : stored;
  searched.bytes += content?.length ?? MOST_LOG_BYTES;
  searched.contents.set(path, content);
  return content;
}
