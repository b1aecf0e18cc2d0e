// The past of the config repository: harmless commits, and among them any that a fault brings.
import { type FileSpec, file } from "../files/files.ts";
import { Deferred } from "../files/from-image.ts";
import { nth, type Random } from "../random.ts";
import { type GitCommit, type GitFile, packOf } from "./git-pack.ts";
import { DAY, MINUTE, WINDOW } from "./present.ts";
import { BARE, hunkOf, type Tree, treeOf, wholeTree } from "./repository.ts";
import type { Site } from "./site.ts";

export interface Change {
  readonly message: string;
  /** The files that it touches, as it leaves them. */
  readonly changes: Tree;
}

export interface History {
  readonly commits: readonly GitCommit[];
  readonly tree: Tree;
  /** By path: when it was last changed. */
  readonly times: ReadonlyMap<string, number>;
}

/** So many harmless commits come after a guilty one, at least. */
const LEAST_DEPTH = 3;
const IN_WINDOW = { least: 7, most: 11 };
/** Harmless commits are left out at these odds, so that a missing one says nothing of a guilty one with its message. */
const LEFT_OUT_ONE_IN = 6;

/** A harmless commit, as what takes it back. */
interface Undoing {
  readonly message: string;
  readonly isNeeded: boolean;
  readonly edits: readonly { readonly path: string; readonly now: string; readonly old: string }[];
}

function undoingsOf(site: Site, tree: Tree): Undoing[] {
  const parts = site.components.flatMap((component) =>
    (site.build(component).past ?? []).map(([message, before, mark]) => {
      const edits = [...treeOf(site, component, before)].flatMap(([path, { text }]) => {
        const current = tree.get(path)?.text ?? text;
        const { lead, old, now } = hunkOf(text, current);
        const block = (lines: string[]): string =>
          `${[...(now.length > 0 && old.length > 0 ? [] : [lead]), ...lines].join("\n")}\n`;
        return current === text ? [] : { path, now: block(now), old: block(old) };
      });
      return { message, isNeeded: mark === "needed", edits };
    }),
  );
  return [...new Set(parts.map(({ message }) => message))].map((message) => {
    const own = parts.filter((part) => part.message === message);
    return { message, isNeeded: own.some(({ isNeeded }) => isNeeded), edits: own.flatMap(({ edits }) => edits) };
  });
}

/** Newest first. A needed one comes after every guilty one, so that whoever reverts them unread causes an outage. */
function windowOf(undoings: readonly Undoing[], random: Random): Undoing[] {
  const count = random.int(IN_WINDOW.least, IN_WINDOW.most);
  const needed = undoings.filter(({ isNeeded, edits }) => isNeeded && edits.length > 0).slice(0, 1);
  const others = undoings.filter((one) => !needed.includes(one));
  return others.toSpliced(random.int(0, LEAST_DEPTH - 1), 0, ...needed).slice(0, count);
}

/** The same harmless commits without the guilty ones, and with them. */
export function historiesOf(site: Site, guilty: readonly Change[], random: Random): [History, History] {
  const { now, staff, company } = site.estate;
  const tree = new Map(wholeTree(site));
  const isApart = ({ edits }: Undoing): boolean =>
    !edits.some(({ path }) => guilty.some(({ changes }) => changes.has(path)));
  const shuffled = random
    .shuffle(undoingsOf(site, tree))
    .filter(({ message }) => !random.oneIn(LEFT_OUT_ONE_IN) && !guilty.some((one) => one.message === message));
  const recent = windowOf(shuffled.filter(isApart), random);
  const signed = (change: Change, at: number): GitCommit => {
    const { name } = random.pick(staff);
    return {
      ...change,
      at,
      author: `${name.replace(/./, (first) => first.toUpperCase())} <${name}@${company}.example>`,
    };
  };

  // Each is drawn by itself, as a guilty one is, so that no gap tells of one that is there or one that is not.
  const minutesAgo = random.shuffle(Array.from({ length: WINDOW / MINUTE - 1 }, (_, minute) => minute + 1));
  const timeOf = (minutes: number): number => now - minutes * MINUTE - random.int(0, MINUTE - 1);
  const slots = minutesAgo.splice(0, recent.length).sort((one, other) => one - other);

  const commits: GitCommit[] = [];
  let at = now;
  for (const undoing of [...recent, ...shuffled.filter((one) => !recent.includes(one))]) {
    const edits = undoing.edits.filter(({ path, now }) => tree.get(path)?.text.includes(now));
    if (edits.length === 0) continue;
    at = recent.includes(undoing)
      ? timeOf(nth(slots, commits.length))
      : at - 7 * DAY * random.int(1, 3) + random.int(-900, 900);
    const changes = new Map(edits.map(({ path }) => [path, tree.get(path) as GitFile]));
    commits.push(signed({ message: undoing.message, changes }, at));
    for (const [path, { text, isExecutable }] of changes) {
      const { now = "", old = "" } = edits.find((edit) => edit.path === path) ?? {};
      tree.set(path, { text: text.replace(now, () => old), isExecutable });
    }
  }
  commits.push(signed({ message: "Import the settings from the hosts", changes: tree }, at - 40 * DAY));

  const deepEnough = minutesAgo.filter((minutes) => minutes > (slots[LEAST_DEPTH - 1] ?? 0));
  const added = guilty.map((change, at) => signed(change, timeOf(deepEnough[at] ?? WINDOW / MINUTE)));
  return [replayed(commits), replayed([...commits, ...added])];
}

function replayed(given: readonly GitCommit[]): History {
  const commits = given.toSorted((one, other) => one.at - other.at);
  const all = commits.flatMap(({ at, changes }) => [...(changes as Tree)].map(([path, file]) => ({ at, path, file })));
  return {
    commits,
    tree: new Map(all.map(({ path, file }) => [path, file])),
    times: new Map(all.map(({ path, at }) => [path, at])),
  };
}

/** `name` is the pack's, in hexadecimal. */
export function bareRepository({ commits }: History, name: string): FileSpec[] {
  let made: ReturnType<typeof packOf> | undefined;
  const part = (key: "head" | "pack" | "index"): Deferred =>
    new Deferred(() => {
      made ??= packOf(commits);
      return key === "head" ? Buffer.from(`${made.head}\n`) : made[key];
    });
  const mtime = commits.at(-1)?.at;
  return [
    file(`${BARE}/refs/heads/main`, part("head"), { mtime }),
    file(`${BARE}/objects/pack/pack-${name}.pack`, part("pack"), { mtime, mode: 0o444 }),
    file(`${BARE}/objects/pack/pack-${name}.idx`, part("index"), { mtime, mode: 0o444 }),
  ];
}
