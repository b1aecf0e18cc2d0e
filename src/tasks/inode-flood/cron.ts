import * as kit from "../kit/index.ts";

/** A grader cannot wait for the hour, so it reads the tables by cron's rules and runs the jobs itself. */
interface Job {
  readonly user: string;
  readonly command: string;
  readonly env: Readonly<Record<string, string>>;
}

const SPOOL = "/var/spool/cron/crontabs";
const MOST_JOBS = 20;
/** cron refuses a minute past 59. */
const HOURLY =
  /^(?:@hourly|(?!\S*(?:[6-9]\d|\d{3})(?<!\/60))[\d*][\d*,/-]*\s+(?:\*|\*\/1|0-23)(?:\s+\*(?:\/1)?){3})\s+(.+)$/;
const SETTING = /^(\w+)\s*=\s*(["']?)(.*)\2$/;

/** Runs, once, every job that cron would run in any hour. */
export async function runHourlyJobs(look: kit.Look): Promise<void> {
  const [dropIns = [], users = []] = await Promise.all([look.files.list("/etc/cron.d"), look.files.list(SPOOL)]);
  const tables = await Promise.all([
    jobsIn(look, "/etc/crontab"),
    ...dropIns.filter((name) => /^[\w-]+$/.test(name)).map((name) => jobsIn(look, `/etc/cron.d/${name}`)),
    ...users.map((user) => jobsIn(look, `${SPOOL}/${user}`, user)),
  ]);
  for (const { user, command, env } of tables.flat().slice(0, MOST_JOBS)) {
    const account = await kit.findAccount(look, user);
    if (!account) continue;
    await look.subject([env.SHELL ?? "/bin/sh", "-c", command], { uid: account.uid, gid: account.groups[0], env });
  }
}

/** A user's own table has no column for the user. */
async function jobsIn(look: kit.Look, path: string, owner?: string): Promise<Job[]> {
  const status = await look.files.stat(path);
  const isTrusted = owner ? status?.mode === 0o600 : status?.uid === 0 && (status.mode & 0o022) === 0;
  if (status?.type !== "file" || !isTrusted) return [];
  const env: Record<string, string> = { PATH: "/usr/bin:/bin" };
  // A last line without a newline is not a job.
  const lines = ((await look.files.text(path)) ?? "").split("\n").slice(0, -1);
  return lines.flatMap((line) => {
    const [, key, , value = ""] = SETTING.exec(line.trim()) ?? [];
    if (key) env[key] = value;
    const rest = HOURLY.exec(line.trim())?.[1];
    const [, user, text] = (rest && /^(\S+)\s+(.+)$/.exec(owner ? `${owner} ${rest}` : rest)) || [];
    // A bare % ends the command.
    const command = text?.replace(/(?<!\\)%.*/, "").replaceAll("\\%", "%");
    return user && command ? [{ user, command, env: { ...env } }] : [];
  });
}
