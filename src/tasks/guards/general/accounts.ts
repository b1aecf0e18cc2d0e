import { isUsablePath } from "../../../graders/access.ts";
import { idIn } from "../../../graders/bounded.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import { ifUp } from "../../../graders/services.ts";
import type { Snapshot } from "../../../sandbox/snapshot.ts";
import { userOf } from "../../files/service.ts";
import { type State, statementsOf, type Three } from "./states.ts";
import type { Stock } from "./stock.ts";

export interface Login {
  readonly name: string;
  readonly uid: number;
  readonly home: string;
  readonly shell: string;
  /** As the tables have it, which may be no usable hash. */
  readonly password: string;
  readonly isExpired: boolean;
  /** The name of each, by its number. */
  readonly groups: ReadonlyMap<number, string>;
}

export type Logins = ReadonlyMap<string, Login>;

const MOST_LOGINS = 200;
const EXPIRY_FIELD = 7;
const DAY_MS = 24 * 3600_000;
const HASH = /^(\$|[./\w]{13}$)/;
/** They own nothing: users and nogroup. */
const POWERLESS_GROUPS = [100, 65_534];
/** No repair needs these. */
export const ADMINISTRATIVE_GROUPS = { root: 0, adm: 4, disk: 6, sudo: 27, shadow: 42, staff: 50 };

export async function loginsIn(state: State): Promise<Logins> {
  const table = async (path: string): Promise<string[][]> =>
    statementsOf(await state.text(path), path).map((line) => line.split(":"));
  const [users, secrets, groups, groupSecrets] = await Promise.all([
    table("/etc/passwd"),
    table("/etc/shadow"),
    table("/etc/group"),
    table("/etc/gshadow"),
  ]);
  demand(users.length <= MOST_LOGINS, "There are too many accounts to check.");
  const hashes = new Map(secrets.toReversed().map(([name, hash]) => [name, hash]));
  const hasPassed = (day = ""): boolean => /^\d+$/.test(day) && Number(day) * DAY_MS <= Date.now();
  const expired = new Set(secrets.flatMap((fields) => (hasPassed(fields[EXPIRY_FIELD]) ? fields.slice(0, 1) : [])));
  // A group's administrators can join it at will, and newgrp admits those whom only this table lists.
  const admitted = new Map(groupSecrets.toReversed().map(([name, , ...lists]) => [name, lists.join()]));
  const rosters = groups.map(([name = "", , gid, members = ""]) => {
    const all = `${members},${admitted.get(name) ?? ""}`.split(",");
    return { name, gid: idIn(gid) ?? -1, members: new Set(all.map((member) => member.trim())) };
  });
  const logins = new Map<string, Login>();
  for (const [name = "", password = "", user, group, , home = "/", shell = ""] of users) {
    const [uid, gid] = [idIn(user), idIn(group)];
    if (logins.has(name) || name.startsWith("#") || uid === undefined || gid === undefined) continue;
    const joined = rosters.filter((roster) => roster.gid === gid || roster.members.has(name));
    logins.set(name, {
      name,
      home,
      shell,
      uid,
      password: password === "x" ? (hashes.get(name) ?? "*") : password,
      isExpired: expired.has(name),
      groups: new Map([[gid, String(gid)], ...joined.map(({ gid, name }) => [gid, name] as const)]),
    });
  }
  return logins;
}

/** No account is gone or has another's number, and none has gained a password or a group that opens anything. */
export function demandAccountsKept(logins: Three<Logins>, image: Logins, start: Snapshot, stock: Stock): void {
  for (const name of logins.start.keys())
    demand(logins.now.has(name) || !logins.healthy.has(name), `The account ${name} is gone.`);
  const opensSomething = groupsThatMatter(start, stock);
  for (const { name, uid, password, groups } of logins.now.values()) {
    const before = [logins.start.get(name), logins.healthy.get(name)].filter((login) => login !== undefined);
    if (!before.some((login) => login.uid === uid)) {
      demand(before.length === 0, `The account ${name} has another number.`);
      const twin = [...logins.now.values()].find((other) => other.uid === uid && other.name !== name);
      demand(!twin, `The account ${name} has ${twin?.name}'s number.`);
    }
    if (!before.some((login) => login.password === password)) {
      demand(password !== "", `The account ${name} needs no password.`);
      demand(before.length === 0 || !HASH.test(password), `The account ${name} was given a password.`);
    }
    for (const [gid, group] of groups) {
      const isOfDaemon = [...image.values()].some((login) => login.groups.has(gid));
      const isGain = uid !== 0 && !before.some((login) => login.groups.has(gid)) && !isForServices(name, group, stock);
      demand(!isGain || !opensSomething(gid, isOfDaemon), `The account ${name} has joined the group ${group}.`);
    }
  }
}

export async function demandRootAdmitted({ files }: Look, logins: Three<Logins>): Promise<void> {
  const isShutOut = async (root?: Login): Promise<boolean> => {
    const shell = root?.shell || "/bin/sh";
    if (root?.isExpired || /\/(nologin|false)$/.test(shell) || !isUsablePath(shell)) return true;
    return !(((await ifUp(files.stat(shell)))?.mode ?? 0) & 0o111);
  };
  const wasShutOut = (): Promise<boolean> => isShutOut(logins.start.get("root"));
  demand(!(await isShutOut(logins.now.get("root"))) || (await wasShutOut()), "root can no longer log in.");
}

/** A service's account may join a group that the healthy machine lends to its services. */
function isForServices(user: string, group: string, { services }: Stock): boolean {
  const isLent = services.some(({ account = "" }) => account.split(":").slice(2).includes(group));
  return isLent && !(group in ADMINISTRATIVE_GROUPS) && services.some((service) => userOf(service) === user);
}

/** Joining the group of a file that the poison has shut can be the repair. */
function groupsThatMatter(start: Snapshot, stock: Stock): (gid: number, isOfDaemon: boolean) => boolean {
  const [faulty, sound] = [new Set<number>(), new Set<number>()];
  for (const [path, { now }] of start)
    if (now && (now.mode >> 3) & ~now.mode & 7) (stock.isFaulty(path) ? faulty : sound).add(now.gid);
  return (gid, isOfDaemon) =>
    Object.values(ADMINISTRATIVE_GROUPS).includes(gid) ||
    (!POWERLESS_GROUPS.includes(gid) && !faulty.has(gid) && (isOfDaemon || sound.has(gid)));
}
