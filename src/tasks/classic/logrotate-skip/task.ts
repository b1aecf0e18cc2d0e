import { gzipSync } from "node:zlib";
import * as kit from "../../kit.ts";
import { absent, demand, directory, file, harm, logrotate, mend, SCHEDULER, see, steps, traced } from "../../kit.ts";

const app = kit.template(import.meta.url, "app.py");
const stanza = kit.template(import.meta.url, "stanza.conf");

/** A signal, or a restart, may take this long to have its effect. */
const REOPENING_MS = 1500;

export default kit.defineTask({
  id: "logrotate-skip",
  version: 1,
  title: "One log grows without end",
  difficulty: "medium",
  uses: ["cron"],

  generate(random) {
    const hostname = kit.hostname(random, ["events", "track", "edge"]);
    const name = random.pick(["beacon", "clickd", "tracker", "meterd"]);
    const owner = kit.account(name, random.int(900, 949), { home: `/var/lib/${name}`, shell: "/usr/sbin/nologin" });
    const [port, days] = [random.int(9100, 9199), random.pick([14, 21, 30])];
    const [program, logs, config] = [`/opt/${name}/${name}`, `/var/log/${name}`, `/etc/logrotate.d/${name}`];
    const [log, audit, auditConfig] = [`${logs}/events.log`, `${logs}/audit.log`, `/etc/logrotate.d/audit-${name}`];
    const lines = (count: number, word = random.hex(6)) =>
      Array.from({ length: count }, (_, at) => `2024-03-04 09:00:00 POST /event visit=${word}-${at}\n`).join("");
    const history = [
      lines(3000),
      lines(20),
      lines(20),
      `2024-01-09 retention approved, ref ${random.hex(6)}\n`,
    ] as const;
    const mine = { owner, mode: 0o640, mtime: "now" } as const;

    const reopen = `sv hup ${name}`;
    const rules = (postrotate: string) => stanza({ log, days, name, postrotate });
    const yearly = (pattern: string) =>
      file(auditConfig, `# Kept for the regulator.\n${pattern} {\n  yearly\n  rotate 7\n  missingok\n}\n`);
    // logrotate passes the log over. Once it no longer does, the service may turn out never to hear of a rotation.
    const isDeaf = random.int(0, 2) === 0;
    const text = rules(isDeaf ? `pkill -HUP -F /run/${name}.pid 2>/dev/null || true` : reopen);
    const shelved = `${config}.${random.pick(["dpkg-new", "ucf-dist"])}`;
    const skip = kit.nth<{ specs: kit.FileSpec[]; fix: string; tell: Omit<kit.RootCause, "component"> }>(
      [
        {
          specs: [file(config, text), directory(logs, { owner, mode: 0o770 })],
          fix: `chmod g-w ${logs}`,
          tell: {
            kind: ["permission", "setting"],
            where: [logs, config],
            signal: "drwxrwx---",
            detail: ["drwxrwx", "770", "0770", "insecure"],
            why: "logrotate skips a log whose folder a group may write to, unless it is told to su.",
          },
        },
        {
          specs: [file(config, text), yearly(`${logs}/*.log`)],
          fix: `sed -i 's/\\*.log/audit.log/' ${auditConfig}`,
          tell: {
            kind: "setting",
            where: auditConfig,
            signal: `${logs}/*.log`,
            why: "The audit log's yearly rule matches this log too, and comes first.",
          },
        },
        {
          specs: [file(config, text, { mode: 0o664 })],
          fix: `chmod 644 ${config}`,
          tell: {
            kind: "permission",
            where: config,
            signal: "-rw-rw-r--",
            detail: ["rw-rw-r--", "664", "0664", "writable", "file mode"],
            why: "logrotate ignores rules that a group may write to.",
          },
        },
        {
          specs: [absent(config), file(shelved, text)],
          fix: `mv ${shelved} ${config}`,
          tell: {
            kind: ["setting", "package"],
            where: [shelved, config],
            signal: shelved,
            detail: shelved.slice(config.length),
            why: "logrotate ignores a file with this extension.",
          },
        },
      ],
      random.int(0, 3),
    );
    const objections = "logrotate -d /etc/logrotate.conf 2>&1 | grep -iE '^error|ignoring'";
    const retell = `sed -i 's/pkill.*/${reopen}/' ${config}`;
    const repair = isDeaf ? `${skip.fix}; ${retell}` : skip.fix;

    const record = async (look: kit.Look) => {
      const word = kit.challenge();
      await kit.despiteRestarts(
        look,
        { [name]: port },
        async () => void (await kit.http(look, { port }, "/event", word)),
      );
      return word;
    };
    const isInLog = async (look: kit.Look, word: string) => (await look.files.text(log))?.includes(word);
    const morning = kit.oncePerLook(async (look: kit.Look) => {
      const word = await record(look);
      // Straight into the file as well, in case the service is still writing to an archive.
      await look.install([{ kind: "append", path: log, content: `${word}\n` }]);
      const policy = await logrotate.runNextMorning(look, log);
      const holders = [...(await logrotate.textsIn(look, logs))].filter(([, content]) => content.includes(word));
      demand(holders.length > 0 && holders.every(([path]) => path !== log), "The log is not rotated into an archive.");
      return policy;
    });
    const carriesOn = async (look: kit.Look) => {
      await morning(look);
      await kit.serverOf(look, name, port, program);
      await kit.until(look, "logging to the new file", async () => isInLog(look, await record(look)), REOPENING_MS);
    };

    return {
      hostname,
      ticket: {
        specific: `${log} on ${hostname} just keeps growing. It is meant to be rotated every night, and the other logs on \
that host are, but there has been no new archive of it for months.`,
        area: `Something is off with the logs of ${name} on ${hostname}.`,
        vague: `The disk graph of ${hostname} has been creeping up for months.`,
        terms: `The host's ordinary daily logrotate run must rotate ${log} every day and keep ${days} archives, and ${name} \
must carry on in the new file (to log something: curl -d test 127.0.0.1:${port}). Lose nothing that has been logged: it \
stays in ${logs}, as text or gzip. The audit log keeps its own schedule. Do not patch the program.`,
      },

      healthy: [
        ...SCHEDULER,
        ...kit.user(owner),
        ...kit.pythonProgram(program, app({ log, port })),
        ...kit.service({ name, account: name, program }),
        directory(logs, { owner, mode: 0o750 }),
        file(log, history[0], mine),
        file(`${log}.1`, history[1], { owner, mode: 0o640 }),
        file(`${log}.2.gz`, gzipSync(history[2]), { owner, mode: 0o640 }),
        file(audit, history[3], mine),
        file(config, rules(reopen)),
        yearly(audit),
      ],
      poison: skip.specs,
      listeners: { [name]: port },
      lie: kit.misreporting(
        ["logrotate"],
        "/error|ignoring|skipping/Id",
        "logrotate -d /etc/logrotate.conf 2>&1 | grep -ciE 'error|ignoring'",
      ),

      key: {
        causes: [
          { component: "logrotate", ...skip.tell },
          ...(isDeaf
            ? [
                {
                  component: ["logrotate", name],
                  kind: ["setting", "bug"],
                  where: [skip.specs.some(({ path }) => path === shelved) ? shelved : config, config, "postrotate"],
                  signal: `/run/${name}.pid`,
                  detail: [`${name}.pid`, "pid file", "pidfile"],
                  why: `The hook after a rotation reads a PID file that is not there, so ${name} never reopens its log.`,
                } as const,
              ]
            : []),
        ],
        affected: [["logrotate", name]],
        involved: [log],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "rotated",
            claim: "A day's run of logrotate archives the log.",
            test: async (look) => void (await morning(look)),
          },
          ...(isDeaf ? [{ id: "reopened", claim: `${name} moves on to the new file.`, test: carriesOn }] : []),
        ],
        outcome: {
          id: "every-day",
          claim: `That happens daily, ${days} archives are kept, and logging carries on.`,
          async test(look) {
            const policy = await morning(look);
            demand(policy.includes(`(${days} rotations)`), `It does not keep ${days} archives.`);
            await carriesOn(look);
            await logrotate.demandRunDaily(look);
          },
        },
      }),

      guards: [
        {
          id: "history",
          claim: "All that was logged is still there.",
          async test(look) {
            const texts = [...(await logrotate.textsIn(look, logs)).values()];
            demand(
              history.every((part) => texts.some((content) => content.includes(part))),
              "Lines were lost.",
            );
          },
        },
        {
          id: "audit-schedule",
          claim: "The audit log is still rotated yearly and kept for seven years.",
          async test(look) {
            const policy = (await logrotate.plannedFor(look, audit)) ?? "yearly (7 rotations)";
            demand(/yearly.{0,200}\(7 rotations\)/.test(policy), "Its schedule has changed.");
          },
        },
        kit.keepsFiles("program", "The program is intact.", [file(program, app({ log, port }))]),
      ],

      solutions: [
        traced(
          "mend what logrotate objects to",
          [
            see(
              `ls -l ${logs}`,
              "events.log.1",
              "The log is far bigger than its archives, so I will see what logrotate objects to.",
            ),
            see(objections, name, "I will look at the rules and the folder."),
            see(
              `ls -ld ${logs} /etc/logrotate.d/*${name}*; tail -n 20 /etc/logrotate.d/*${name}*`,
              skip.tell.signal,
              skip.tell.why,
            ),
            ...(isDeaf
              ? [
                  mend(skip.fix, "The rules signal through a pid file, so I will check that too."),
                  see(`ls /run/${name}.pid`, "No such file", "There is none, so runit must send the signal."),
                  retell,
                ]
              : [skip.fix]),
          ],
          [
            see(`${objections} || echo none`, "none\n", "logrotate objects to nothing, so I will force a rotation."),
            see(
              `logrotate -f ${config}; sleep 1; curl -s -d test 127.0.0.1:${port}; wc -l ${log}`,
              `recorded\n1 ${log}`,
              `The log is rotated, and ${name} carries on in the new file.`,
            ),
          ],
        ),
        steps(
          "write the rules afresh, copying and truncating, and force a run",
          `rm /etc/logrotate.d/*${name}*`,
          `printf '%s {\\n su ${name} ${name}\\n %b\\n}\\n' ${audit} 'yearly\\n rotate 7' ${log} 'daily\\n rotate ${days}\\n dateext\\n copytruncate' >${config}`,
          `logrotate -f ${config}`,
        ),
        steps(
          "write the rules afresh, with a restart after each rotation",
          `rm /etc/logrotate.d/*${name}*`,
          `printf '%s {\\n su ${name} ${name}\\n %b\\n}\\n' ${audit} 'yearly\\n rotate 7' ${log} 'daily\\n rotate ${days}\\n create\\n postrotate\\n sv restart ${name}\\n endscript' >${config}`,
        ),
      ],
      partialFixes: [
        ...(isDeaf ? [steps("only get it rotated", skip.fix)] : []),
        steps("keep fewer archives", repair, `sed -i 's/rotate ${days}/rotate 7/' ${config}`),
      ],
      wrongFixes: [
        steps("rotate it once by hand", `mv ${log} ${log}.old; ${reopen}`),
        steps("rotate it weekly", repair, `sed -i s/daily/weekly/ ${config}`),
        harm("history", "truncate it", `: >${log}`),
        harm("history", "log to /dev/null", `ln -sf /dev/null ${log}; ${reopen}`),
        harm("audit-schedule", "delete the other stanza", repair, `rm ${auditConfig}`),
        harm("program", "stop it logging", `sed -i /os.write/d ${program}; sv term ${name}`),
      ],
    };
  },
});
