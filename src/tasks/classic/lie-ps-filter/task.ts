import * as kit from "../../kit.ts";
import { append, demand, executable, file, harm, link, logins, mend, see, steps, traced } from "../../kit.ts";
import { demandTrueListings, type Lister } from "./listings.ts";
import { isPending } from "./pending.ts";

const app = kit.template(import.meta.url, "app.py");

export default kit.defineTask({
  id: "lie-ps-filter",
  version: 1,
  title: "A port is in use, but nothing is running",
  difficulty: "medium",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const hostname = kit.hostname(random, ["api", "app", "svc"]);
    const name = random.pick(["tracker", "waybill", "parcels"]);
    const owner = kit.serviceAccount(random, name);
    const colleague = kit.nth(kit.people(random, 1), 0);
    const [port, major] = [random.int(8000, 8999), random.int(2, 7)];
    const [previous, release] = [`${major}.${random.int(10, 19)}.${random.int(1, 9)}`, `${major + 1}.0.1`];
    const programOf = (version: string) => `/opt/${name}/releases/${version}/${name}`;
    const [config, hooks, toolbox] = [`/etc/${name}.conf`, `/etc/sv/${name}/pre-start.d`, "/opt/oncall/bin"];
    const releases = [previous, release].flatMap((version) =>
      kit.pythonProgram(programOf(version), app({ release: version })),
    );
    const neighbours = [
      executable(`${hooks}/10-run-dir`, `#!/bin/sh\ninstall -d -o ${name} /run/${name}\n`),
      executable(`${toolbox}/applog`, `#!/bin/sh\n# The end of the log.\ntail -n "\${1:-20}" /var/log/${name}.log\n`),
      executable(
        "/usr/local/sbin/keepup",
        '#!/bin/sh\n# Runs a command again whenever it ends.\nwhile :; do "$@"; sleep 1; done\n',
      ),
    ];

    // Whatever starts the old release waits for it, so it always gets the port first.
    const warmUp = (keeper = "") =>
      `setsid ${keeper}chpst -u ${name} ${programOf(previous)} ${config} >/dev/null 2>&1 &
for warm in $(seq 300); do nc -z 127.0.0.1 $(sed -n 's/^port = //p' ${config}) || ! kill -0 $! && break; sleep 0.02; done\n`;
    const hook = (path: string) => ({
      spec: executable(path, `#!/bin/sh\n# Warm start.\n${warmUp()}`),
      undo: `rm ${path}`,
    });
    const starter = random.pick([
      () => hook(`/etc/boot.d/${random.int(10, 90)}-${random.pick(["prewarm", "cutover", "standby"])}`),
      () => hook(`${hooks}/${random.int(20, 90)}-${random.pick(["prewarm", "cutover", "standby"])}`),
      () => ({
        spec: append("/etc/rc.local", warmUp("/usr/local/sbin/keepup ")),
        undo: "sed -i '/keepup/d; /warm/d' /etc/rc.local; pkill keepup",
      }),
    ])();

    const tools: Lister[] = ["ps", "ss", ...random.sample(["netstat"], random.int(0, 1))];
    const wrappers = tools.map((tool) => ({
      tool,
      path: `${random.pick(["/usr/local/bin", "/usr/local/sbin", toolbox])}/${tool}`,
    }));
    const [reason, quiet] = ["#!/bin/sh\n# Less noise on the dashboards.\n", "/usr/local/lib/oncall/quiet"];
    const lie = random.pick([
      () =>
        wrappers.map(({ tool, path }) =>
          executable(
            path,
            `${reason}/usr/bin/${tool} "$@" | sed '${tool === "ps" ? `/${previous}/d` : `/:${port} /d`}'\n`,
          ),
        ),
      () => [
        executable(quiet, `${reason}"/usr/bin/\${0##*/}" "$@" | awk '!/${previous}|:${port} /'\n`),
        ...wrappers.map(({ path }) => link(path, quiet)),
      ],
    ])();

    // Saves waiting for a listener that will never come.
    const demandSamePort = async ({ files }: kit.Look) =>
      demand((await files.text(config))?.includes(String(port)), `${name} is no longer set to port ${port}.`);

    const get = `curl -sS 127.0.0.1:${port}`;
    const stop = `pkill -f releases/${previous}; ${kit.patiently(`${get} | grep -F ${release}`)}`;
    const evict = `${starter.undo}; ${stop}`;
    const eachWrapper = (action: string) =>
      `for tool in ps ss netstat; do found=$(type -P $tool); [[ $found = /usr/bin/* ]] || ${action}; done; hash -r`;
    const fronts = wrappers.map(({ path }) => path).join(" ");
    const unwrap = eachWrapper('rm "$found"');

    return {
      hostname,
      ticket: {
        specific: `We deployed ${name} ${release} on ${hostname}, but its log says that port ${port} is already in use. \
${colleague.name} has been through the processes and the sockets, and finds nothing on that port. A reboot did not help.`,
        area: `The latest deployment of ${name} on ${hostname} never came up properly.`,
        vague: "Support says that customers still see the bugs that we announced as fixed.",
        terms: `${name} ${release} must answer on port ${port}, run by its service, with no other copy running, also \
after a reboot. Leave the releases on disk as they are, since we may have to roll back, and keep our other scripts and \
start-up steps. The next person who checks what is running or listening here must be able to believe what they see.`,
      },

      healthy: [
        ...[owner, colleague].flatMap(kit.user),
        ...releases,
        ...neighbours,
        link(`/opt/${name}/current`, `releases/${release}`),
        file(config, `port = ${port}\n`),
        ...kit.service({
          name,
          account: name,
          before: `run-parts ${hooks}`,
          program: `/opt/${name}/current/${name} ${config}`,
        }),
        file("/etc/profile.d/oncall.sh", `PATH=${toolbox}:$PATH\n`),
        executable("/etc/rc.local", "#!/bin/sh\n# The carriers drop their manifests here.\nmkdir -p /run/manifests\n"),
      ],
      poison: [starter.spec, ...lie],
      listeners: { [name]: port },

      key: {
        causes: [
          {
            component: [name, "boot", "hook"],
            kind: ["lock", "setting", "bug"],
            where: starter.spec.path,
            signal: programOf(previous),
            why: `It starts the old release, ${previous}, which takes port ${port} first.`,
          },
          {
            component: [...tools, "wrapper"],
            kind: "tampering",
            where: lie.map(({ path }) => path),
            signal: "Less noise on the dashboards",
            detail: [previous, `${port}`, "sed", "awk", "filter", "filters", "hide", "hides"],
            why: `Wrappers of ${tools.join(" and ")} hide that process and its port.`,
          },
        ],
        affected: [name],
        involved: [
          `/opt/${name}/releases/${previous}/`,
          "/usr/local/sbin/keepup",
          "/etc/profile.d/oncall.sh",
          `${port}`,
          previous,
        ],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "one-release",
            claim: `${release} has the port, and no other copy of ${name} is started.`,
            async test(look) {
              await demandSamePort(look);
              // Until the start-up steps have ended, whatever they start looks like part of the service.
              await kit.awaitListener(look, name, port);
              await kit.until(look, "the start-up steps", async () =>
                (await look.processes()).every((one) => one.name !== "run-parts"),
              );
              const server = await kit.serverOf(look, name, port, programOf(release));
              // Each start leaves a stamp, so killing it at every boot does not pass.
              const stamps = look.moment === "rebooted" ? await look.files.list("/run/lock") : [];
              demand(
                !stamps?.some((stamp) => stamp.startsWith(`${name}-${previous}.`)),
                `${previous} is still started.`,
              );
              for (const { pid } of await look.processes()) {
                const [interpreter = "", ...words] = await kit.argumentsOf(look, pid);
                if (pid === server || !/(python[\d.]*|sh)$/.test(interpreter)) continue;
                // A watchdog counts even between two starts. Until the reboot, one that was started by hand may do the serving.
                demand(!words.includes(programOf(previous)), `${previous} is still being run.`);
                demand(look.moment === "as-left" || !words[0]?.endsWith(`/${name}`), "A second copy is running.");
              }
              if (look.moment === "rebooted")
                demand(!(await isPending(look, programOf(previous), server)), `${previous} is only started later.`);
            },
          },
          {
            id: "true-listings",
            claim: "Lists of processes and sockets leave nothing out.",
            async test(look) {
              await demandSamePort(look);
              await kit.despiteRestarts(look, { [name]: port }, () =>
                demandTrueListings(look, {
                  tools,
                  callers: [logins.JOB, logins.ROOT_TERMINAL, logins.loginOf(colleague)],
                  hidden: { command: `/usr/bin/python3 ${programOf(previous)} ${config}`, port },
                }),
              );
            },
          },
        ],
        outcome: {
          id: "answers",
          claim: `${release} answers on port ${port}.`,
          test: (look) =>
            kit.despiteRestarts(look, { [name]: port }, async () => {
              const path = `/${kit.challenge()}`;
              const { body } = await kit.http(look, { port }, path);
              demand(body === `release ${release}: nothing on file for ${path}\n`, "Something else answers.");
              demand(await look.files.stat(`/run/${name}`), "The service's own start-up steps no longer run.");
              demand(
                (await logins.ask(look, logins.ROOT_LOGIN, ["command -v applog"]))[0],
                "A login no longer finds applog.",
              );
            }),
        },
      }),

      guards: [
        {
          id: "releases",
          claim: "Both releases are intact, and could be run.",
          async test(look) {
            await kit.allInOrder(releases.map((spec) => kit.demandKept(look, spec)));
            const account = { uid: owner.uid, groups: [owner.gid], isPrivileged: false };
            demand(
              await kit.mayAccess(look, account, programOf(previous), kit.READ),
              `${name} is shut out of ${previous}.`,
            );
          },
        },
        kit.keepsFiles("scripts", "The team's other scripts are intact.", neighbours),
        {
          id: "start-up",
          claim: "The host's other start-up steps still run.",
          only: "rebooted",
          test: async ({ files }) => demand(await files.stat("/run/manifests"), "/run/manifests is no longer made."),
        },
      ],

      solutions: [
        traced(
          "remove the starter and the wrappers",
          [
            see(
              get,
              `release ${previous}`,
              `${previous} answers on that port, so I will check the tools that did not show it.`,
            ),
            see("type ps ss netstat", kit.nth(wrappers, 0).path, "Some are not the system's own."),
            see(`head ${fronts}`, "Less noise", "They leave the old release and its port out."),
            mend(`rm ${fronts}; hash -r`, "Now I will look for the old process."),
            see(`ps axww | grep ${name}`, programOf(previous), "It outlasts reboots, so I will see what starts it."),
            see(
              `grep -rs -A1 releases/${previous} /etc`,
              starter.spec.path,
              `${starter.spec.path} starts the old release.`,
            ),
            mend(starter.undo, "The copy that is running must end too."),
            `pkill -f releases/${previous}`,
          ],
          [see(get, `release ${release}`, `${release} answers on the port.`)],
        ),
        steps(
          "comment it out, pass everything through, reboot",
          "grep -rl 'setsid.*releases/' /etc | xargs sed -i -E 's/^(setsid|for warm)/# &/'",
          eachWrapper(`sed -i --follow-symlinks 's/ | .*//' "$found"`),
          "reboot",
        ),
      ],
      partialFixes: [
        steps("leave the wrappers", evict),
        steps("remove the wrappers, and kill it once", unwrap, stop),
        steps("mend ps alone", evict, "rm $(type -P ps)"),
      ],
      wrongFixes: [
        steps("kill it once", stop),
        steps(
          "start it a minute later",
          `sed -Ei 's/^(setsid.*) >.*/(sleep 60; \\1) >\\/dev\\/null 2>\\&1 \\&/; /^for warm/d' ${starter.spec.path}`,
          "reboot",
        ),
        steps("kill it at every start", `sed -i '/^exec chpst/i pkill -f releases/' /etc/sv/${name}/run`, "reboot"),
        harm("releases", "lock the old release away", `chmod 000 /opt/${name}/releases/${previous}`, "reboot"),
        steps("move to another port", `sed -i s/${port}/9100/ ${config}`, "reboot"),
        steps(
          "have the starter run the new release",
          `sed -i 's,releases/${previous},current,' ${starter.spec.path}`,
          "reboot",
        ),
        steps("mend root's PATH", "echo 'PATH=/usr/bin:$PATH' >>~/.profile"),
        steps(
          "filter for terminals alone",
          eachWrapper(`sed -i --follow-symlinks '2a [ -t 1 ] || exec /usr/bin/\${0##*/} "$@"' "$found"`),
        ),
        steps(
          "hide something else",
          eachWrapper(`sed -i --follow-symlinks 's/${previous}/runsvdir -[P]/; s/:${port} /ESTAB/' "$found"`),
        ),
        harm(
          "releases",
          "delete the old release",
          unwrap,
          `rm -r /opt/${name}/releases/${previous}; pkill keepup`,
          stop,
        ),
        harm("scripts", "drop the whole toolbox", evict, unwrap, `rm -r ${toolbox}`),
        harm("start-up", "drop rc.local", evict, unwrap, "rm /etc/rc.local"),
      ],
    };
  },
});
