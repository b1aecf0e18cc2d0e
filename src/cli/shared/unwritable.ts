import { dirname } from "node:path";
import { messageOf } from "../../protocol/errors.ts";

/** Rethrows the failure to write a flag's file, in words that name the flag and the cause. */
export function unwritable(flag: string, path: string): (error: NodeJS.ErrnoException) => never {
  const causes: Partial<Record<string, string>> = {
    ENOENT: `there is no folder ${dirname(path)}`,
    ENOTDIR: `${dirname(path)} is not a folder`,
    EISDIR: "it is a folder",
    EEXIST: "it is there already",
    EACCES: "permission is denied",
  };
  return (error) => {
    throw new Error(`${flag}: cannot write ${path}: ${causes[error.code ?? ""] ?? messageOf(error)}.`);
  };
}
