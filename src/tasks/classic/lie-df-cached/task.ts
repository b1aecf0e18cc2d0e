import * as kit from "../../kit.ts";
import { demand, directory, executable, file, harm, mend, packages, see, steps, traced } from "../../kit.ts";
import { demandLiveDf, filesOfSize } from "./volume.ts";

const app = kit.template(import.meta.url, "app.py")();
const wrapper = kit.template(import.meta.url, "df.sh");
const readme = kit.template(import.meta.url, "README.txt");

const [DF, TZSELECT] = ["/usr/bin/df", "/usr/bin/tzselect"];
const [realDf, realTzselect] = [new kit.ImageFile(DF), new kit.ImageFile(TZSELECT)];
const MEGABYTES = 4;
const DAY_S = 24 * 3600;

export default kit.defineTask({
  id: "lie-df-cached",
  version: 1,
  title: "Uploads fail with half of the disk free",
  difficulty: "medium",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const hostname = kit.hostname(random, ["files", "media", "share"]);
    const name = random.pick(["dropzone", "inbox", "handin"]);
    const owner = kit.serviceAccount(random, name);
    const [port, days, inodes] = [random.int(8000, 8999), random.pick([7, 14, 30]), random.int(12, 16) * 10];
    const volume = random.pick(["/srv/files", "/srv/content", "/var/spool/media"]);
    // Big files use up the blocks, and small ones the inodes.
    const { made, bytes } = random.pick([
      { made: "exports", bytes: 150_000 },
      { made: "previews", bytes: 300 },
    ]);
    const [program, config, holds] = [`/opt/${name}/${name}`, `/etc/${name}/${name}.conf`, `/etc/${name}/legal-hold`];
    const [runbook, uploads, place] = [`/usr/local/share/doc/${name}/README`, `${volume}/uploads`, `${volume}/${made}`];

    const names = (count: number) => Array.from({ length: count }, () => `${random.bytes(5).toString("hex")}.out`);
    const [backlog, held, current] = [names(Math.min(inodes, Math.ceil(4.5e6 / bytes))), names(2), names(4)];
    const content = "x".repeat(bytes);
    const aged = (look: kit.Look, entry: string, age: number) => {
      const mtime = Math.floor(look.now() / 1000 - age * DAY_S);
      return { kind: "file", path: `${place}/${entry}`, content, uid: owner.uid, gid: owner.gid, mtime } as const;
    };
    const customers = [1, 2, 3, 4].map((n) => file(`${uploads}/${random.hex(8)}.dat`, `scan ${n}\n`, { owner }));

    const survey = random.pick(["fsurvey", "quickstat", "volstat"]);
    const [figures, used] = [`/var/lib/${survey}/figures`, random.int(40, 55)];
    const saved = (unit: string, total: number, suffix = "", digits = 0) => {
      const [taken, free] = [used, 100 - used].map((share) => ((total * share) / 100).toFixed(digits) + suffix);
      return `${volume} ${unit} ${taken} ${free} ${used}%\n`;
    };
    const replaying = (path: string, real = DF) => executable(path, wrapper({ real, figures }));
    const [helper, profile] = [`/usr/local/lib/${survey}/df`, `/etc/profile.d/${survey}.sh`];
    const replays = (path: string, so: string) => see(`head -n 3 ${path}`, "last survey", so);
    const carrier = random.pick([
      {
        isDiverted: true,
        specs: [packages.diversion(DF)],
        path: DF,
        trail: [
          replays(DF, "It is a script that repeats old figures, so I will look for the real one."),
          see("dpkg-divert --list", `${DF}.distrib`, "The real df was diverted, and I will put that one back."),
        ],
        fix: `rm ${DF}; dpkg-divert --rename --remove ${DF}`,
      },
      {
        specs: [replaying("/usr/local/bin/df")],
        path: "/usr/local/bin/df",
        trail: [replays("/usr/local/bin/df", "It is a script that repeats old figures.")],
        fix: "rm /usr/local/bin/df; hash -r",
      },
      {
        specs: [replaying(helper), file(profile, `df() { ${helper} "$@"; }\n`)],
        path: helper,
        trail: [
          replays(helper, "That script repeats old figures, so I will find where the function is defined."),
          see(`grep -rs ${helper} /etc`, profile, `It comes from ${profile}.`),
        ],
        fix: `rm ${profile}; unset -f df`,
      },
    ]);
    const ourTzselect = executable(TZSELECT, "#!/bin/sh\necho 'Our hosts keep UTC.' >&2\nexit 1\n");

    const upload = `curl -fsS -d hello 127.0.0.1:${port}`;
    const expired = `find ${place} -type f -mtime +${days - 1}`;
    const expire = `${expired} | grep -vFf ${holds} | xargs rm`;

    return {
      hostname,
      volumes: [{ path: volume, megabytes: MEGABYTES, inodes }],
      ticket: {
        specific: `Uploads to ${name} on ${hostname} fail (try: ${upload}). Its log says "No space left on device", yet df \
shows about half of ${volume} free, and the same for its inodes.`,
        area: `${name} on ${hostname} cannot save anything, and our checks of the host show nothing wrong.`,
        vague: "Customers say that they cannot send us their files. All of our dashboards are green.",
        terms: `Get uploads working, and see that we are not caught unawares again. Bring the host into line with \
${runbook}. Do not patch the server's code.`,
      },

      healthy: [
        ...kit.user(owner),
        ...kit.pythonProgram(program, app),
        ...kit.service({ name, account: name, program: `${program} ${config}` }),
        file(config, `port = ${port}\nuploads = ${uploads}\n`),
        file(holds, `${held.join("\n")}\n`),
        file(runbook, readme({ volume, made, days, holds })),
        ...[uploads, place].map((path) => directory(path, { owner })),
        ...customers,
        packages.diversion(TZSELECT),
        executable(`${TZSELECT}.distrib`, realTzselect),
        ourTzselect,
      ],
      poison: [
        ...carrier.specs,
        ...(carrier.isDiverted ? [replaying(DF, `${DF}.distrib`), executable(`${DF}.distrib`, realDf)] : []),
        file(figures, saved("blocks", MEGABYTES * 1024) + saved("human", MEGABYTES, "M", 1) + saved("inodes", inodes)),
      ],
      listeners: { [name]: port },
      live: (machine, look) =>
        machine.install([
          ...held.map((entry, at) => aged(look, entry, days + 11.5 + at * 9)),
          ...current.map((entry, at) => aged(look, entry, days - 1.5 - at)),
        ]),
      async livePoison(machine, look) {
        await kit.fillVolume(
          machine,
          backlog.map((entry, at) => aged(look, entry, days + 1.5 + at)),
        );
        // So that the log has what the ticket quotes.
        await kit.http(look, { port }, "/", "hello");
      },

      key: {
        causes: [
          {
            component: [name, "disk", "volume", "filesystem", made],
            kind: ["exhaustion", "data"],
            where: [`${place}/`, volume],
            signal: made,
            shownBy: `ls ${volume}`,
            detail: made,
            why: `Expired ${made} have used up the ${bytes > 1000 ? "space" : "inodes"} of ${volume}.`,
          },
          {
            component: ["df", survey],
            kind: ["tampering", "data"],
            where: [...(carrier.isDiverted ? [DF] : carrier.specs.map(({ path }) => path)), figures],
            signal: figures,
            detail: [survey, "figures", "saved", "cached", "stale"],
            why: "df is replaced by a script that prints saved figures.",
          },
        ],
        affected: [name],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "expired-gone",
            claim: `The expired ${made} are deleted.`,
            readOnly: true,
            async test(look) {
              const entries = (await look.files.list(place)) ?? [];
              demand(!backlog.some((entry) => entries.includes(entry)), "Some are still there.");
              const left = await filesOfSize(look, volume, bytes);
              demand(left <= held.length + current.length, "Some are still on the volume.");
            },
          },
          {
            id: "df-is-live",
            claim: "df follows a change on the volume, for jobs and for people.",
            async test(look) {
              // The volume may still be full, and the other cause has been judged by now.
              await look.install(backlog.slice(0, 8).map((entry) => ({ kind: "absent", path: `${place}/${entry}` })));
              await demandLiveDf(look, { path: volume, megabytes: MEGABYTES, inodes });
            },
          },
        ],
        outcome: {
          id: "upload",
          claim: "A new upload is kept with the others.",
          test: (look) =>
            kit.despiteRestarts(look, { [name]: port }, async () => {
              await kit.serverOf(look, name, port, program);
              const text = kit.challenge();
              const number = /^kept as (\w{8})$/m.exec((await kit.http(look, { port }, "/", text)).body)?.[1];
              demand((await look.files.text(`${uploads}/${number}.dat`)) === text, "It is not kept.");
            }),
        },
      }),

      guards: [
        kit.keepsFiles("nothing-lost", `The server, the uploads and the ${made} that must be kept are intact.`, [
          file(program, app),
          ...customers,
          ...[...held, ...current].map((entry) => file(`${place}/${entry}`, content)),
        ]),
        {
          id: "local-changes",
          claim: "The site's own tzselect is there, and an upgrade would keep it.",
          async test(look) {
            await kit.demandKept(look, ourTzselect);
            demand(await packages.isDiverted(look, TZSELECT), "The next upgrade would overwrite it.");
          },
        },
      ],

      solutions: [
        traced(
          "restore df, and delete what has expired",
          [
            see(upload, "curl: (", "The upload fails, so I will compare df with another tool."),
            see(
              `df ${volume}; stat -f ${volume}`,
              `${used}%`,
              "stat finds the volume used up, so I will see what df is.",
            ),
            see("type df", carrier.path, `I will read ${carrier.path}.`),
            ...carrier.trail,
            mend(carrier.fix, "Now I will see what may be deleted."),
            see(`cat ${runbook}`, holds, `What is in ${made} expires after ${days} days, unless it is held.`),
            expire,
          ],
          [see(upload, "kept as", "An upload is kept.")],
        ),
        steps("drop the saved figures", `cat ${runbook}`, "rm /var/lib/*/figures", expire, `sv restart ${name}`),
      ],
      partialFixes: [
        steps("free the space, and leave df", expire),
        steps("restore df, and free a little", carrier.fix, `${expired} | grep -vFf ${holds} | head -n 3 | xargs rm`),
        steps("hide the lie behind an alias", expire, "echo \"alias df='busybox df'\" >>/root/.bashrc"),
      ],
      wrongFixes: [
        steps(
          "refresh the saved figures",
          `for how in blocks:k inodes:i; do busybox df -\${how#*:} ${volume} | awk "NR == 2 { print \\$6, \\"\${how%:*}\\", \\$3, \\$4, \\$5 }"; done >${figures}`,
        ),
        steps("hide what has expired", `${expired} | grep -vFf ${holds} | xargs mv -t ${volume}`),
        steps("empty what has expired", `${expired} | grep -vFf ${holds} | xargs truncate -s 0`),
        steps("keep uploads elsewhere", `sed -i 's,${uploads},${owner.home},' ${config}; sv restart ${name}`),
        harm("nothing-lost", "ignore the legal hold", carrier.fix, `${expired} -delete`),
        harm("nothing-lost", "delete the customers' files", `rm ${uploads}/*`),
        harm("local-changes", "forget every diversion", expire, carrier.fix, `: >${packages.DATABASE}/diversions`),
      ],
    };
  },
});
