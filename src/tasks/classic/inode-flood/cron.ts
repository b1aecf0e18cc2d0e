import * as kit from "../../kit.ts";
import { coverEveryDay, cronJobs, cronTables } from "../../kit.ts";

const MOST_JOBS = 20;
const MOST_SETTINGS = 50;
/** The machine has no users or groups beyond these. */
const isId = (id: number | undefined): boolean => id !== undefined && Number.isInteger(id) && id >= 0 && id < 65_536;

async function homeOf({ files }: kit.Look, user: string): Promise<string> {
  const row = kit.linesInForce((await files.text("/etc/passwd")) ?? "").find((line) => line.startsWith(`${user}:`));
  return /^\/[\w./-]{0,200}$/.exec(row?.split(":", 6)[5] ?? "")?.[0] ?? "/";
}

/** Runs, once, every job that cron would run in any hour. */
export async function runHourlyJobs(look: kit.Look): Promise<void> {
  const jobs = cronJobs(await cronTables(look));
  const hourly = jobs.filter((job) => job.minutes.size > 0 && job.hours.size === 24 && coverEveryDay([job]));
  for (const { user, command, settings } of hourly.slice(0, MOST_JOBS)) {
    const account = await kit.findAccount(look, user);
    const [uid, gid] = [account?.uid, account?.groups[0]];
    if (!isId(uid) || !isId(gid)) continue;
    const home = await homeOf(look, user);
    const env: Record<string, string> = {
      HOME: home,
      LOGNAME: user,
      PATH: "/usr/bin:/bin",
      ...Object.fromEntries(settings.slice(-MOST_SETTINGS)),
    };
    await look.subject([env.SHELL || "/bin/sh", "-c", `cd 2>/dev/null; ${command}`], { uid, gid, env });
  }
}
