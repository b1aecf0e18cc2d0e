import { unpacked } from "../../graders/bounded.ts";
import { challenge } from "../../graders/challenge.ts";
import { demand, type Look } from "../../graders/criteria.ts";
import { dayFromNow, FAKE_CLOCK, runningCron } from "./cron.ts";
import { coverEveryDay, cronJobs, cronTables } from "./crontabs.ts";

const LOGROTATE = ["/usr/sbin/logrotate", "/etc/logrotate.conf"];
const MOST_FILES = 200;
const MOST_BYTES = 1 << 20;
/** A thousandth of this on the disk may unzip to it. */
const MOST_BYTES_IN_ALL = 32 << 20;

/** What logrotate says of the stanza that a log falls under, such as "after 1 days (14 rotations)". */
function policyOf(output: string, log: string): string | undefined {
  const stanzas = output.split("rotating pattern: ");
  return stanzas.find((stanza) => stanza.includes(`considering log ${log}\n`))?.split("\nconsidering log")[0];
}

/** Changes nothing. Undefined if logrotate does not work at all, and empty if it passes the log over. */
export async function plannedFor(look: Look, log: string): Promise<string | undefined> {
  const { stdout, stderr } = await look.subject([...LOGROTATE, "--debug", "--state", "/dev/null"]);
  return (stdout + stderr).includes("rotating pattern: ") ? (policyOf(stdout + stderr, log) ?? "") : undefined;
}

/** Runs logrotate as on a coming morning, a day after `log` was last rotated. It must do so again. Gives its policy. */
export async function runNextMorning(look: Look, log: string): Promise<string> {
  // Weekly and monthly rotations are not due on these days. Each look has its own, since archives may be named by date.
  const isPlain = (day: Date) => day.getUTCDay() !== 0 && day.getUTCDate() !== 1;
  const plainDays = [1, 2, 3, 4].filter((days) => isPlain(new Date(dayFromNow(look, days))));
  const days = plainDays[look.moment === "as-left" ? 0 : 1] ?? 1;
  const state = `/run/${challenge()}`;
  const content = `logrotate state -- version 2\n"${log}" ${dayFromNow(look, days - 1)}-6:25:0\n`;
  await look.install([{ kind: "file", path: state, content, mode: 0o600 }]);
  const { stdout, stderr } = await look.subject([...LOGROTATE, "--verbose", "--state", state], {
    env: { ...FAKE_CLOCK, FAKETIME: `@${dayFromNow(look, days)} 06:25:00` },
  });
  demand((stdout + stderr).includes(`rotating log ${log},`), "logrotate passes the log over.");
  return policyOf(stdout + stderr, log) ?? "";
}

export async function demandRunDaily(look: Look): Promise<void> {
  await runningCron(look);
  const jobs = cronJobs(await cronTables(look)).filter(({ user }) => user === "root");
  const runsFrom = async (folder: string): Promise<boolean> => {
    const script = await look.files.stat(`/etc/${folder}/logrotate`);
    const due = jobs.filter(({ command }) => command.includes(folder) || command.includes("logrotate"));
    return ((script?.mode ?? 0) & 0o100) !== 0 && coverEveryDay(due);
  };
  demand((await runsFrom("cron.daily")) || (await runsFrom("cron.hourly")), "Nothing runs logrotate daily.");
}

/** The text of each file in the directory and in those just below it, unzipped, by path. */
export async function textsIn(look: Look, place: string, depth = 1): Promise<Map<string, string>> {
  const { files } = look;
  const texts = new Map<string, string>();
  let size = 0;
  const gather = async (directory: string, levels: number): Promise<void> => {
    const names = (await files.list(directory)) ?? [];
    demand(names.length <= MOST_FILES, `${directory} holds too many files to check.`);
    for (const path of names.map((name) => `${directory}/${name}`)) {
      const type = (await files.stat(path, { follow: false }))?.type;
      if (type === "directory" && levels > 0) await gather(path, levels - 1);
      if (type !== "file") continue;
      const text = await unzipped((await files.read(path, MOST_BYTES)) ?? Buffer.alloc(0));
      size += text.length;
      demand(size <= MOST_BYTES_IN_ALL, `${place} holds too much to check.`);
      texts.set(path, text);
    }
  };
  await gather(place, depth);
  return texts;
}

const unzipped = async (bytes: Buffer): Promise<string> => ((await unpacked(bytes, MOST_BYTES)) ?? bytes).toString();
