import type { Files } from "../../sandbox/files.ts";

/** The endings that the image's /etc/rc.boot passes over. */
export const BACKUP_NAME = /(~|\.(bak|backup)[^/]{0,40}|\.(orig|old|save|disabled|off))$/;

/** What runit's boot runs as root, if it is there and executable. */
export async function bootHookPaths(files: Pick<Files, "list">): Promise<string[]> {
  const names = (await files.list("/etc/boot.d")) ?? [];
  return [...names.flatMap((name) => (BACKUP_NAME.test(name) ? [] : `/etc/boot.d/${name}`)), "/etc/rc.local"];
}
