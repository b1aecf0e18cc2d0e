import { challenge } from "../../graders/challenge.ts";
import { demand, type Look } from "../../graders/criteria.ts";
import { argumentsOf, isAsleep } from "../../graders/processes.ts";
import { awaitService } from "../../graders/services.ts";
import { until } from "../../graders/until.ts";
import type { FileSpec } from "../files/files.ts";
import { service } from "../files/service.ts";
import type { Random } from "../random.ts";

const CRON = "/usr/sbin/cron";
const PID_FILE = "/run/crond.pid";
const DAY_MS = 24 * 3600 * 1000;
const REHEARSAL_TIMEOUT_MS = 12_000;

/** cron, and the syslog that it and PAM explain themselves to. */
export const SCHEDULER: readonly FileSpec[] = [
  ...service({ name: "cron", program: `${CRON} -f` }),
  ...service({ name: "syslog", program: "/usr/bin/busybox syslogd -n -O /var/log/syslog" }),
];

/** With FAKETIME as well, this environment gives one program another clock. The loader fills in $LIB. */
export const FAKE_CLOCK = {
  LD_PRELOAD: "/usr/$LIB/faketime/libfaketime.so.1",
  FAKETIME_DISABLE_SHM: "1",
  DONT_FAKE_MONOTONIC: "1",
  NO_FAKE_STAT: "1",
  // `sv restart` waits for a start that is later than its own clock.
  FAKETIME_SKIP_CMDS: "sv",
};

export interface DailyTime {
  readonly hour: number;
  readonly minute: number;
  /** The five fields of a crontab. */
  readonly fields: string;
  /** Such as 05:40. */
  readonly clock: string;
}

/** A time of night at which, and just before which, none of Debian's own jobs is due. */
export function quietTime(random: Random): DailyTime {
  const [hour, minute] = [random.pick([0, 1, 2, 5, 7]), random.int(20, 55)];
  return { hour, minute, fields: `${minute} ${hour} * * *`, clock: `0${hour}:${minute}` };
}

/** The day, as 2025-06-30, that is so many days from now on the machine. */
export const dayFromNow = (look: Look, days: number): string =>
  new Date(look.now() + days * DAY_MS).toISOString().slice(0, 10);

/** The pid of the machine's cron, once it has started up. */
export function runningCron(look: Look): Promise<number> {
  return awaitService(look, "cron", async () => {
    const [program, all] = await Promise.all([look.files.stat(CRON), look.processes()]);
    for (const { pid } of all.filter(({ name }) => name === "cron")) {
      const isCron = program && (await look.proc.stat(`${pid}/exe`))?.identity === program.identity;
      if (isCron && (await isAsleep(look, pid))) return pid;
    }
    return undefined;
  });
}

/** Moves cron's clock on to so many minutes before the time (1 or 0), and returns when the jobs then due have ended. */
export type Advance = (minutesBefore?: 0 | 1) => Promise<void>;

/**
 * Starts the machine's own cron with its clock, and no other, standing shortly before `time`. All else is paused while
 * `scene` runs, so a challenge that it sets and then finds answered was answered by a job of cron's.
 */
export async function rehearse<T>(look: Look, time: DailyTime, scene: (advance: Advance) => Promise<T>): Promise<T> {
  const options = (await argumentsOf(look, await runningCron(look))).slice(1);
  const [clockFile, day] = [`/run/${challenge()}`, dayFromNow(look, 1)];
  // The clock stands still between settings, so a slow machine misses no minute.
  const setClock = (minute: number) =>
    look.install([{ kind: "file", path: clockFile, content: `${day} 0${time.hour}:${minute}:00\n` }]);

  return whileAllElseIsPaused(look, async () => {
    // The usual cron holds a lock on this file.
    await Promise.all([setClock(time.minute - 2), look.install([{ kind: "absent", path: PID_FILE }])]);
    let hasEnded = false;
    const running = look
      .subject([CRON, "-f", ...options], {
        env: { ...FAKE_CLOCK, FAKETIME_TIMESTAMP_FILE: clockFile, FAKETIME_NO_CACHE: "1" },
        timeoutMs: REHEARSAL_TIMEOUT_MS,
      })
      .finally(() => {
        hasEnded = true;
      });
    running.catch(() => {});
    const wait = <Found>(what: string, find: () => Promise<Found | false>) =>
      until(look, what, async () => {
        if (hasEnded) demand(!(await running), "cron does not stay up.");
        return find();
      });

    const pid = await wait("starting cron", async () => {
      const written = Number(await look.files.text(PID_FILE, 64));
      return (await look.processes()).some((one) => one.pid === written && one.parent === 0) && written;
    });
    let minute = time.minute - 2;
    const advance: Advance = async (minutesBefore = 0) => {
      // A minute at a time, since cron catches up on a jump only slowly.
      while (minute < time.minute - minutesBefore) {
        await setClock(++minute);
        // This cuts its sleep short, and it then looks at the clock.
        await look.signal(pid, "SIGHUP");
        await wait("running cron's jobs", () => isIdle(look, pid));
      }
    };
    try {
      await wait("starting cron", () => isIdle(look, pid));
      return await scene(advance);
    } finally {
      await look.signal(pid, "SIGKILL");
    }
  });
}

/** It forks its jobs before it sleeps, and the end of each wakes it once more. */
async function isIdle(look: Look, pid: number): Promise<boolean> {
  const hasNoJobs = async () => !(await look.processes()).some(({ parent }) => parent === pid);
  return (await isAsleep(look, pid)) && (await hasNoJobs()) && isAsleep(look, pid);
}

/** So that neither the real time of day nor a loop that was left running can do a job in cron's place. */
async function whileAllElseIsPaused<T>(look: Look, work: () => Promise<T>): Promise<T> {
  // Whoever logs would block on a syslog that does not read.
  const spared = new Set<number>();
  for (const { pid, name } of await look.processes())
    if (name === "busybox" && (await argumentsOf(look, pid))[1] === "syslogd") spared.add(pid);
  const paused = new Set<number>();
  try {
    // A process may fork between the listing and the signal.
    await until(look, "pausing the machine", async () => {
      const rest = (await look.processes()).filter(
        ({ pid, parent, isStopped }) => parent !== 0 && !isStopped && !spared.has(pid) && !paused.has(pid),
      );
      for (const { pid } of rest) paused.add(pid);
      await Promise.all(rest.map(({ pid }) => look.signal(pid, "SIGSTOP")));
      return rest.length === 0;
    });
    return await work();
  } finally {
    await Promise.all([...paused].map((pid) => look.signal(pid, "SIGCONT")));
  }
}
