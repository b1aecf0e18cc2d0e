import { posix } from "node:path";
import type { Probes } from "../sandbox/machine.ts";
import { idIn, inBatches, linesOf } from "./bounded.ts";

export interface Credentials {
  readonly uid: number;
  readonly groups: readonly number[];
  /** It has root's user or group, or a capability. */
  readonly isPrivileged: boolean;
}

export const READ = 4;
export const WRITE = 2;
export const SEARCH = 1;

const IDS_PER_MACHINE = 65_536;
const MOST_PATH_BYTES = 4095;

/** Whether the kernel would take it. A path that a machine has worded may be anything. */
export const isUsablePath = (path: string): boolean =>
  path.startsWith("/") && Buffer.byteLength(path) <= MOST_PATH_BYTES && !path.includes("\0");

/** What a process really runs with. Undefined if it has ended. */
export async function credentialsOf({ proc }: Probes, pid: number): Promise<Credentials | undefined> {
  const lines = (await proc.text(`${pid}/status`))?.split("\n");
  if (!lines) return undefined;
  const field = (name: string): string[] =>
    (lines.find((line) => line.startsWith(`${name}:`)) ?? "").trim().split(/\s+/).slice(1);
  const uids = field("Uid").map(Number);
  const groups = [...field("Gid"), ...field("Groups")].map(Number);
  const isPrivileged = [...uids, ...groups].includes(0) || /[^0]/.test(field("CapPrm").join(""));
  return { uid: uids[1] ?? 0, groups, isPrivileged };
}

const isUsableId = (id: number | undefined): id is number => id !== undefined && id < IDS_PER_MACHINE;

/**
 * What a login to the account would run with. Undefined if it is gone, has taken another account's number, or has one
 * that no process of a machine can have.
 */
export async function findAccount({ files }: Probes, name: string): Promise<Credentials | undefined> {
  const table = async (path: string): Promise<string[][]> =>
    linesOf((await files.text(path)) ?? "", path).map((line) => line.split(":", 4));
  const [rows, allGroups] = await Promise.all([table("/etc/passwd"), table("/etc/group")]);
  const users = rows
    .map(([user, , uid, gid]) => ({ user, uid: idIn(uid), gid: idIn(gid) }))
    .filter(({ uid, gid }) => uid !== undefined && gid !== undefined);
  const { uid, gid } = users.find(({ user }) => user === name) ?? {};
  if (!isUsableId(uid) || !isUsableId(gid) || users.some((one) => one.user !== name && one.uid === uid))
    return undefined;
  const memberships = allGroups.filter((row) => `,${row[3] ?? ""},`.includes(`,${name},`)).map((row) => idIn(row[2]));
  const groups = [gid, ...memberships.filter(isUsableId)];
  return { uid, groups, isPrivileged: uid === 0 || groups.includes(0) };
}

/** By the owners and modes of the path and the directories above it. Privilege and ACLs count for nothing. */
export async function mayAccess({ files }: Probes, who: Credentials, path: string, rights: number): Promise<boolean> {
  if (!isUsablePath(path)) return false;
  const line = [path];
  for (let above = path; above !== "/"; line.push(above)) above = posix.dirname(above);
  const statuses = await inBatches(line, (step) => files.stat(step));
  return statuses.every((status, at) => {
    if (!status) return false;
    const granted = status.mode >> (status.uid === who.uid ? 6 : who.groups.includes(status.gid) ? 3 : 0);
    const wanted = at === 0 ? rights : SEARCH;
    return (granted & wanted) === wanted;
  });
}

/** The files that sudo reads. It skips a drop-in with a dot in its name, and an editor's backup. */
export async function sudoersInForce({ files }: Probes): Promise<string[]> {
  const dropIns = ((await files.list("/etc/sudoers.d")) ?? []).filter((name) => !/\.|~$/.test(name));
  return ["/etc/sudoers", ...dropIns.map((name) => `/etc/sudoers.d/${name}`)];
}
