// What one rehearsed night cannot show: the other hours, and the other days.
import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";

/** The uncommented lines of the tables that cron would load by their names. */
export async function scheduled(look: kit.Look): Promise<string> {
  return (await kit.cronTables(look)).map(({ text }) => kit.linesInForce(text).join("\n")).join("\n");
}

/** `call` matches a command that plainly makes the report. One that hides behind a wrapper is known by its time. */
export async function demandOnceDaily(look: kit.Look, { hour, minute }: kit.DailyTime, call: RegExp): Promise<void> {
  const jobs = kit.cronJobs(await kit.cronTables(look));
  const isDue = ({ hours, minutes }: kit.CronJob) => hours.has(hour) && minutes.has(minute);
  const isOnlyThen = (job: kit.CronJob) => isDue(job) && job.hours.size === 1 && job.minutes.size === 1;
  demand(jobs.filter(({ command }) => call.test(command)).every(isOnlyThen), "It is made at other times too.");
  demand(!jobs.some(isDue) || kit.coverEveryDay(jobs.filter(isOnlyThen)), "It is not made once on every day.");
}
