import type { Random } from "../random.ts";
import { append, directory, type FileSpec, type Owner } from "./files.ts";

/** A user, with a group of the same name and number. */
export interface Account extends Owner {
  readonly name: string;
  readonly home: string;
  readonly shell: string;
}

const FIRST_NAMES = ["amara", "bao", "carmen", "dmitri", "farah", "goran", "ines", "kenji", "leila", "noor", "tomas"];

export function account(name: string, uid: number, { home = `/home/${name}`, shell = "/bin/bash" } = {}): Account {
  return { name, uid, gid: uid, home, shell };
}

/** What a daemon runs as. */
export const serviceAccount = (random: Random, name: string): Account =>
  account(name, random.int(400, 899), { home: `/var/lib/${name}`, shell: "/usr/sbin/nologin" });

/** Staff accounts, numbered from 1001, or after those of an incident that is there already. */
export function people(random: Random, count: number): Account[] {
  return random.sample(FIRST_NAMES, count).map((name, at) => account(name, (random.neighbour ? 1051 : 1001) + at));
}

/** Adds the user, with no password and a home directory. */
export function user(owner: Account): FileSpec[] {
  const { name, uid, gid, home, shell } = owner;
  return [
    append("/etc/passwd", `${name}:x:${uid}:${gid}::${home}:${shell}\n`),
    append("/etc/shadow", `${name}:*:20000:0:99999:7:::\n`),
    ...group(name, gid),
    directory(home, { owner, mode: 0o750 }),
  ];
}

export function group(name: string, gid: number, members: readonly Account[] = []): FileSpec[] {
  const names = members.map((member) => member.name).join(",");
  return [append("/etc/group", `${name}:x:${gid}:${names}\n`), append("/etc/gshadow", `${name}:!::${names}\n`)];
}

export function hostname(random: Random, roles: readonly string[]): string {
  return (
    random.neighbour ?? `${random.pick(roles)}-${random.pick(["ams", "fra", "iad", "sin", "syd"])}-0${random.int(1, 9)}`
  );
}
