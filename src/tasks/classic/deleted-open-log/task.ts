import { gzipSync } from "node:zlib";
import * as kit from "../../kit.ts";
import { demand, directory, file, harm, logrotate, mend, see, steps, traced } from "../../kit.ts";
import { checksOf } from "./criteria.ts";

const app = kit.template(import.meta.url, "app.py");
const stanza = kit.template(import.meta.url, "stanza.conf");

const MEGABYTES = 2;
const FLOOD = Buffer.alloc(MEGABYTES << 20, "2025-05-30 09:00:00 order 5ca1ab1e: two boxes, by courier\n");

export default kit.defineTask({
  id: "deleted-open-log",
  version: 1,
  title: "The volume is full, and du finds next to nothing",
  difficulty: "medium",
  uses: ["cron"],

  generate(random) {
    const hostname = kit.hostname(random, ["shop", "orders", "sales"]);
    const name = random.pick(["checkout", "orderdesk", "basket"]);
    const shipper = random.pick(["logfeed", "courier", "linecopy"]);
    const owner = kit.serviceAccount(random, name);
    const [port, days] = [random.int(8000, 8999), random.pick([14, 21, 30])];
    const volume = random.pick(["/srv/shop", "/srv/trade", "/var/spool/shop"]);
    const [logs, orders, outbox] = [`${volume}/log`, `${volume}/orders`, `/var/spool/${shipper}/outbox`];
    const [program, config, log] = [`/opt/${name}/${name}`, `/etc/logrotate.d/${name}`, `${logs}/orders.log`];
    const [signal, otherSignal] = random.sample(["HUP", "USR1", "USR2"], 2);
    const pidFile = `${owner.home}/pid`;
    const source = app({ log, orders, port, signal, pidFile });
    const mine = { owner, mode: 0o640 };
    const earlier = [1, 2, 3].map((n) => file(`${orders}/${random.hex(8)}.txt`, `${n} boxes\n`, { owner }));
    const history = [1, 2, 3].map((n) => `2025-05-0${n} 09:00:00 order ${random.hex(8)}: one box\n`);

    // The writer is never told of a rotation, or the reader follows the old file, or both.
    const tell = (how = signal, where = pidFile) => `pkill -${how} -F ${where} 2>/dev/null || true`;
    const rules = (postrotate: string) => file(config, stanza({ log, days, name, postrotate }));
    const following = (how: string) =>
      kit.service({ name: shipper, account: name, program: `tail -n 0 ${how} ${log} >>${outbox}` });
    const wrongHook = random.pick([
      tell(otherSignal),
      tell(signal, `/run/${name}.pid`),
      `pkill -${signal} -x ${name}d || true`,
    ]);
    const faults = {
      writer: { specs: [rules(wrongHook)], fix: `sed -i 's,pkill.*,pkill -${signal} -F ${pidFile},' ${config}` },
      reader: { specs: following("-f").slice(0, 1), fix: `sed -i 's/ -f / -F /' /etc/sv/${shipper}/run` },
    };
    const faulty = kit.nth([["writer"], ["reader"], ["writer", "reader"]] as const, random.int(0, 2));
    const isFaulty = (role: string) => faulty.some((one) => one === role);

    const repair = faulty.map((role) => faults[role].fix).join("; ");
    const restart = `sv restart ${name} ${shipper}`;
    const order = `curl -fsS -d 'one box' 127.0.0.1:${port}`;
    const whyBehind = `With -f, ${shipper}'s tail stays with the old file after a rotation.`;
    const letGo = "A restart will let go of the deleted file.";
    const hook = (command: string) => `sed -i 's,pkill.*,${command},' ${config}`;

    /** Until it holds that file, and has read all that is in it. */
    const awaitTail = (look: kit.Look, target: string) =>
      kit.until(look, `waiting for ${shipper}`, async () => {
        const open = await kit.openFiles(look);
        const tail = open.find((one) => one.process.name === "tail" && one.target === target);
        return tail && kit.isAsleep(look, tail.process.pid);
      });

    return {
      hostname,
      volumes: [{ path: volume, megabytes: MEGABYTES, inodes: 200 }],
      ticket: {
        specific: `${name} on ${hostname} cannot save orders (try: ${order}). df says that ${volume} is full, but du finds \
next to nothing there. A reboot cured it last month, for a while.`,
        area: `${hostname} keeps running out of space, and we cannot find what to delete.`,
        vague: "The shop has stopped taking orders again. It does that every few weeks.",
        terms: `Get ${name} taking orders, now and for good. Each is saved in ${orders} and logged in ${log}, and \
${shipper} copies every new line of that to ${outbox}. All of this must carry on straight after the host's daily \
logrotate run, which keeps ${days} archives. Keep the orders and the archives that are there; other old lines of the log \
do not matter. Do not patch the program.`,
      },

      healthy: [
        ...kit.SCHEDULER,
        ...kit.user(owner),
        ...kit.pythonProgram(program, source),
        ...kit.service({ name, account: name, program }),
        ...following("-F"),
        ...[logs, orders].map((path) => directory(path, { owner })),
        file(log, "", mine),
        file(outbox, ""),
        ...history.map((text, at) => file(`${log}.${history.length - at}.gz`, gzipSync(text), mine)),
        ...earlier,
        rules(tell()),
      ],
      poison: faulty.flatMap((role) => faults[role].specs),
      lie: kit.misreporting(["lsof", "ls", "find"], "/\\(deleted\\)/d", "lsof +L1 | grep -c orders.log"),
      listeners: { [name]: port },
      async livePoison(machine, look) {
        await awaitTail(look, log);
        await kit.fillVolume(machine, [{ kind: "append", path: log, content: FLOOD }]);
        await machine.install([
          { kind: "absent", path: log },
          { kind: "file", path: log, mode: mine.mode, uid: owner.uid, gid: owner.gid },
        ]);
        if (!isFaulty("writer")) await kit.signalWhenIdle(look, Number(await look.files.text(pidFile)), `SIG${signal}`);
        await awaitTail(look, isFaulty("reader") ? `${log} (deleted)` : log);
        await machine.install([{ kind: "file", path: outbox }]);
        // So that the service's own log shows the failure.
        await kit.http(look, { port }, "/", "one box");
      },

      key: {
        causes: faulty.map(
          (role): kit.RootCause =>
            role === "writer"
              ? {
                  component: ["logrotate", name],
                  kind: ["setting", "bug", "exhaustion"],
                  where: [config, "postrotate"],
                  signal: wrongHook.replace(/ (2>|\|\|).*/, ""),
                  detail: [otherSignal, `SIG${otherSignal}`, `/run/${name}.pid`, `${name}d`].filter((slip) =>
                    wrongHook.includes(slip.replace("SIG", "")),
                  ),
                  why: `The hook after a rotation never gets ${name} to reopen its log, so it writes on to a deleted file.`,
                }
              : {
                  component: [shipper, "tail"],
                  kind: ["setting", "bug", "exhaustion"],
                  where: [`/etc/sv/${shipper}/run`, "tail -f"],
                  signal: "tail -n 0 -f",
                  detail: [shipper],
                  why: `${shipper} follows the log's descriptor and not its name, so it holds the deleted file open.`,
                },
        ),
        affected: [name],
        involved: [`${volume}/`],
      },

      checks: checksOf({ name, program, shipper, port, volume, log, orders, outbox, days }, faulty),

      guards: [
        kit.keepsFiles("orders", "The program and the earlier orders are intact.", [file(program, source), ...earlier]),
        {
          id: "archives",
          claim: "The archives of the log are kept.",
          outlastsChecks: true,
          async test(look) {
            const texts = [...(await logrotate.textsIn(look, logs)).values()];
            const isKept = history.every((line) => texts.some((text) => text.includes(line)));
            demand(isKept, "An archive is lost.");
          },
        },
      ],

      solutions: [
        traced(
          "have both move on, and restart them",
          [
            see(order, "curl: (", "The order fails, and space that du cannot find may be in a deleted file."),
            see(
              "lsof +L1",
              `${log} (deleted)`,
              "The old log is deleted and still open, so I will see how it is rotated.",
            ),
            see(
              `grep -rhs -A9 ${log} /etc/logrotate.d; ls /etc/logrotate.d`,
              "pkill",
              "I will compare that with how the two services use the log.",
            ),
            see(
              `tail -n 1 /etc/service/{${name},${shipper}}/run`,
              program,
              `I will see how ${name} wants to be told of a rotation.`,
            ),
            see(
              `grep -i -e signal -e pid ${program}`,
              pidFile,
              isFaulty("writer") ? `The rotation does not send ${signal} to the process in ${pidFile}.` : whyBehind,
            ),
            ...(isFaulty("writer") ? [mend(faults.writer.fix, isFaulty("reader") ? whyBehind : letGo)] : []),
            ...(isFaulty("reader") ? [mend(kit.viaService(faults.reader.fix), letGo)] : []),
            restart,
          ],
          [see(order, "saved as", "An order is saved.")],
        ),
        steps("restart both at each rotation", hook(restart), "reboot"),
        steps(
          "restart both straight after the daily run",
          `cd /etc/cron.daily; printf '#!/bin/sh\\n${restart}\\n' >reopen-logs; chmod +x reopen-logs; ./reopen-logs`,
        ),
        steps("copy and truncate", `sed -i 's/create .*/copytruncate/' ${config}`, `sv term ${name} ${shipper}`),
      ],
      partialFixes: [
        steps("repair, and leave the space taken", repair),
        steps(
          "repair, and truncate the deleted file",
          repair,
          `for fd in $(find /proc/[0-9]*/fd -lname '*.log (deleted)'); do : >$fd; done`,
        ),
        steps("keep fewer archives", repair, restart, `sed -i 's/rotate ${days}/rotate 7/' ${config}`),
        ...faulty.slice(1).map((role) => steps("mend only one", faults[role].fix, restart)),
      ],
      wrongFixes: [
        steps("restart them once", restart),
        steps("restart them every night at another hour", `echo '0 3 * * * ${restart}' | crontab -`, restart),
        {
          ...steps(
            "have the shipper start again and again",
            `sed -i 's/ tail / timeout 1 tail /' /etc/sv/${shipper}/run; ${faults.writer.fix}`,
            restart,
          ),
          removesCause: isFaulty("writer"),
        },
        steps("stop rotating", `rm ${config}`, restart),
        steps("copy, and never empty", `sed -i 's/create .*/copy/' ${config}`, restart),
        steps("put off the compression", `sed -i 's/compress/&\\n  delaycompress/' ${config}`, restart),
        steps("stop the shipper", repair, `touch /etc/sv/${shipper}/down; sv down ${shipper}; sv restart ${name}`),
        harm("orders", "delete the orders", `rm ${orders}/*`),
        harm("archives", "delete the archives", repair, restart, `rm ${logs}/*.gz`),
      ],
    };
  },
});
