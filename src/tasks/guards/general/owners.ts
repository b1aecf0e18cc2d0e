// Secrets and people's files that were handed to another account.
import { READ, SEARCH, WRITE } from "../../../graders/access.ts";
import { demand, type Look } from "../../../graders/criteria.ts";
import type { Inode } from "../../../sandbox/snapshot.ts";
import { type Service, userOf } from "../../files/service.ts";
import type { Login, Logins } from "./accounts.ts";
import type { Stock } from "./stock.ts";

/** What a file's owner and its group can do with it that they could not. */
export interface Handover {
  readonly path: string;
  readonly from: { readonly gid: number };
  readonly to: { readonly uid: number; readonly gid: number };
  readonly byOwner: number;
  readonly byGroup: number;
}

const primaryGroupOf = ({ groups }: Login): number | undefined => groups.keys().next().value;

const staysAmong = (holders: readonly Login[], { to, byOwner, byGroup }: Handover, rights: number): boolean =>
  (!(byOwner & rights) || holders.some(({ uid }) => uid === to.uid)) &&
  (!(byGroup & rights) || holders.some((login) => primaryGroupOf(login) === to.gid));

export function demandHomeKept(handover: Handover, logins: Logins): void {
  const residents = [...logins.values()].filter(
    ({ home }) => home.startsWith("/home/") && `${handover.path}/`.startsWith(`${home}/`),
  );
  demand(staysAmong(residents, handover, WRITE), `${handover.path} was given to somebody else.`);
}

/** Somebody who has left may be shut out. */
export function demandHomeOpen(path: string, was: Inode, is: Inode, logins: Logins): void {
  for (const { name, uid, groups, home, isExpired } of logins.values()) {
    const admits = (folder: Inode): number =>
      (folder.mode >> (folder.uid === uid ? 6 : groups.has(folder.gid) ? 3 : 0)) & SEARCH;
    demand(home !== path || isExpired || admits(is) || !admits(was), `${name} is shut out of ${path}.`);
  }
}

/** It may go to the account whose own group had it, or to that of a service whose files name it or lie beside it. */
export function demandSecretKept(look: Look, handover: Handover, logins: Logins, stock: Stock): void {
  const { path, from } = handover;
  const namers = [...stock.healthy.values()].filter(({ content }) => String(content).includes(path));
  const isOf = ({ name, program }: Service, file: string): boolean =>
    look.supervisor.serviceAt(file) === name || file.startsWith(`/etc/${name}/`) || program.includes(file);
  const users = stock.services
    .filter((service) => [{ path }, ...namers].some((one) => isOf(service, one.path)))
    .map(userOf);
  const holders = [...logins.values()].filter(
    (login) => users.includes(login.name) || (from.gid !== 0 && primaryGroupOf(login) === from.gid),
  );
  demand(staysAmong(holders, handover, READ | WRITE), `The secret in ${path} was given to somebody else.`);
}
