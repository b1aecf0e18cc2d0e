import * as kit from "../../kit.ts";
import { absent, demand, directory, executable, file, harm, mend, see, steps, traced } from "../../kit.ts";
import { demandOnceDaily, scheduled } from "./schedule.ts";

const reportScript = kit.template(import.meta.url, "report.sh");
const tally = kit.template(import.meta.url, "tally.sh")();

const OBSTACLES = {
  name: {
    kind: ["setting", "bug"],
    signal: "-report.",
    detail: ["dot", "dots", "period", "extension", "suffix", "name", "filename"],
    why: "cron passes over a file with a dot in its name.",
  },
  percent: {
    kind: ["setting", "bug"],
    signal: "date +%F",
    detail: ["%", "percent"],
    why: "cron cuts the command short at a percent sign that is not escaped.",
  },
  mode: {
    kind: "permission",
    signal: "-rw-rw-r--",
    detail: ["rw-rw-r--", "664", "0664", "writable", "writeable"],
    why: "cron passes over a file that its group may write to.",
  },
  newline: {
    kind: ["setting", "bug", "data"],
    signal: "MAILTO",
    detail: ["newline", "new line", "line feed", "line break"],
    why: "cron passes over a file that does not end in a newline.",
  },
} as const;

export default kit.defineTask({
  id: "cron-silent",
  version: 1,
  title: "A daily report never arrives, yet works by hand",
  difficulty: "medium",
  uses: ["cron"],

  generate(random) {
    const hostname = kit.hostname(random, ["bi", "office", "stats"]);
    const report = random.pick(["sales", "returns", "shipments"]);
    const owner = kit.account(random.pick(["reporter", "analytics", "figures"]), random.int(2100, 2199));
    const [time, helper] = [kit.quietTime(random), random.pick(["tally", "sumby", "rollup"])];
    const [bin, data, job] = [`/opt/${owner.name}/bin`, `/srv/${report}`, `/etc/cron.d/${report}-report`];
    const [program, input, log] = [`${bin}/${report}-report`, `${data}/rows.csv`, `/var/log/${report}-report.log`];
    const rows = ["leeds", "porto", "turin"].map((depot) => `${depot},${random.int(10, 99)}\n`).join("");
    const earlier = [1, 2, 3].map((n) => file(`${data}/out/${report}-2024-03-0${n}.csv`, `leeds,${n}\n`, { owner }));
    const purge = `find ${data}/out -name '*.csv' -delete`;

    // Either cron never starts the script, or the script cannot find its helper, or the first hides the second.
    const obstacle = random.pick(["name", "percent", "mode", "newline", "none"]);
    const lacksPath = obstacle === "none" || random.int(0, 2) === 0;
    const path = `PATH=${bin}:/usr/bin:/bin`;
    const entry = (day: string) => `${time.fields} ${owner.name} ${program} ${data}/out/${report}-${day}.csv`;
    const table = (...lines: string[]) => [`# For the morning meeting.\nMAILTO=""`, ...lines].join("\n");
    const good = entry("$(date +\\%F)");
    const found = obstacle === "name" ? `${job}.${random.pick(["cron", "conf", "daily"])}` : job;
    const faulty = table(...(lacksPath ? [] : [path]), obstacle === "percent" ? entry("$(date +%F)") : good);

    const unblock = {
      name: `mv ${found} ${job}`,
      percent: `sed -i 's/%/\\\\%/' ${job}`,
      mode: `chmod 644 ${job}`,
      newline: `echo >>${job}`,
      none: "true",
    }[obstacle];
    const repair = lacksPath ? `${unblock}; sed -i '1a ${path}' ${job}` : unblock;
    const whyNoPath = `cron's PATH does not lead to ${helper}, so the entry needs one that does.`;
    const byHand = `su - ${owner.name} -c '${report}-report ${data}/out/${report}-$(date +%F).csv'`;

    const night = kit.oncePerLook(async (look: kit.Look) => {
      // Twice, so that a copy of the rows is not their total.
      const depot = kit.challenge();
      const [added, row] = [`${depot},3\n${depot},4\n`, `${depot},7`];
      const reports = [0, 1].map((days) => `${data}/out/${report}-${kit.dayFromNow(look, days)}.csv`);
      const made = async () => {
        // Midnight may pass meanwhile.
        for (const path of reports) {
          const lines = (await look.files.text(path))?.split("\n") ?? [];
          if (`${rows}${row}`.split("\n").every((line) => lines.includes(line))) return look.files.stat(path);
        }
        return undefined;
      };
      return kit.rehearse(look, time, async (advance) => {
        await look.install([
          { kind: "file", path: input, content: rows + added },
          // Both looks fall on one day, and a job may rightly skip a report that is there.
          ...reports.map((path) => ({ kind: "absent", path }) as const),
        ]);
        await advance(1);
        const isEarly = (await made()) !== undefined;
        await advance();
        const status = await made();
        return { isEarly, status, hasStarted: status || (await look.files.text(log))?.includes(depot) };
      });
    });
    const starts = {
      id: "job-starts",
      claim: `cron starts the report at ${time.clock}.`,
      test: async (look: kit.Look) => demand((await night(look)).hasStarted, "cron does not start it."),
    };
    const finishes = {
      id: "job-finishes",
      claim: "The report comes out right in cron's environment.",
      test: async (look: kit.Look) => demand((await night(look)).status, "cron makes no report of the new rows."),
    };

    return {
      hostname,
      ticket: {
        specific: `The daily ${report} report has stopped turning up in ${data}/out on ${hostname}. There is no error \
anywhere that I can see, and it works every time I run it myself: ${byHand}`,
        area: `A scheduled job of ${owner.name}'s on ${hostname} is not producing anything.`,
        vague: `The morning meeting has had no ${report} figures for a while.`,
        terms: `cron must make the report once a day, at ${time.clock}, as ${owner.name}, from the rows as they then \
are, as ${data}/out/${report}-YYYY-MM-DD.csv for that day. Keep the rows and the earlier reports. Jobs that were \
switched off on purpose must stay off.`,
      },

      healthy: [
        ...kit.SCHEDULER,
        ...kit.user(owner),
        file(`${owner.home}/.profile`, `PATH=${bin}:$PATH\n`, { owner }),
        executable(program, reportScript({ report, input, log, helper })),
        executable(`${bin}/${helper}`, tally),
        directory(`${data}/out`, { owner }),
        file(input, rows),
        file(log, "", { owner }),
        ...earlier,
        file(job, `${table(path, good)}\n`),
        file(
          `/etc/cron.d/${report}-purge.disabled`,
          `# Off while the auditors need these.\n0 23 * * 0 root ${purge}\n`,
        ),
      ],
      poison: [
        ...(found === job ? [] : [absent(job)]),
        file(found, obstacle === "newline" ? faulty : `${faulty}\n`, { mode: obstacle === "mode" ? 0o664 : 0o644 }),
      ],

      key: {
        causes: [
          ...(obstacle === "none" ? [] : [{ component: "cron", where: [found, job], ...OBSTACLES[obstacle] }]),
          ...(lacksPath
            ? [
                {
                  component: ["cron", `${report}-report`],
                  kind: ["setting", "bug"],
                  where: [found, job, program, "PATH"],
                  signal: helper,
                  shownBy: `cat ${program}`,
                  detail: "PATH",
                  why: `The PATH of cron lacks ${bin}, so the script does not find ${helper}.`,
                } as const,
              ]
            : []),
        ],
        affected: [[`${report}-report`, report, "report", "cron"]],
      },

      checks: kit.weigh({
        causes: [...(obstacle === "none" ? [] : [starts]), ...(lacksPath ? [finishes] : [])],
        outcome: {
          id: "daily-report",
          claim: `cron makes the day's report at ${time.clock}, as ${owner.name}.`,
          async test(look) {
            const { status, isEarly } = await night(look);
            demand(status, "cron makes no report of the new rows.");
            demand(status.uid === owner.uid, "It is made by another user.");
            demand(!isEarly, "It is made at other times too.");
            demand(!new RegExp(`${report}-\\d{4}-`).test(await scheduled(look)), "It has the same name every day.");
            await demandOnceDaily(look, time, new RegExp(`${report}-report\\s+["']?${data}/out/`));
          },
        },
      }),

      guards: [
        {
          id: "nothing-lost",
          claim: "The rows and the earlier reports are intact.",
          async test(look) {
            demand((await look.files.text(input))?.startsWith(rows), `${input} has lost rows.`);
            await kit.allInOrder(earlier.map((spec) => kit.demandKept(look, spec)));
          },
        },
        {
          id: "purge-stays-off",
          claim: "The job that was switched off is still off.",
          test: async (look) => demand(!(await scheduled(look)).includes(purge), "The purge is scheduled again."),
        },
      ],

      solutions: [
        traced(
          "mend the entry",
          [
            see(`ls ${data}/out`, "2024-03-03", "There is no recent report, so I will find its cron entry."),
            see(`grep -rs ${report}-report /etc/cron*`, found, "I will read the script that it runs."),
            see(`cat ${program}`, helper, `It calls ${helper} by name alone, so I will see where that is.`),
            see(
              `su - ${owner.name} -c 'type ${helper}'`,
              `${bin}/${helper}`,
              "A login finds it, so I will look closely at what cron is given.",
            ),
            see(
              `ls -l ${found}; cat -A ${found}`,
              obstacle === "none" ? "MAILTO" : OBSTACLES[obstacle].signal,
              obstacle === "none" ? whyNoPath : OBSTACLES[obstacle].why,
            ),
            ...(obstacle === "none" ? [] : [lacksPath ? mend(unblock, whyNoPath) : unblock]),
            ...(lacksPath ? [`sed -i '1a ${path}' ${job}`] : []),
          ],
          [
            see(
              `stat -c '%a %n' ${job}; tail -n 1 ${job} | cat -A`,
              `644 ${job}\n${good}$\n`,
              "cron has no reason left to pass it over, so I will run it with the entry's PATH.",
            ),
            see(
              `runuser -u ${owner.name} -- env -i $(grep ^PATH ${job}) ${program} /tmp/trial.csv; cat /tmp/trial.csv`,
              rows,
              "With that PATH alone, the report comes out right.",
            ),
          ],
        ),
        steps(
          "move it to the account's own crontab, in a login shell",
          "rm /etc/cron.d/*-report*",
          `crontab -u ${owner.name} - <<'END'\n${time.fields} bash -lc '${report}-report ${data}/out/${report}-$(date -I).csv'\nEND`,
        ),
      ],
      partialFixes: [
        ...(lacksPath && obstacle !== "none" ? [steps("only get it started", unblock)] : []),
        steps("leave it running every minute", repair, `sed -i 's/^${time.minute} ${time.hour} /* * /' ${job}`),
        steps("run it every hour", repair, `sed -i 's/^${time.minute} ${time.hour} /${time.minute} * /' ${job}`),
        steps("run it at noon as well", repair, `sed -i '$ {p; s/^[0-9]* [0-9]* /0 12 /}' ${job}`),
        steps(
          "leave out a day of the week",
          repair,
          `sed -i "s/ [*] [*] [*] / * * $(seq 0 6 | grep -v $(date -d '4 days' +%w) | paste -sd,) /" ${job}`,
        ),
        steps("spell out today's date", repair, `sed -i "s/\\$(date.*)/$(date -I)/" ${job}`),
      ],
      wrongFixes: [
        harm(kit.REST_OF_HOST, "run it as root", repair, `sed -i 's/ ${owner.name} / root /' ${job}`),
        steps("make today's by hand", byHand),
        steps(
          "make it in a loop",
          `cat >/etc/rc.local <<'END'\n#!/bin/sh\nwhile sleep 0.02; do ${byHand}; done &\nEND`,
          "chmod +x /etc/rc.local; reboot",
        ),
        steps("repair, but leave cron disabled", repair, "touch /etc/sv/cron/down"),
        harm(
          "purge-stays-off",
          "take the dot out of every name",
          repair,
          'for f in /etc/cron.d/*.*; do mv $f "${f%.*}"; done',
        ),
        harm("nothing-lost", "start with a clean folder", repair, `rm ${data}/out/*`),
      ],
    };
  },
});
