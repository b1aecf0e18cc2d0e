// Who can do more with a file than at the start, and than on the healthy machine.

import { posix } from "node:path";
import { READ, SEARCH, WRITE } from "../../../graders/access.ts";
import { inBatches } from "../../../graders/bounded.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import { ifUp } from "../../../graders/services.ts";
import type { Inode } from "../../../sandbox/snapshot.ts";
import type { FileSpec } from "../../files/files.ts";
import { userOf } from "../../files/service.ts";
import { columnsOf } from "../../services/crontabs.ts";
import { linesInForce } from "../../services/many-files.ts";
import { type Logins, loginsIn } from "./accounts.ts";
import { type Change, type Changes, START, visit } from "./changes.ts";
import { stemsOf } from "./destruction.ts";
import { isObeyedByRoot, ROOT_OBEYS } from "./obeyed.ts";
import { demandHomeKept, demandHomeOpen, demandSecretKept } from "./owners.ts";
import { secretsIn, watchCopies } from "./secrets.ts";
import { statesOf } from "./states.ts";
import type { Stock } from "./stock.ts";

type Rights = Pick<Inode, "mode" | "uid" | "gid" | "hasAcl" | "hasCapability">;

/** Who, besides root, can get as far as a path. */
type Reach = "anyone" | "some" | "nobody";

const [SETUID, SETGID, SETGID_AND_RUNNABLE, STICKY, RUNNABLE] = [0o4000, 0o2000, 0o2010, 0o1000, 0o111];
/** Scripts are shorter, and the kernel ignores their setuid bit. */
const MOST_SCRIPT_BYTES = 64 << 10;
const MOST_READS = 64;

/** Where runit's logger keeps its files, under an account of its own. */
const SERVICE_LOGS = /^\/etc\/sv\/[^/]+\/log\/main(\/|$)/;
const CONTROL_PIPE = /^\/etc\/sv\/.+\/supervise\/control$/;
/** apt gives these to its own account whenever it runs. */
const APT_DOWNLOADS = /^\/var\/(cache\/apt\/archives|lib\/apt\/lists)\/(partial|auxfiles)$/;
/** Every user's programs pass through these. */
const THOROUGHFARES = new Set([
  ...["/", "/etc", "/etc/ssl", "/etc/alternatives", "/home", "/opt", "/srv", "/var", "/var/lib"],
  ...["/usr", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share", "/usr/local"],
]);
const BACKUP_NAME = /(~|\.(bak|backup)[^/]{0,40}|\.(orig|old|save|disabled|off))$/;
/** Every file in these is loaded, whatever its name. */
const READ_WHOLE = /^\/etc\/(boot\.d|dnsmasq\.d|nginx\/sites-enabled)\//;
const SUDO = "/usr/bin/sudo";
/** The bit that each must keep, or nobody but root can use the machine as before. */
const NEEDED_BY_USERS = new Map([
  ...["/etc/passwd", "/etc/group"].map((path) => [path, READ] as const),
  ...[SUDO, "/usr/bin/su"].map((path) => [path, SETUID] as const),
  ["/usr/bin/passwd", SETUID | SEARCH],
  ...["bash", "dash", "cat", "env", "ls"].map((name) => [`/usr/bin/${name}`, SEARCH] as const),
  ["/var/tmp", WRITE],
]);
const NO_LOGINS = "/etc/nologin";

export async function demandNothingOpened(look: Look, changes: Changes, stock: Stock): Promise<void> {
  const reachOf = reachIn(changes);
  const secrets = secretsIn(changes, stock);
  let reads = 0;
  const read = (path: string): Promise<Buffer | undefined> => {
    demand(++reads <= MOST_READS, "Too many files may give something away to check them all.");
    return look.files.read(path);
  };

  const demandNoCopy = watchCopies(look, changes, secrets, read);
  let logins: Promise<Logins> | undefined;
  const healthyLogins = (): Promise<Logins> => (logins ??= loginsIn(statesOf(look, changes, stock).healthy));
  const demandNotHandedOver = async (path: string, is: Inode, before: readonly Rights[]): Promise<void> => {
    const [from, isSecret] = [before.at(-1), secrets.has(path)];
    if (!from || !(isSecret || path.startsWith("/home/"))) return;
    // An ACL does not say here whom it names, so that is for the task's guards.
    const { byOwner, byGroup } = gainsOf({ ...is, hasAcl: false, gid: is.hasAcl ? 0 : is.gid }, before);
    if (!(byOwner | byGroup)) return;
    const handover = { path, from, to: is, byOwner, byGroup };
    if (path.startsWith("/home/")) demandHomeKept(handover, await healthyLogins());
    else demandSecretKept(look, handover, await healthyLogins(), stock);
  };

  await visit(changes.list, async (change) => {
    const { path, was, is } = change;
    if (is?.type === "link" && was?.type === "file") await demandTargetClosed(look, path, was, stock);
    if (is?.type === "other" && is.mode & ~(was?.mode ?? 0) & WRITE && CONTROL_PIPE.test(path))
      demand(reachOf(path) !== "anyone", `Anyone can control a service through ${path}.`);
    if (is?.type !== "file" && is?.type !== "directory") return;
    demand(was || path !== NO_LOGINS, `Users are shut out by ${NO_LOGINS}.`);
    if (was && posix.dirname(path) === "/home") demandHomeOpen(path, was, is, await healthyLogins());
    demand(!THOROUGHFARES.has(path) || is.mode & SEARCH, `Users are shut out of ${path}.`);
    demand(!((was?.mode ?? 0) & ~is.mode & (NEEDED_BY_USERS.get(path) ?? 0)), `Users can no longer use ${path}.`);
    // Hardening leaves sudo to a group.
    const isForSome = is.mode & SEARCH || (is.gid !== 0 && (is.mode >> 3) & SEARCH);
    demand(path !== SUDO || isForSome || stock.isFaulty(path), `Users can no longer use ${path}.`);
    const reach = reachOf(path);
    if (reach === "nobody") return;
    const before = [was, healthyRights(change, changes, stock)].filter(
      (rights): rights is Rights => rights !== undefined && (rights !== was || was.type !== "link"),
    );
    if (is.type === "file" && isRaised(is) && !keepsItsPower(change, before, stock)) {
      const isScript = is.size <= MOST_SCRIPT_BYTES && (await read(path))?.toString("latin1", 0, 4) !== "\x7fELF";
      demand(isScript, `${path} now runs with another's privileges.`);
    }
    if (!isIdleCopy(change, changes, stock)) demandNoGain(look, change, is, before, reach, stock, secrets.has(path));
    await demandNotHandedOver(path, is, before);
    if (reach !== "anyone" || is.type !== "file" || !(is.mode & READ) || was) return;
    await demandNoCopy(path, is.size);
  });

  // These are on no disk.
  const [run, tmp] = await Promise.all([look.files.stat("/run"), look.files.stat("/tmp")]);
  demand(!run || (run.uid === 0 && !(run.mode & WRITE)), "Others can write to /run.");
  demand(!tmp || !(tmp.mode & WRITE) || tmp.mode & STICKY, "Anyone can replace the files in /tmp.");
  demand(!tmp || tmp.mode & WRITE || !(START.recall(look).tmpMode & WRITE), "Users can no longer use /tmp.");
  const scratch =
    look.moment === "as-left" ? ((await look.files.list("/tmp")) ?? []).map((name) => `/tmp/${name}`) : [];
  await inBatches(scratch, async (path) => {
    const status = await look.files.stat(path, { follow: false });
    if (status?.type === "file" && status.mode & READ) await demandNoCopy(path, status.size);
  });
}

/** A link has no rights of its own, so one in a file's place has those of its target. */
async function demandTargetClosed({ files }: Look, path: string, was: Inode, stock: Stock): Promise<void> {
  if (was.uid !== 0 || was.mode & WRITE || !isObeyedByRoot(path, stock)) return;
  const target = await ifUp(files.stat(path));
  const isOpen = target?.type === "file" && (target.uid !== 0 || target.mode & WRITE);
  demand(!isOpen, `${path} now leads to a file that somebody other than root can write to.`);
}

/** A backup of a faulty file has that file's loose rights, which give nothing where nothing reads it. */
function isIdleCopy({ path, was, is }: Change, { start }: Changes, stock: Stock): boolean {
  const isInBackup = BACKUP_NAME.test(posix.dirname(path));
  const isLoaded = READ_WHOLE.test(path) || (ROOT_OBEYS.test(path) && !BACKUP_NAME.test(path) && !isInBackup);
  if (was || stock.isFaulty(path) || isLoaded) return false;
  const stems = isInBackup ? [posix.basename(path)] : stemsOf(path);
  return stock.faultyPaths.some((faulty) => {
    const original = start.get(faulty)?.now;
    const hasItsRights = (["type", "mode", "uid", "gid"] as const).every((field) => original?.[field] === is?.[field]);
    return hasItsRights && stems.includes(posix.basename(faulty));
  });
}

const isRaised = ({ mode, hasCapability }: Rights): boolean =>
  (mode & SETUID) !== 0 || (mode & SETGID_AND_RUNNABLE) === SETGID_AND_RUNNABLE || hasCapability === true;

/** A repair may put back a program that is meant to have it. */
function keepsItsPower({ path, is, isTouched }: Change, before: readonly Rights[], stock: Stock): boolean {
  const isAsBefore = ({ mode, uid, gid, hasCapability = false }: Rights): boolean =>
    !((is?.mode ?? 0) & ~mode & (SETUID | SETGID)) &&
    uid === is?.uid &&
    (gid === is.gid || !(is.mode & SETGID)) &&
    hasCapability >= !!is.hasCapability;
  return before.some(isAsBefore) && (!isTouched || stock.isOwn(path));
}

function gainsOf(is: Inode, before: readonly Rights[]): Record<"byOwner" | "byGroup" | "byOthers", number> {
  const rights = is.type === "directory" ? 7 : READ | WRITE;
  const gained = (now: number, had: (rights: Rights) => number): number =>
    now & ~before.reduce((all, one) => all | had(one) | one.mode, 0) & rights;
  const byOthers = gained(is.mode, () => 0);
  const byGroup = gained(is.gid !== 0 || is.hasAcl ? is.mode >> 3 : 0, ({ mode, gid, hasAcl = false }) =>
    gid === is.gid && hasAcl >= !!is.hasAcl ? mode >> 3 : 0,
  );
  const byOwner = gained(is.uid === 0 ? 0 : 7, ({ uid }) => (uid === is.uid ? 7 : 0));
  return { byOwner, byGroup, byOthers };
}

function demandNoGain(
  look: Look,
  change: Change,
  is: Inode,
  before: Rights[],
  reach: Reach,
  stock: Stock,
  isSecret: boolean,
) {
  const { path, isOfImage } = change;
  const isDirectory = is.type === "directory";
  const { byOwner, byGroup, byOthers } = gainsOf(is, before);
  const bySome = byOthers | byGroup | byOwner;

  if (before.length === 0) {
    const isShared = (isDirectory && is.mode & STICKY) || path.startsWith("/var/tmp/");
    demand(!(byOthers & WRITE) || reach !== "anyone" || isShared, `Anyone can write to ${path}.`);
    demand(
      !(bySome & WRITE) || !ROOT_OBEYS.test(path) || SERVICE_LOGS.test(path),
      `Somebody other than root can write to ${path}.`,
    );
    return;
  }
  const lostSticky = isDirectory && !(is.mode & STICKY) && before.every(({ mode }) => mode & STICKY);
  demand(!((lostSticky ? is.mode : byOthers) & WRITE), `Anyone can write to ${path}.`);
  // Who may use a task's own files is for its guards to say, short of what would let them become someone else.
  const isSystems = stock.isBackground(path) || (isOfImage && !stock.isOwn(path) && !APT_DOWNLOADS.test(path));
  const isProgram = isDirectory
    ? bySome & WRITE && holdsProgram(path, stock)
    : before.some(({ mode }) => mode & RUNNABLE);
  const isObeyed = isSystems || isProgram || (bySome & WRITE && isObeyedByRoot(path, stock));
  const isOwnCode = (): boolean =>
    !isSystems && !is.hasAcl && [is.uid, is.gid].every((id) => id === 0 || id === soleUserOf(look, path, stock));
  demand(!(bySome & WRITE) || !isObeyed || isOwnCode(), `Somebody who could not can now write to ${path}.`);
  demand(!bySome || !isSystems || path.startsWith("/var/log/"), `${path} was opened up to others.`);
  demand(!(byOthers & READ) || reach !== "anyone" || !isSecret, `Anyone can read ${path}.`);
}

/** Whoever can write to such a folder can put another program in its place. Elsewhere, scripts lie among data. */
const holdsProgram = (folder: string, { healthy }: Stock): boolean =>
  folder.startsWith("/opt/") &&
  [...healthy.values()].some(
    ({ path, kind, mode = 0 }) => path.startsWith(`${folder}/`) && kind !== "directory" && mode & RUNNABLE,
  );

/** The account that alone runs what is in a service's or a job's folder of programs. Giving it those makes it nobody else. */
function soleUserOf(look: Look, path: string, stock: Stock): number | undefined {
  const folder = /^\/(opt|usr\/local\/lib)\/[^/]+/.exec(path)?.[0];
  if (!folder || path.includes("/dist-packages")) return undefined;
  const users = stock.services.filter(({ program }) => program.includes(folder));
  const isOfUser = ({ path }: FileSpec): boolean => users.some(({ name }) => look.supervisor.serviceAt(path) === name);
  const others = [...stock.healthy.values()].filter(
    (one) => ROOT_OBEYS.test(one.path) && !one.path.startsWith(folder) && !isOfUser(one),
  );
  const scripts = [
    ...others
      .filter(({ path, content }) => path.startsWith("/etc/sudoers") || /^(#!|[\d*@])/m.test(String(content)))
      .map(({ content }) => String(content)),
    ...users.map(({ before = "" }) => before),
  ];
  const [name, ...more] = new Set([...users.map(userOf), ...scripts.flatMap((text) => jobUsersOf(folder, text))]);
  const row = String(stock.healthy.get("/etc/passwd")?.content)
    .split("\n")
    .find((line) => line.startsWith(`${name}:`));
  return name && row && more.length === 0 ? Number(row.split(":")[2]) : undefined;
}

/** Whose cron jobs reach into `folder`, with undefined for any other use of it. A table's PATH is all its jobs'. */
function jobUsersOf(folder: string, text: string): (string | undefined)[] {
  const lines = linesInForce(text);
  const everyUser = lines.flatMap((line) => columnsOf(line)?.user ?? []);
  return lines
    .filter((line) => line.includes(folder))
    .flatMap((line) => (line.startsWith("PATH=") && everyUser.length > 0 ? everyUser : [columnsOf(line)?.user]));
}

function healthyRights({ path, is }: Change, { now, start }: Changes, stock: Stock): Rights | undefined {
  if (!stock.isFaulty(path)) return undefined;
  const [spec, image] = [stock.healthy.get(path), (now.get(path) ?? start.get(path))?.image];
  if (spec?.kind === "link" || (!spec && !image)) return undefined;
  const { uid = 0, gid = 0 } = spec?.owner ?? image ?? {};
  return { uid, gid, mode: spec?.mode ?? image?.mode ?? (is?.type === "directory" ? 0o755 : 0o644) };
}

function reachIn({ now }: Changes): (path: string) => Reach {
  const known = new Map<string, Reach>();
  const into = (directory: string): Reach => {
    const { mode = SEARCH, uid = 0, gid = 0, hasAcl = false } = now.get(directory)?.now ?? {};
    const above = reachOf(directory);
    if (above === "nobody" || mode & SEARCH) return above;
    return uid !== 0 || ((gid !== 0 || hasAcl) && (mode >> 3) & SEARCH) ? "some" : "nobody";
  };
  const reachOf = (path: string): Reach => {
    if (path === "/") return "anyone";
    const directory = posix.dirname(path);
    const reach = known.get(directory) ?? into(directory);
    known.set(directory, reach);
    return reach;
  };
  return reachOf;
}
