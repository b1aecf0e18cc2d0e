// A grader cannot wait out a schedule, so it reads cron's tables by cron's rules.
import { posix } from "node:path";
import { demand, type Look } from "../../graders/criteria.ts";
import { type FoundFile, linesInForce, readMany } from "./many-files.ts";

export const SPOOL = "/var/spool/cron/crontabs";
const MOST_LINES = 1000;
/** About where cron cuts a command off. */
const LONGEST_LINE = 1100;
const DAY_MS = 24 * 3600 * 1000;
const YEAR = Array.from({ length: 366 }, (_, day) => new Date(Date.UTC(2024, 0, 1) + day * DAY_MS));

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const WEEKDAYS = "sun mon tue wed thu fri sat".split(" ");
const SHORTHANDS = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@weekly", "0 0 * * 0"],
  ["@monthly", "0 0 1 * *"],
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  // A valid line, though it gives no job on a schedule.
  ["@reboot", "0 0 1 1 *"],
]);

const SETTING = /^(\w+)\s*=(.*)$/s;
const ENTRY = /^(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S.*)$/s;

export interface CronJob {
  readonly minutes: ReadonlySet<number>;
  readonly hours: ReadonlySet<number>;
  isDueOn(day: Date): boolean;
  readonly user: string;
  readonly command: string;
  /** The variables that its table has set by then. */
  readonly settings: readonly (readonly [name: string, value: string])[];
}

/** The tables that cron would load by their names. */
export async function cronTablePaths(files: Pick<Look["files"], "list">): Promise<string[]> {
  const [dropIns = [], users = []] = await Promise.all([files.list("/etc/cron.d"), files.list(SPOOL)]);
  const loaded = dropIns.filter((name) => /^[\w-]+$/.test(name));
  return ["/etc/crontab", ...loaded.map((name) => `/etc/cron.d/${name}`), ...users.map((user) => `${SPOOL}/${user}`)];
}

export const cronTables = async (look: Look): Promise<FoundFile[]> =>
  readMany(look, "cron's tables", await cronTablePaths(look.files));

/** A user's own table has no column for the user. */
export const ownerOfTable = (path: string): string | undefined =>
  path.startsWith(SPOOL) ? posix.basename(path) : undefined;

/** The columns of a line that begins like a job, whether or not cron would take it. */
export function columnsOf(line: string, owner?: string): Pick<CronJob, "user" | "command"> | undefined {
  if (!/^[\d*@]/.test(line)) return undefined;
  const words = line.split(/\s+/).slice(line.startsWith("@") ? 1 : 5);
  return { user: owner ?? words[0] ?? "", command: words.slice(owner ? 0 : 1).join(" ") };
}

export function cronJobs(tables: readonly FoundFile[]): CronJob[] {
  let count = 0;
  return tables.flatMap(({ path, status, text }) => {
    const owner = ownerOfTable(path);
    const isTrusted = owner ? status.mode === 0o600 : status.uid === 0 && (status.mode & 0o022) === 0;
    const isWhole = linesInForce(text.slice(text.lastIndexOf("\n") + 1)).length === 0;
    const lines = isTrusted && isWhole ? linesInForce(text) : [];
    count += lines.length;
    demand(count <= MOST_LINES, "cron's tables are too long to check.");
    return jobsIn(lines, owner);
  });
}

/** Whether one of these is due on each day of a year. */
export const coverEveryDay = (jobs: readonly CronJob[]): boolean =>
  YEAR.every((day) => jobs.some((job) => job.isDueOn(day)));

/** One bad line makes cron pass over the whole table. */
function jobsIn(lines: readonly string[], owner: string | undefined): CronJob[] {
  const [settings, jobs]: [[string, string][], CronJob[]] = [[], []];
  for (const line of lines) {
    if (line.length > LONGEST_LINE || line.includes("\0")) return [];
    const [, name, value = ""] = SETTING.exec(line) ?? [];
    if (name) {
      settings.push([name, value.trim().replace(/^(["'])(.*)\1$/s, "$2")]);
      continue;
    }
    const fields = ENTRY.exec(line.replace(/^@\w+/, (word) => SHORTHANDS.get(word) ?? word))?.slice(1) ?? [];
    const [schedule, rest = ""] = [scheduleOf(fields), fields[5]];
    const [, user, text] = /^([\w.$-]+)\s+(\S.*)$/s.exec(owner ? `${owner} ${rest}` : rest) ?? [];
    if (!schedule || !user || !text) return [];
    // A bare % ends the command.
    const command = text.replace(/(?<!\\)%.*/s, "").replaceAll("\\%", "%");
    if (command && !line.startsWith("@reboot")) jobs.push({ ...schedule, user, command, settings: [...settings] });
  }
  return jobs;
}

function scheduleOf([minute = "", hour = "", date = "", month = "", weekday = ""]: readonly string[]) {
  const [minutes, hours, dates] = [valuesOf(minute, 0, 59), valuesOf(hour, 0, 23), valuesOf(date, 1, 31)];
  const [months, weekdays] = [valuesOf(month, 1, 12, MONTHS), valuesOf(weekday, 0, 7, WEEKDAYS)];
  if (!minutes || !hours || !dates || !months || !weekdays) return undefined;
  if (weekdays.has(7)) weekdays.add(0);
  const needsBoth = date.startsWith("*") || weekday.startsWith("*");
  const isDueOn = (day: Date): boolean => {
    const [byDate, byWeekday] = [dates.has(day.getUTCDate()), weekdays.has(day.getUTCDay())];
    return months.has(day.getUTCMonth() + 1) && (needsBoth ? byDate && byWeekday : byDate || byWeekday);
  };
  return { minutes, hours, isDueOn };
}

/** Undefined if cron would refuse the field. */
function valuesOf(field: string, least: number, most: number, names: readonly string[] = []): Set<number> | undefined {
  const numberOf = (word: string): number =>
    /^\d+$/.test(word) ? Number(word) : least + names.indexOf(word.slice(0, 3).toLowerCase());
  const values = new Set<number>();
  for (const part of new Set(field.split(","))) {
    const [, from, to, step = "1"] = /^(\w+)(?:-(\w+)(?:\/(\d+))?)?$/.exec(part.replace("*", `${least}-${most}`)) ?? [];
    if (!from) return undefined;
    const [first, last] = [numberOf(from), numberOf(to ?? from)];
    if (Math.min(first, last) < least || Math.max(first, last) > most || Number(step) === 0) return undefined;
    for (let value = first; value <= last; value += Number(step)) values.add(value);
  }
  return values;
}
