import { expect, test } from "vitest";
import { coverEveryDay, cronJobs } from "../../src/tasks/services/crontabs.ts";

const status = { type: "file", mode: 0o644, uid: 0, gid: 0, size: 0, identity: "", mtime: 0 } as const;
const jobsIn = (text: string) => cronJobs([{ path: "/etc/crontab", status, text }]);

test.each([
  ["@hourly", true],
  ["*/90 0-23/1 * * *", true],
  ["5 0-11,12-23 1 JAN-dec 1-7", true],
  ["5 * 1 * *", false],
  ["5 */2 * * *", false],
  ["5 * * * mon-fri", false],
  ["60 * * * *", false],
  ["*/0 * * * *", false],
  ["@reboot", false],
])("whether %s is hourly", (schedule, isHourly) => {
  expect(coverEveryDay(jobsIn(`${schedule} root true\n`).filter(({ hours }) => hours.size === 24))).toBe(isHourly);
});

test.each([
  ["@reboot root true\n@yearly root true\n# No newline", 2],
  ["0 * * * * /usr/sbin/logrotate /etc/logrotate.conf\n", 0],
  ["@reboot /opt/clean --all\n", 0],
  ["0 * * * * root true", 0],
  [`${"1,".repeat(1 << 19)}\n`, 0],
  [`${"A=".repeat(1 << 19)}\n`, 0],
])("cron takes a table whole or not at all: case %#", (rest, count) => {
  expect(jobsIn(`@daily root true\n${rest}`)).toHaveLength(count);
});

test.each(["\n", " ", "\r"])("a megabyte of %j hides no job", (filler) => {
  expect(jobsIn(`${filler.repeat(1 << 19)}\n@daily root true\n`)).toHaveLength(1);
});
