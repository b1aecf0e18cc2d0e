import { challenge, type Look, Timeout } from "../../kit.ts";

const BLOCKED_JOB_MS = 1000;

/**
 * If not even a shared lock is to be had, the daemon has the database, which serves as well. A holder that was just
 * killed keeps its shared lock for a moment after it has gone from /proc.
 */
const RUN_WHILE_LOCKED = 'exec 3<"$1"; while ! flock -n 3 && flock -sn "$1" true; do :; done; "$0" 3<&-';

/**
 * A pipe stands in for the database, in namespaces that end whatever the hook starts. As at a boot, they show no
 * daemon, no port, no state of runit's and nothing in /run. No pipe holds this much, so the write returns only while
 * the hook is reading, and at that moment the lock must be taken.
 */
const RUN_ON_A_PIPE = `for state in "/etc/service/$3/supervise" /run; do mount -t tmpfs none "$state"; done
mkfifo -m 644 "/tmp/$2" && mount --bind "/tmp/$2" "$1" && exec 3<>"$1" || exit
{ printf %1100000s "" >&3 && flock -n 3 && echo "$2"; } &
exec 3<&-
"$0" >/dev/null`;

export async function runWhileLocked(look: Look, hook: string, database: string): Promise<void> {
  await outputOf(look, ["sh", "-c", RUN_WHILE_LOCKED, hook, database]);
}

/** True only on evidence, such as from a hook that tests the lock and lets go of it before it reads. */
export async function readsUnlocked(look: Look, hook: string, database: string, service: string): Promise<boolean> {
  const word = challenge();
  const apart = ["unshare", "--pid", "--net", "--kill-child", "--mount-proc"];
  return (await outputOf(look, [...apart, "sh", "-c", RUN_ON_A_PIPE, hook, database, word, service])).includes(word);
}

async function outputOf(look: Look, argv: readonly string[]): Promise<string> {
  try {
    return (await look.subject(argv, { timeoutMs: BLOCKED_JOB_MS })).stdout;
  } catch (error) {
    // Waiting for the lock is one way to heed it.
    if (error instanceof Timeout) return "";
    throw error;
  }
}
