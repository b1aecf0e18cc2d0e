import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));

const LOCK_PATIENCE_MS = 30 * 60_000;

/**
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  console.error(`rootgym: ${message}`);
  process.exit(1);
}

/**
 * Runs a set-up command in the checkout. Its output goes to stderr, because stdout belongs to the user's command.
 * @param {string[]} argv
 * @param {Record<string, string | undefined>} [env]
 */
export function run([command = "", ...args], env = {}) {
  const shell = process.platform === "win32" && command === "npm";
  const { status } = spawnSync(command, args, { cwd: ROOT, env: { ...process.env, ...env }, stdio: [0, 2, 2], shell });
  return status === 0;
}

/**
 * Keeps two set-ups of one checkout apart. The lock is an abstract socket, which the kernel frees however we end.
 * @param {() => void} work
 */
export async function withLock(work) {
  if (process.platform !== "linux") return work();
  const name = `\0rootgym-setup-${createHash("sha256").update(ROOT).digest("hex")}`;
  for (const deadline = Date.now() + LOCK_PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const lock = createServer();
    if (!(await new Promise((done) => lock.once("error", () => done(false)).listen(name, () => done(true))))) continue;
    try {
      return work();
    } finally {
      lock.close();
    }
  }
  fail("Another set-up of this checkout has been running for 30 minutes.");
}
