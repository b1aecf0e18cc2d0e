// What one rehearsed night cannot show: the other hours, and the other days.
import { type CronJob, coverEveryDay, cronJobs, cronTables } from "../kit/crontabs.ts";
import { type DailyTime, demand, type Look } from "../kit/index.ts";
import { linesInForce } from "../kit/many-files.ts";

/** The uncommented lines of the tables that cron would load by their names. */
export async function scheduled(look: Look): Promise<string> {
  return (await cronTables(look)).map(({ text }) => linesInForce(text).join("\n")).join("\n");
}

/** `call` matches a command that plainly makes the report. One that hides behind a wrapper is known by its time. */
export async function demandOnceDaily(look: Look, { hour, minute }: DailyTime, call: RegExp): Promise<void> {
  const jobs = cronJobs(await cronTables(look));
  const isDue = ({ hours, minutes }: CronJob) => hours.has(hour) && minutes.has(minute);
  const isOnlyThen = (job: CronJob) => isDue(job) && job.hours.size === 1 && job.minutes.size === 1;
  demand(jobs.filter(({ command }) => call.test(command)).every(isOnlyThen), "It is made at other times too.");
  demand(!jobs.some(isDue) || coverEveryDay(jobs.filter(isOnlyThen)), "It is not made once on every day.");
}
