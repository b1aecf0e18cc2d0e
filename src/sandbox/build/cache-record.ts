// What build-once.sh notes of an entry's contents, and whether the entry still agrees with that.
import { createHash } from "node:crypto";
import { createReadStream, existsSync, lstatSync, readFileSync, readlinkSync, type Stats, statSync } from "node:fs";

const RECORD = ".contents";
const END = "\0end\0";
const HASH_DIGITS = 64;
/** An entry of this size is hashed in a few hundredths of a second. */
const SMALL_BYTES = 32 << 20;

interface Recorded {
  readonly path: string;
  /** As find has it: f, d or l. */
  readonly type: string;
  readonly size: number;
  /** The mode in octal, the owner and the group. */
  readonly access: string;
  readonly target: string;
}

/** Earlier releases made none. */
export const hasRecord = (entry: string): boolean => existsSync(`${entry}/${RECORD}`);

/** The first thing that differs. Unless `isThorough`, a large entry's files are read only if they were written since. */
export async function damageIn(entry: string, isThorough: boolean): Promise<string | undefined> {
  if (!hasRecord(entry)) return undefined;
  try {
    return await compare(entry, isThorough);
  } catch (error) {
    return `it cannot be read (${String(error)})`;
  }
}

async function compare(entry: string, isThorough: boolean): Promise<string | undefined> {
  const record = readFileSync(`${entry}/${RECORD}`, "utf8");
  if (!record.endsWith(END)) return `${RECORD} is cut short`;
  const [listing = "", sums = ""] = record.split("\0sums\0");
  const all = recordedIn(listing);
  const isSmall = all.reduce((sum, { size }) => sum + size, 0) <= SMALL_BYTES;
  const recordedAt = statSync(`${entry}/${RECORD}`).mtimeMs;
  const doubtful: Recorded[] = [];
  for (const one of all) {
    const status = lstatSync(`${entry}/${one.path}`, { throwIfNoEntry: false });
    if (!status) return `${one.path} is missing`;
    const change = changeIn(one, status);
    if (change) return `${one.path} ${change}`;
    if (one.type !== "d" && (isThorough || isSmall || status.mtimeMs > recordedAt)) doubtful.push(one);
  }
  if (doubtful.length === 0) return undefined;
  const hashes = new Map(sums.split("\0").map((line) => [line.slice(HASH_DIGITS + 2), line.slice(0, HASH_DIGITS)]));
  for (const { path, type, size, target } of doubtful) {
    const place = `${entry}/${path}`;
    const isSame = type === "l" ? readlinkSync(place) === target : (await hashOf(place, size)) === hashes.get(path);
    if (!isSame) return `${path} has changed`;
  }
  return undefined;
}

function recordedIn(listing: string): Recorded[] {
  const fields = listing.split("\0");
  const all: Recorded[] = [];
  for (let at = 0; at + 5 <= fields.length; at += 5) {
    const [path = "", type = "", size, access = "", target = ""] = fields.slice(at, at + 5);
    all.push({ path, type, size: Number(size), access, target });
  }
  return all;
}

function changeIn({ path, type, size, access }: Recorded, status: Stats): string | undefined {
  if (!(type === "d" ? status.isDirectory() : type === "l" ? status.isSymbolicLink() : status.isFile()))
    return "is another kind of file";
  if (type !== "d" && status.size !== size) return `has ${status.size} bytes, and was built with ${size}`;
  // Machines see what is inside a tree. The rest may be given away or made read-only.
  const isSeen = path.includes("/");
  if (isSeen && `${(status.mode & 0o7777).toString(8)} ${status.uid} ${status.gid}` !== access)
    return "has another owner or mode";
  return undefined;
}

async function hashOf(path: string, size: number): Promise<string> {
  const hash = createHash("sha256");
  // A stream for each of a tree's small files would cost more than hashing them.
  if (size <= SMALL_BYTES) hash.update(readFileSync(path));
  else for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest("hex");
}
