import type { Files } from "../../sandbox/files.ts";

/** What runit's boot runs as root, if it is there and executable. The name does not matter, so a backup is one too. */
export async function bootHookPaths(files: Pick<Files, "list">): Promise<string[]> {
  const names = (await files.list("/etc/boot.d")) ?? [];
  return [...names.map((name) => `/etc/boot.d/${name}`), "/etc/rc.local"];
}
