import { posix } from "node:path";
import type { Probes } from "../sandbox/machine.ts";

export interface Credentials {
  readonly uid: number;
  readonly groups: readonly number[];
  /** It has root's user or group, or a capability. */
  readonly isPrivileged: boolean;
}

export const READ = 4;
export const WRITE = 2;
export const SEARCH = 1;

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

/** What a login to the account would run with. Undefined if it is gone, or has taken another account's number. */
export async function findAccount({ files }: Probes, name: string): Promise<Credentials | undefined> {
  const table = async (path: string): Promise<string[][]> =>
    ((await files.text(path)) ?? "").split("\n").map((line) => line.split(":"));
  const [users, allGroups] = await Promise.all([table("/etc/passwd"), table("/etc/group")]);
  const entry = users.find((row) => row[0] === name);
  const uid = Number(entry?.[2]);
  if (!entry || users.some((row) => row[0] !== name && Number(row[2]) === uid)) return undefined;
  const memberships = allGroups.filter((row) => row[3]?.split(",").includes(name)).map((row) => row[2]);
  const groups = [entry[3], ...memberships].map(Number);
  return { uid, groups, isPrivileged: [uid, ...groups].includes(0) };
}

/** By the owners and modes of the path and the directories above it. Privilege and ACLs count for nothing. */
export async function mayAccess({ files }: Probes, who: Credentials, path: string, rights: number): Promise<boolean> {
  const line = [path];
  for (let above = path; above !== "/"; line.push(above)) above = posix.dirname(above);
  const statuses = await Promise.all(line.map((step) => files.stat(step)));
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
