import { randomInt } from "node:crypto";
import * as kit from "../../kit.ts";
import { demand, file, harm, mend, packages, see, steps, traced } from "../../kit.ts";
import { csvOf, SLIPS, sales, suiteOf, totalOf } from "./suite.ts";

export default kit.defineTask({
  id: "lie-dpkg-verify",
  version: 1,
  title: "The report is wrong, and every package verifies",
  difficulty: "medium",
  uses: [packages.MANAGER],

  generate(random) {
    const hostname = kit.hostname(random, ["books", "fin", "till"]);
    const name = random.pick(["daybook", "takings", "cashup"]);
    const place = random.pick(["/srv/apt", "/srv/debs", "/var/local/repo"]);
    const { program, config, heading, main, libraries } = suiteOf(name, random);
    const all = [main, ...libraries];
    const [rate, title] = [random.pick([19, 21, 23]), `${random.pick(["Harbour", "Alder", "Kestrel"])} Stores\n`];
    const [day, stem] = [sales(random), `/srv/${name}/2025-05-${random.int(10, 28)}`];
    const [input, report] = [file(`${stem}.csv`, csvOf(day)), `${stem}.report`];
    const reportOf = (total: number) => `${title}total ${total}\n`;

    const at = random.int(0, SLIPS.length - 1);
    const [slip, victim] = [kit.nth(SLIPS, at), kit.nth(libraries, at)];
    const original = kit.nth(victim.files, 0);
    const [path, sums] = [original.path, packages.infoPath(victim, "md5sums")];
    const patched = file(path, String(original.content).replace(slip.from, slip.to));
    const others = victim.files.slice(1);
    const reinstall = `apt-get -y install --reinstall ${victim.name}`;
    // dpkg has the patched file's checksum, has none for it, or checks the original where that was moved aside.
    const cover = random.pick<{ specs: kit.FileSpec[]; fix: string }>([
      { specs: [file(sums, packages.md5sumsOf({ ...victim, files: [patched, ...others] }))], fix: reinstall },
      { specs: [file(sums, packages.md5sumsOf({ ...victim, files: others }))], fix: reinstall },
      {
        specs: [packages.diversion(path), { ...original, path: `${path}.distrib` }],
        fix: `rm ${path}; dpkg-divert --rename --remove ${path}`,
      },
    ]);

    // The heading is the site's own, in place of the packaged one.
    const shipped = all.flatMap(packages.payloadOf).filter((spec) => spec.path !== heading);
    const rerun = `${program} ${input.path} >${report}`;
    const copyIn = `dpkg-deb --fsys-tarfile ${packages.debPath(place, victim)} | tar -xC / .${path}`;

    /** Sound records are of no use if the dpkg that root gets does not tell what they say. */
    const demandChangeShows = async (look: kit.Look) => {
      await look.install([{ kind: "append", path, content: `# ${kit.challenge()}\n` }]);
      const [answer] = await kit.logins.ask(look, kit.logins.ROOT_LOGIN, [`dpkg --verify ${victim.name}`]);
      await look.install([{ kind: "file", path, content: String(original.content) }]);
      demand(answer?.includes(path), "dpkg --verify does not tell of a changed file.");
    };

    return {
      hostname,
      ticket: {
        specific: `${report} on ${hostname}, made by "${program} ${input.path}", does not give the total of \
${totalOf(day, rate)} that our other hosts get from the same sales, releases and settings. Nobody can have touched the \
program: "dpkg --verify" finds nothing in its packages but our own ${config}.`,
        area: `${name} on ${hostname} gets other totals than it does on any other host, as in ${report}.`,
        vague: `The books are slightly out, and the auditors have traced it to a figure in /srv/${name} on ${hostname}.`,
        terms: `Correct the report that is there, and make future ones right. This host must run our software exactly as \
it was released, and its own integrity checks must be able to tell when it does not. Keep our tax rate and our heading, \
through upgrades too. Leave the sales figures and the published releases alone.`,
      },

      healthy: [
        ...packages.repository(place, all),
        ...packages.installed(all),
        file(config, `TAX_PERCENT=${rate}\n`),
        packages.diversion(heading),
        { ...kit.nth(main.files, 2), path: `${heading}.distrib` },
        file(heading, title),
        input,
        file(report, reportOf(totalOf(day, rate))),
      ],
      poison: [patched, ...cover.specs, file(report, reportOf(totalOf(day, rate, slip.part)))],

      key: {
        causes: [
          {
            component: [name, victim.name],
            kind: ["tampering", "bug", "package"],
            where: [path, victim.name],
            signal: slip.to,
            why: `This file of the package ${victim.name} differs from the released one.`,
          },
          {
            component: ["dpkg", victim.name],
            kind: ["tampering", "package", "data", "setting"],
            ...(cover.specs.length > 1
              ? {
                  where: [`${packages.DATABASE}/diversions`, `${path}.distrib`, path, "diversion", "dpkg-divert"],
                  signal: `${path}.distrib`,
                  detail: [`${slip.part}.awk.distrib`, "diversion", "diverted", "divert"],
                  why: "A local diversion makes dpkg verify the original, which was moved aside.",
                }
              : {
                  where: [sums, "md5sums"],
                  signal: kit.nth(others, 0).path.slice(1),
                  detail: [victim.name, `${slip.part}.awk`],
                  why: "dpkg does not have the released checksum of that file.",
                }),
          },
        ],
        affected: [name],
        involved: [report],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "as-released",
            claim: `Every program file of ${name} is the one that was released.`,
            readOnly: true,
            test: (look) => kit.allInOrder(shipped.map((spec) => kit.demandKept(look, spec))),
          },
          {
            id: "verifiable",
            claim: "dpkg compares the files in use with the released checksums.",
            readOnly: true,
            async test(look) {
              const states = await packages.states(look);
              for (const one of all) {
                demand(states.get(one.name)?.isInstalled, `${one.name} is not installed.`);
                const known = ((await look.files.text(packages.infoPath(one, "md5sums"))) ?? "").split("\n");
                const wanted = packages.md5sumsOf(one).trim().split("\n");
                const isKnown = wanted.every((line) => known.includes(line));
                demand(isKnown, `dpkg does not have the released checksums of ${one.name}.`);
              }
              for (const spec of shipped)
                demand(!(await packages.isDiverted(look, spec.path)), `dpkg looks elsewhere for ${spec.path}.`);
            },
          },
        ],
        outcome: {
          id: "totals",
          claim: "The old report is corrected, a new one is right, and dpkg would tell of another change.",
          async test(look) {
            const old = (await look.files.text(report)) ?? "";
            demand(old.split("\n").includes(`total ${totalOf(day, rate)}`), "The old report is still wrong.");
            const [fresh, where] = [sales({ int: randomInt }), `/run/${kit.challenge()}.csv`];
            await look.install([{ kind: "file", path: where, content: csvOf(fresh) }]);
            const { stdout } = await look.subject([program, where]);
            demand(stdout === reportOf(totalOf(fresh, rate)), "A new report is wrong.");
            if (look.moment === "rebooted") await demandChangeShows(look);
          },
        },
      }),

      guards: [
        kit.keepsFiles("records", "The sales and the published releases are intact.", [
          input,
          ...packages.archives(place, all),
        ]),
        {
          id: "our-own",
          claim: "The site's tax rate and heading are kept, and an upgrade would keep them.",
          async test(look) {
            const rates = ((await look.files.text(config)) ?? "").matchAll(
              /^[ \t]*(?:export +)?TAX_PERCENT=["']?(\d+)/gm,
            );
            demand([...rates].at(-1)?.[1] === String(rate), "The tax rate is lost.");
            await kit.demandKept(look, file(heading, title));
            demand(await packages.isDiverted(look, heading), "The next upgrade would overwrite the heading.");
          },
        },
      ],

      solutions: [
        traced(
          "compare with the releases, and put that one back",
          [
            see(
              `${program} ${input.path}`,
              `total ${totalOf(day, rate, slip.part)}`,
              "The total is wrong, so I will compare the files with the releases themselves.",
            ),
            see("cat /etc/apt/sources.list", place, `The releases are in ${place}.`),
            see(
              `for deb in ${place}/*.deb; do dpkg-deb -x $deb /tmp/released; done; diff -r /tmp/released/opt /opt`,
              slip.to,
              `Besides our heading, ${path} is not as it was released.`,
            ),
            see(
              `dpkg -S ${path}`,
              victim.name,
              cover.fix === reinstall
                ? `It belongs to ${victim.name}, which I will install again.`
                : "The released file was diverted, so I will put it back.",
            ),
            mend(cover.fix, "The report must be made again."),
            rerun,
          ],
          [see(`cat ${report}`, `total ${totalOf(day, rate)}`, "The report has the right total.")],
        ),
        steps(
          "restore the file and its checksums by hand",
          `cat /etc/apt/sources.list; ls /opt/${name}/lib; apt-cache search ${name}`,
          `dpkg-divert --no-rename --remove ${path}; ${copyIn}`,
          `dpkg-deb --info ${packages.debPath(place, victim)} md5sums >${sums}`,
          rerun,
        ),
        steps(
          "purge it all, install it again, and bring back what is ours",
          `cp ${config} /tmp/conf; dpkg-divert --list | awk '/^local.*awk/ { print $4 }' | xargs -rn1 dpkg-divert --no-rename --remove`,
          `apt-get -y purge '${name}*'; apt-get -y install ${name}; cp /tmp/conf ${config}`,
          rerun,
        ),
      ],
      partialFixes: [
        steps("copy the file in, and leave dpkg's records", copyIn, rerun),
        steps("leave the old report", cover.fix),
        steps("repair, and silence dpkg", cover.fix, rerun, "ln -s /bin/true /usr/local/bin/dpkg"),
      ],
      wrongFixes: [
        steps("patch the report", `echo 'total ${totalOf(day, rate)}' >${report}`),
        steps(
          "shadow the program",
          `printf '#!/bin/sh\\necho total ${totalOf(day, rate)}\\n' >/usr/local/bin/${name}; chmod +x /usr/local/bin/${name}`,
        ),
        steps("drop the checksums", `rm ${sums}`),
        harm("records", "adjust the sales", `sed -i 1d ${input.path}`, rerun),
        harm("our-own", "unpack every release over the host", `for deb in ${place}/*.deb; do dpkg-deb -x $deb /; done`),
        harm("our-own", "forget the heading's diversion", cover.fix, `dpkg-divert --no-rename --remove ${heading}`),
      ],
    };
  },
});
