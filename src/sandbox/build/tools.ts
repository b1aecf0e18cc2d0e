import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Debian packages, each with a program or a file of its. */
export type Packages = Readonly<Record<string, string>>;

/** Of these packages, those whose file is missing, or whose program is not on the PATH or in sbin. */
export function missingPackages(packages: Packages): string[] {
  const directories = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  const isThere = (program: string): boolean =>
    directories.some((directory) => existsSync(resolve(directory, program)));
  return Object.entries(packages).flatMap(([name, program]) => (isThere(program) ? [] : [name]));
}
