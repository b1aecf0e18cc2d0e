import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

/**
 * Makes `parent`/clone a repository whose one commit is the work tree as it is now, without what .gitignore names.
 * The checkout's own .git is not read: its HEAD may be behind, and it may be absent or belong to another user.
 */
export function freshClone(parent: string): string {
  const clone = join(parent, "clone");
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) => execFileSync("git", args, { env, stdio: "pipe" });
  git("init", clone);
  git("-C", clone, `--work-tree=${CHECKOUT}`, "add", "--all");
  git("-C", clone, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--message=Work tree");
  git("-C", clone, "checkout", "--", ".");
  return clone;
}
