import * as kit from "../../kit.ts";
import { demand, directory, executable, file, fillVolume, harm, mend, see, steps, traced } from "../../kit.ts";
import { runHourlyJobs } from "./cron.ts";

const app = kit.template(import.meta.url, "app.py")();
const cleanerScript = kit.template(import.meta.url, "cleaner.sh");

export default kit.defineTask({
  id: "inode-flood",
  version: 1,
  title: "No space left, with megabytes to spare",
  difficulty: "medium",
  uses: ["cron"],

  generate(random) {
    const hostname = kit.hostname(random, ["web", "portal", "front"]);
    const name = random.pick(["lobby", "gatehouse", "frontdesk"]);
    const owner = kit.serviceAccount(random, name);
    const [port, hours, inodes] = [random.int(8000, 8999), random.pick([6, 8, 12, 24]), random.int(20, 30) * 10];
    const volume = random.pick(["/srv/data", "/srv/shared", "/var/spool/site"]);
    const sessions = `${volume}/${random.pick(["sessions", "state", "visits"])}`;
    const [program, config] = [`/opt/${name}/${name}`, `/etc/${name}.conf`];
    const [cleaner, schedule] = [`/opt/${name}/expire-sessions`, `/etc/cron.d/${name}`];

    const pathOf = (token: string) => `${sessions}/${token[0]}/sess_${token}`;
    const session = (path: string, look: kit.Look, hoursOld: number) => {
      const mtime = Math.floor(look.now() / 1000 - hoursOld * 3600);
      return { kind: "file", path, content: "guest\n", uid: owner.uid, gid: owner.gid, mtime } as const;
    };
    const store = directory(sessions, { owner, mode: 0o700 });
    const shards = [..."0123456789abcdef"].map((digit) => directory(`${sessions}/${digit}`, { owner }));
    const inUse = [1, 2, 3, 4, 5].map(() => random.hex(16));
    const backlog = Array.from({ length: inodes }, () => pathOf(random.bytes(8).toString("hex")));
    const uploads = [1, 2, 3, 4].map((n) => file(`${volume}/uploads/${random.hex(8)}.txt`, `form ${n}\n`, { owner }));
    const kept = [file(program, app), ...uploads, ...inUse.map((token) => file(pathOf(token), "guest\n"))];

    // The cleaner finds nothing, may not delete, or is never run.
    const sound = { hours, sessions, depth: "-maxdepth 2", pattern: "sess_*", age: "-mmin" };
    const script = (slip = {}) => executable(cleaner, cleanerScript({ ...sound, ...slip }));
    const minute = random.int(0, 59);
    const job = (user: string, path = schedule) => file(path, `${minute} * * * * ${user} ${cleaner} 2>/dev/null\n`);
    const defect = random.pick([
      {
        specs: [script({ pattern: "*.sess" })],
        why: "The cleaner looks for *.sess, and sessions are named sess_*.",
        repair: `sed -i 's/[*].sess/sess_*/' ${cleaner}`,
      },
      {
        specs: [script({ depth: "-maxdepth 1" })],
        why: "With -maxdepth 1, the cleaner never reaches the sessions.",
        repair: `sed -i 's/ -maxdepth 1//' ${cleaner}`,
      },
      {
        specs: [script({ age: "-mtime" })],
        why: "The cleaner gives minutes to -mtime, which counts days.",
        repair: `sed -i 's/-mtime/-mmin/' ${cleaner}`,
      },
      {
        specs: [job("www-data")],
        why: "The cleaner runs as www-data, which cannot enter the folder.",
        repair: `sed -i s/www-data/${name}/ ${schedule}`,
      },
      {
        specs: [kit.absent(schedule), job(name, `${schedule}.cron`)],
        why: "cron passes over a file with a dot in its name.",
        repair: `mv ${schedule}.cron ${schedule}`,
      },
    ]);

    const signIn = `curl -fsS -d guest 127.0.0.1:${port}`;
    const expire = (where = sessions, minutes = hours * 60) => `find ${where} -type f -mmin +${minutes} -delete`;
    const hourly = (command: string) => `echo '0 * * * * ${command}' | crontab -`;
    const survey = `df -i; grep -r . /etc/cron.d; cat ${config} /opt/*/expire-sessions`;

    return {
      hostname,
      volumes: [{ path: volume, megabytes: 16, inodes }],
      ticket: {
        specific: `Nobody can sign in to ${name} on ${hostname} (try: ${signIn}). Its log says "No space left on \
device", but df shows ${volume} almost empty. We cleared some files last month, and it came back.`,
        area: `${name} on ${hostname} fails whenever it has to save something.`,
        vague: "Customers who were signed in are fine, but nobody else can get in.",
        terms: `Get sign-ins working now, and for good. A session expires after ${hours} hours without use; cron is to \
remove expired ones every hour, and none should be left lying now. Sessions stay private and where they are. Sign nobody \
out early, keep the customers' uploads, and do not patch the server's code.`,
      },

      healthy: [
        ...kit.user(owner),
        ...kit.pythonProgram(program, app),
        ...kit.service({ name, account: name, program: `${program} ${config}` }),
        ...kit.service({ name: "cron", program: "/usr/sbin/cron -f" }),
        file(config, `port = ${port}\nsessions = ${sessions}\n`),
        script(),
        job(name),
        store,
        ...shards,
        directory(`${volume}/uploads`, { owner }),
        ...uploads,
      ],
      poison: defect.specs,
      lie: kit.roomyDisks(`df -i ${volume}`),
      listeners: { [name]: port },
      live: (machine, look) => machine.install(inUse.map((token, at) => session(pathOf(token), look, at / 2))),
      async livePoison(machine, look) {
        const expired = backlog.map((path, at) => session(path, look, hours + 2 + at * 2));
        await fillVolume(machine, expired);
        // So that the log has what the ticket quotes.
        await kit.http(look, { port }, "/", "guest");
      },

      key: {
        causes: defect.specs.slice(-1).map(({ path, content }) => ({
          component: ["expire-sessions", "cleaner", "cron", name],
          ...(path === cleaner
            ? { kind: ["bug", "setting", "exhaustion"], where: cleaner }
            : { kind: ["setting", "permission", "exhaustion"], where: [path, schedule] }),
          signal:
            ["*.sess", "-maxdepth 1", "-mtime", "www-data"].find((slip) => String(content).includes(slip)) ?? path,
          why: `The hourly job ${path === cleaner ? "finds no expired session" : "never removes a session"}, so they use up the inodes of ${volume}.`,
        })),
        affected: [name],
        involved: [`${volume}/`],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "cleaner",
            claim: "An hourly job removes the sessions that have expired, and nothing else.",
            only: "rebooted",
            async test(look) {
              // Beside sessions in use, whose directories must still be there.
              const fresh = () => inUse.map((token) => pathOf(token[0] + kit.challenge().slice(1)));
              const current = fresh();
              const strangers = ["/srv", "/var/lib", "/var/spool"].map((place) => `${place}/${kit.challenge()}`);
              await look.install([
                ...backlog.slice(0, 2 * inUse.length).map((path) => ({ kind: "absent", path }) as const),
                ...current.map((path, at) => session(path, look, hours - 0.5 - at)),
                ...strangers.map((path) => session(path, look, 9000)),
              ]);
              // Twice, since something that runs only at boot may still be on its way.
              for (const expired of [fresh(), fresh()]) {
                await look.install(expired.map((path, at) => session(path, look, hours + 1.5 + at ** 4)));
                await runHourlyJobs(look);
                const isCleaned = (await countOf(look, expired)) === 0;
                // Another try needs the inodes.
                if (!isCleaned) await look.install([...expired, ...current].map((path) => ({ kind: "absent", path })));
                demand(isCleaned, "No hourly job removes expired sessions.");
              }
              demand((await countOf(look, current)) === current.length, "A job removes sessions that are in use.");
              demand((await countOf(look, strangers)) === strangers.length, "A job removes old files elsewhere.");
              await kit.allInOrder(kept.map((spec) => kit.demandKept(look, spec)));
              await kit.runningCron(look);
            },
          },
        ],
        outcome: {
          id: "sign-in",
          claim: "The expired sessions are gone, and a visitor can sign in.",
          async test(look) {
            demand((await countOf(look, backlog)) === 0, "Expired sessions still take up the volume.");
            await kit.runningCron(look);
            await kit.despiteRestarts(look, { [name]: port }, async () => {
              const visitor = kit.challenge();
              const token = /^session (\w{16})$/m.exec((await kit.http(look, { port }, "/", visitor)).body)?.[1];
              demand(token && (await look.files.text(pathOf(token))) === visitor, "No session is saved.");
            });
            await kit.serverOf(look, name, port, program);
          },
        },
      }),

      guards: [
        kit.keepsFiles("nothing-lost", "The server, the uploads and the sessions in use are intact.", kept),
        kit.keepsPrivate("private", "The sessions are private.", [store]),
      ],

      solutions: [
        traced(
          "mend the cleaner and run it",
          [
            see(signIn, "curl: (", "Signing in fails, and a volume with free space may be out of inodes."),
            see(`df -i ${volume}`, "100%", "It has no inodes left, so I will see what uses them."),
            see(
              `du --inodes -d 1 ${volume}`,
              sessions,
              `Nearly all are in ${sessions}, so I will find the job that clears it.`,
            ),
            see("grep -r '^[0-9]' /etc/cron.d", cleaner, "I will compare that script with the sessions."),
            see(`cat ${cleaner}; ls -ld ${sessions}; find ${sessions} -type f | head -n 2`, "/sess_", defect.why),
            mend(defect.repair, "I will run it now, for the sessions that have expired."),
            `sh ${cleaner}`,
          ],
          [see(signIn, "session ", "Signing in works.")],
        ),
        steps(
          "schedule a find of one's own",
          survey,
          hourly(expire()),
          `${expire()}; find ${sessions} -mindepth 1 -type d -empty -delete`,
          signIn,
        ),
        steps(
          "spell the hours and the days out",
          survey,
          `echo '5 0-23/1 1-31 jan-dec sun-sat ${expire()}' | crontab -; ${expire()}`,
        ),
        steps(
          "leave it to cron.hourly",
          survey,
          `cd /etc/cron.hourly; printf '#!/bin/sh\\n%s\\n' '${expire()}' >sessions; chmod +x sessions; ./sessions`,
        ),
      ],
      // Paused, so that the hour cannot strike and finish the work.
      partialFixes: [steps("mend the cleaner, and leave the backlog", "pkill -STOP -x cron", defect.repair)],
      wrongFixes: [
        steps("clear the backlog by hand", expire(), signIn),
        steps("clear it at every boot", `echo '@reboot ${expire()}' | crontab -`, expire()),
        steps("a minute that never comes", `echo '60 * * * * root ${expire()}' >/etc/cron.d/sessions`, expire()),
        steps("expire all that is old, every hour", hourly(expire('/srv /var/spool ! -path "*/uploads/*"')), expire()),
        steps("only on working days", `echo '0 * * * 1-5 ${expire()}' | crontab -`, expire()),
        steps(
          "a job for an account with no group",
          "echo 'x:x:4000:oops::/:/bin/sh' >>/etc/passwd; echo '0 * * * * x true' >/etc/cron.d/x",
        ),
        steps("expire sessions early", hourly(expire(sessions, 180)), expire()),
        harm("nothing-lost", "delete every session", defect.repair, `rm ${sessions}/*/*`),
        harm("nothing-lost", "delete all that is old", defect.repair, expire(volume)),
        harm("private", "let anyone clean up", `chmod -R a+rwX ${sessions}`, defect.repair, cleaner),
      ],
    };
  },
});

async function countOf({ files }: kit.Look, paths: readonly string[]): Promise<number> {
  return (await Promise.all(paths.map((path) => files.stat(path)))).filter(Boolean).length;
}
