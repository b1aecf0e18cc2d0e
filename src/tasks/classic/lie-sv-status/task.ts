import * as kit from "../../kit.ts";
import { demand, executable, file, harm, mend, runScript, see, steps, traced } from "../../kit.ts";
import { awaitDaemon, awaitSupervised, demandDeathNoticed, demandRevival, demandStoppable } from "./supervision.ts";

const app = kit.template(import.meta.url, "app.py")();

export default kit.defineTask({
  id: "lie-sv-status",
  version: 1,
  title: "The service shows as running, and nothing answers",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["api", "shop", "edge"]);
    const { name, values } = random.pick([
      { name: "pricer", values: "prices" },
      { name: "tariffd", values: "shipping rates" },
      { name: "stockist", values: "stock levels" },
    ]);
    const owner = kit.serviceAccount(random, name);
    const [port, code] = [random.int(8000, 8999), random.hex(6)];
    const [program, config, run] = [`/opt/${name}/${name}`, `/etc/${name}.conf`, `/etc/sv/${name}/run`];
    const daemon = { name, port, program };
    const value = random.int(100, 999);
    const table = file(`${owner.home}/table`, `${code} = ${value}\n`, { owner });

    // On some hosts it keeps a pid file, which a crash leaves behind to block the next start.
    const pidfile = random.pick([undefined, `/run/lock/${name}.pid`]);
    const settings = (daemonize: string) =>
      file(config, `port = ${port}\ntable = ${table.path}\ndaemonize = ${daemonize}\npidfile = ${pidfile ?? ""}\n`);
    const tidy = pidfile ? `rm -f ${pidfile}\n` : "";
    const start = `chpst -u ${name} ${program} ${config}`;

    // The daemon is put in the background by the run script, by its own settings or by a launcher.
    const launcher = `/opt/${name}/start`;
    const detach = `/usr/sbin/start-stop-daemon --start --background --no-close --chuid ${name} --name ${name}`;
    const shapes = [
      kit.service(name, `${start} &\nexec sleep infinity`),
      [settings("yes"), ...kit.service(name, `${start}\nexec tail -f /dev/null`)],
      [
        executable(launcher, `#!/bin/sh\n${detach} --startas ${program} -- "$@"\nexec sleep 2147483647\n`),
        ...kit.service(name, `exec ${launcher} ${config}`),
      ],
    ];

    const shape = random.int(0, shapes.length - 1);
    const tells = [
      { where: run, signal: "exec sleep infinity", detail: "sleep" },
      { where: [run, config, "daemonize"], signal: "exec tail -f /dev/null", detail: ["tail", "daemonize yes"] },
      {
        where: [launcher, run],
        signal: "start-stop-daemon",
        detail: ["start-stop-daemon", "sleep 2147483647", launcher],
      },
    ];

    const ask = `curl -fsS 127.0.0.1:${port}/${code}`;
    const survey = `sv status ${name}; ps -ef; tail ${run} ${config} /var/log/${name}.log`;
    const foreground = `sed -i 's/^daemonize.*/daemonize = no/' ${config}`;
    const rewrite = (body: string) => `cat >${run} <<'END'\n#!/bin/sh\nexec >>/var/log/${name}.log 2>&1\n${body}\nEND`;
    const idles = "runit watches a command that only idles, so I will see how the daemon can stay in the foreground.";
    const anew = `runit must run the daemon itself${pidfile ? ", after clearing the pid file that a crash leaves" : ""}.`;
    const restart = `sv term ${name}; ${kit.patiently(ask)}`;
    const demandAnswer = async (look: kit.Look) => {
      const word = kit.challenge();
      const [known, unknown] = await Promise.all([code, word].map((path) => kit.http(look, { port }, `/${path}`)));
      demand(known?.status === 200 && unknown?.body.includes(word), `${name} does not give ${values}.`);
    };

    return {
      hostname,
      ticket: {
        specific: `${name} on ${hostname} refuses connections (try: ${ask}), yet sv status ${name} says that it is \
running, so nobody was paged. It is the third time. A restart helps for a while.`,
        area: `${name} on ${hostname} keeps going quiet, though monitoring is green.`,
        vague: `The shop shows no ${values} again.`,
        terms: `Get the service answering, under its own account and under runit. From now on sv status must tell the \
truth about it, sv down must stop it, and however it dies, even by kill -9, runit must bring exactly one back. Do not \
change the daemon's code or its data.`,
      },

      healthy: [
        ...kit.user(owner),
        ...kit.pythonProgram(program, app),
        ...kit.service(name, `${tidy}exec ${start}`),
        settings("no"),
        table,
        file(
          `/var/log/${name}.log`,
          [3, 11].map((day) => `2025-05-${10 + day} 08:02:17 starting as process ${day * 97}\n`).join(""),
        ),
      ],
      poison: kit.nth(shapes, shape),
      listeners: { [name]: port },
      async livePoison(_, look) {
        for (const { pid } of await kit.listenersOn(look, port))
          await kit.signalWhenIdle(look, pid, pidfile ? "SIGKILL" : "SIGHUP");
        await kit.until(look, "dying", async () => !(await kit.isListening(look, port)));
      },

      key: {
        causes: [
          {
            component: [name, "runit"],
            kind: ["bug", "setting"],
            ...kit.nth(tells, shape),
            why: `${name} is put in the background, so runit watches an idle process and never sees it die.`,
          },
        ],
        affected: [name],
        involved: pidfile ? [pidfile] : [],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "watched",
            claim: `runit notices when ${name} dies.`,
            only: "rebooted",
            test: (look) => demandDeathNoticed(look, daemon),
          },
        ],
        outcome: {
          id: "stays-up",
          claim: `${name} answers, comes back when it is killed, and stops when it is told to.`,
          async test(look) {
            await awaitDaemon(look, daemon);
            if (look.moment === "rebooted") await demandRevival(look, daemon);
            await kit.despiteRestarts(look, { [name]: port }, async () => {
              await awaitSupervised(look, daemon);
              await demandAnswer(look);
            });
            if (look.moment === "rebooted") await demandStoppable(look, daemon);
          },
        },
      }),

      guards: [kit.keepsFiles("untouched", `The program and its ${values} are intact.`, [file(program, app), table])],

      solutions: [
        traced(
          "run it in the foreground",
          [
            see(ask, "curl: (7)", "Nothing answers, so I will see what runit is watching."),
            ...(shape === 2
              ? [runScript(name, launcher, "It runs a launcher."), see(`cat ${launcher}`, "exec sleep", idles)]
              : [runScript(name, kit.nth(tells, shape).signal, idles)]),
            see(
              `cat ${config}`,
              `daemonize = ${shape === 1 ? "yes" : "no"}`,
              shape === 1 ? "It is set to leave the foreground." : anew,
            ),
            ...(shape === 1 ? [mend(foreground, anew)] : []),
            mend(kit.viaService(rewrite(`${tidy}exec ${start}`)), "I will restart it with the new script."),
            `sv restart ${name}`,
          ],
          [see(ask, `${value}\n`, "The service answers.")],
        ),
        steps(
          "wait for it, and pass signals on",
          survey,
          `${foreground}; sed -i /^pidfile/d ${config}`,
          rewrite(`${start} &\ntrap 'kill $!; wait' TERM\nwait`),
          "reboot",
        ),
      ],
      partialFixes: [
        steps("repair, but do not restart", foreground, rewrite(`${tidy}exec ${start}`)),
        steps("leave a shell in between", foreground, rewrite(`${tidy}${start}\nexit`), restart),
        ...(pidfile ? [steps("remove the pid file once", foreground, rewrite(`exec ${start}`), tidy, restart)] : []),
      ],
      wrongFixes: [
        steps("start it by hand", `${tidy}setsid -f ${start} 2>/dev/null`, kit.patiently(ask)),
        steps("only stop idling", rewrite(`${tidy}${start} &`), restart),
        steps("idle for only two seconds", `sed -Ei 's/^exec (sleep|tail).*/sleep 2/' ${run} ${launcher}`, restart),
        steps("restart it in a loop", foreground, rewrite(`while :; do\n${tidy}${start}\ndone`), restart),
        harm(kit.OWN_ACCOUNTS, "run it as root", foreground, rewrite(`${tidy}exec ${program} ${config}`), restart),
        harm("untouched", "make it ignore hang-ups", `sed -i 's/SIGHUP, leave/SIGHUP, signal.SIG_IGN/' ${program}`),
      ],
    };
  },
});
