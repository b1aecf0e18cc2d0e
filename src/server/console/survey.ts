import { createHash } from "node:crypto";
import type { FileChange, FileChanges, FileVersion } from "../../protocol/console.ts";
import { MachineFailure, SystemCallFailure } from "../../sandbox/failures.ts";
import type { FileStatus, Files } from "../../sandbox/files.ts";
import { LATE, within } from "../../sandbox/waiting.ts";
import {
  MOST_CHANGE_BYTES,
  MOST_CHANGES,
  MOST_SURVEYED_BYTES,
  MOST_SURVEYED_PATH_LENGTH,
  MOST_SURVEYED_PATHS,
  MOST_TEXT_BYTES,
  SURVEY_TIMEOUT_MS,
} from "./limits.ts";

/** What the kernel makes up, what daemons rewrite all the time, and the bulk of the image. */
const LEFT_OUT = new RegExp(
  `^/(${[
    "proc|sys|dev|run",
    "usr/(share|include|lib/(gcc|git-core|postgresql|python3\\.\\d+))",
    "usr/lib/[^/]+-linux-gnu/(perl|perl-base|gconv)",
    "var/(cache|lib/dpkg/info|lib/postgresql/\\d+/[^/]+/(base|global|pg_[a-z_]+))",
    ".*/(supervise|__pycache__)",
  ].join("|")})$`,
);
/** The image's programs and libraries are many, and few are text. */
const UNREAD_AT_FIRST = /^\/usr\/(bin|sbin|lib|libexec)\//;
/** A time is in whole seconds, so a file this fresh may change again and keep it. */
const FRESH_S = 2;
const BATCH = 256;

interface Seen {
  readonly status: FileStatus;
  readonly text?: string;
  readonly digest?: string;
}

/** Follows a machine's files through the probes, which use none of its programs, and says what has changed. */
export class Survey {
  #seen = new Map<string, Seen>();
  #isFirst = true;
  #newestTime = 0;
  #failure: string | undefined;

  constructor(private readonly files: Files) {}

  /** Since the last call. `thorough` reads every file again, which finds an edit that kept its size and its time. */
  async changes(thorough = false): Promise<FileChanges> {
    if (this.#failure) return { files: [], gap: this.#failure };
    const look = new Look(this.files, (path, status) => this.#known(path, status, thorough));
    const startedS = Date.now() / 1000;
    try {
      const walk = look.walk();
      walk.catch(() => {});
      if ((await within(SURVEY_TIMEOUT_MS, walk)) === LATE) throw new MachineFailure("they took too long to read");
    } catch (error) {
      if (!(error instanceof MachineFailure)) throw error;
      look.isCancelled = true;
      if (this.#isFirst) this.#failure = `The files could not be read at the start: ${error.message}.`;
      return { files: [], gap: `The files could not be read: ${error.message}. A later step may show the changes.` };
    }
    const changes = this.#isFirst ? [] : differences(this.#seen, look);
    // What a cut-off look did not reach is not gone.
    for (const [path, seen] of this.#seen) {
      if (look.seen.size < 2 * MOST_SURVEYED_PATHS && look.missed(path)) look.seen.set(path, seen);
    }
    [this.#seen, this.#isFirst, this.#newestTime] = [look.seen, false, startedS - FRESH_S];
    const shown = affordable(changes);
    const gaps = [
      changes.length > shown.length && `${changes.length - shown.length} more paths changed.`,
      look.skipped.size > 0 && `Not all of ${[...look.skipped].slice(0, 3).join(", ")} could be read.`,
    ];
    return { files: shown, gap: gaps.filter(Boolean).join(" ") || undefined };
  }

  /** What is known of a file that need not be read. */
  #known(path: string, status: FileStatus, thorough: boolean): Seen | undefined {
    if (this.#isFirst) return status.type === "file" && UNREAD_AT_FIRST.test(path) ? { status } : undefined;
    const seen = this.#seen.get(path);
    if (!seen || !isSameFile(seen.status, status)) return undefined;
    const isDoubtful = seen.digest !== undefined && (thorough || status.mtime >= this.#newestTime);
    return isDoubtful ? undefined : { ...seen, status };
  }
}

/** One walk, breadth first, so that a flood of files in one place hides little else. */
class Look {
  readonly seen = new Map<string, Seen>();
  /** Directories whose entries were not all looked at. */
  readonly skipped = new Set<string>();
  isCancelled = false;
  #bytes = 0;

  constructor(
    private readonly files: Files,
    private readonly known: (path: string, status: FileStatus) => Seen | undefined,
  ) {}

  missed(path: string): boolean {
    if (this.seen.has(path)) return false;
    for (let end = path.lastIndexOf("/"); end >= 0; end = end > 0 ? path.lastIndexOf("/", end - 1) : -1) {
      if (this.skipped.has(path.slice(0, end) || "/")) return true;
    }
    return false;
  }

  async walk(): Promise<void> {
    let room = MOST_SURVEYED_PATHS;
    for (let level = ["/"]; level.length > 0; ) {
      const paths: string[] = [];
      await this.#each(level, 16, async (directory) => {
        const names = await this.files.list(directory).catch(unlessRefused);
        const inside = (names ?? []).map((name) => `${directory === "/" ? "" : directory}/${name}`);
        const fits = inside.length <= room / 2 && inside.every((path) => path.length <= MOST_SURVEYED_PATH_LENGTH);
        if (!names || !fits) return void this.skipped.add(directory);
        room -= inside.length;
        paths.push(...inside.filter((path) => !LEFT_OUT.test(path)));
      });
      await this.#each(paths, BATCH, (path) => this.#visit(path));
      level = paths.filter((path) => this.seen.get(path)?.status.type === "directory");
    }
  }

  async #each(paths: readonly string[], atOnce: number, visit: (path: string) => Promise<void>): Promise<void> {
    for (let from = 0; from < paths.length && !this.isCancelled; from += atOnce) {
      await Promise.all(paths.slice(from, from + atOnce).map(visit));
    }
  }

  async #visit(path: string): Promise<void> {
    const status = await this.files.stat(path, { follow: false }).catch(unlessRefused);
    if (!status) return;
    const isAffordable = status.size <= MOST_TEXT_BYTES && this.#bytes + status.size <= MOST_SURVEYED_BYTES;
    const known = this.known(path, status);
    if (known ? known.text !== undefined : isAffordable && status.type !== "directory") this.#bytes += status.size;
    this.seen.set(path, known ?? { status, ...(isAffordable && (await this.#content(path, status))) });
  }

  async #content(path: string, { type, size }: FileStatus): Promise<Omit<Seen, "status">> {
    if (type === "link") return { text: await this.files.readLink(path).catch(unlessRefused) };
    // A log may have grown a little since its size was taken.
    const bytes = type === "file" ? await this.files.read(path, size + 1024).catch(unlessRefused) : undefined;
    if (!bytes) return {};
    const digest = createHash("sha1").update(bytes).digest("base64");
    return bytes.includes(0) ? { digest } : { digest, text: bytes.toString() };
  }
}

function unlessRefused(error: unknown): undefined {
  if (error instanceof SystemCallFailure) return undefined;
  throw error;
}

/** An inode's number is left out, since a reboot or a copy to the upper layer changes it. */
function isSameFile(one: FileStatus, other: FileStatus): boolean {
  return one.type === other.type && one.size === other.size && one.mtime === other.mtime;
}

function hasChanged(before: Seen, after: Seen): boolean {
  const [was, is] = [before.status, after.status];
  if (was.type !== is.type || was.mode !== is.mode || was.uid !== is.uid || was.gid !== is.gid) return true;
  if (is.type === "link") return before.text !== after.text;
  if (is.type !== "file") return false;
  return before.digest && after.digest ? before.digest !== after.digest : !isSameFile(was, is);
}

function differences(earlier: ReadonlyMap<string, Seen>, look: Look): FileChange[] {
  const changes = [...new Set([...earlier.keys(), ...look.seen.keys()])].flatMap((path) => {
    const [before, after] = [earlier.get(path), look.seen.get(path)];
    if (before && after ? !hasChanged(before, after) : look.missed(path)) return [];
    return { path, before: before && versionOf(before), after: after && versionOf(after) };
  });
  // If some must be cut, let them be logs and spools.
  const rank = ({ path }: FileChange): string => `${path.startsWith("/var/") ? 1 : 0}${path}`;
  return changes.sort((one, other) => (rank(one) < rank(other) ? -1 : 1));
}

function versionOf({ status: { type, mode, uid, gid, size }, text }: Seen): FileVersion {
  return { type, mode, uid, gid, size, text };
}

function affordable(changes: readonly FileChange[]): FileChange[] {
  let room = MOST_CHANGE_BYTES;
  const bare = (version?: FileVersion): FileVersion | undefined => version && { ...version, text: undefined };
  return changes.slice(0, MOST_CHANGES).map(({ path, before, after }) => {
    room -= (before?.text?.length ?? 0) + (after?.text?.length ?? 0);
    return room >= 0 ? { path, before, after } : { path, before: bare(before), after: bare(after) };
  });
}
