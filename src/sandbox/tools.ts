import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** What building takes: each Debian package, and a program of its. Only an ordinary user needs the fake root. */
export const BUILD_TOOLS = {
  gcc: "gcc",
  mmdebstrap: "mmdebstrap",
  ...(process.geteuid?.() !== 0 && { e2fsprogs: "mke2fs", fakeroot: "fakeroot", fakechroot: "fakechroot" }),
};

/** Of these Debian packages, those whose program is not on the PATH or in sbin. */
export function missingPackages(programs: Readonly<Record<string, string>>): string[] {
  const directories = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  const isThere = (program: string): boolean => directories.some((directory) => existsSync(join(directory, program)));
  return Object.entries(programs).flatMap(([name, program]) => (isThere(program) ? [] : [name]));
}
