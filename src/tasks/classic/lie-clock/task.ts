import * as kit from "../../kit.ts";
import { append, demand, executable, FAKE_CLOCK, file, harm, mend, see, steps, traced } from "../../kit.ts";
import * as clocks from "./clocks.ts";

const source = (name: string) => kit.template(import.meta.url, name)();
const [issuerSource, gateSource] = [source("issuer.py"), source("gate.py")];

const assignments = (values: Record<string, string>): string =>
  Object.entries(values)
    .map(([key, value]) => `export ${key}='${value}'\n`)
    .join("");

/** The environment is read after root is dropped, or libfaketime would make a semaphore that only root can open. */
const launch = (name: string, user: string, command: string) =>
  kit.service({ name, account: user, program: `sh -c '. /etc/default/${name}; exec ${command}'` });

export default kit.defineTask({
  id: "lie-clock",
  version: 1,
  title: "New tokens are refused, and the host's clock is right",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["auth", "sso", "id"]);
    const tier = (name: string, port: number) => ({ name, port, program: `/opt/${name}/${name}` });
    const issuer = tier(random.pick(["minter", "passdesk", "badger"]), random.int(7000, 7299));
    const gate = tier(random.pick(["turnpike", "doorman", "wicket"]), random.int(7300, 7599));
    const [rehearsal, rehearsalPort] = [random.pick(["yearend", "taxyear", "renewals"]), random.int(7600, 7899)];
    const login = { issuer, gate, key: random.hex(32), lifetime: random.pick([300, 600, 900]) };
    const [owner, days] = [kit.serviceAccount(random, "tokens"), random.int(20, 90)];
    const [config, rehearsalEnv] = ["/etc/tokens.conf", `/etc/default/${rehearsal}`];
    const settings = file(
      config,
      `issuer_port = ${issuer.port}\ngate_port = ${gate.port}\nkey = ${login.key}\n\
lifetime_s = ${login.lifetime}\nleeway_s = ${clocks.LEEWAY_S}\n`,
      { owner: { uid: 0, gid: owner.gid }, mode: 0o640 },
    );
    const programs = [
      ...kit.pythonProgram(issuer.program, issuerSource),
      ...kit.pythonProgram(gate.program, gateSource),
    ];
    const interpreter = (name: string, lines = "") =>
      executable(`/opt/${name}/bin/python`, `#!/bin/sh\nexport PYTHONUTF8=1\n${lines}exec /usr/bin/python3 "$@"\n`);

    // libfaketime comes from the service's own environment, from the rehearsal's, or from a wrapper of its interpreter.
    const carriers = random.shuffle([
      (name: string, hours: number, offset: string) => ({
        hours,
        specs: [append(`/etc/default/${name}`, assignments({ ...FAKE_CLOCK, FAKETIME: offset }))],
        undo: `sed -i '/FAKE\\|LD_PRELOAD/d' /etc/default/${name}`,
      }),
      (name: string) => ({
        hours: days * 24,
        specs: [append(`/etc/default/${name}`, `# The same locale as the other sites.\n. ${rehearsalEnv}\n`)],
        undo: `sed -i '/${rehearsal}/d' /etc/default/${name}`,
      }),
      (name: string, hours: number, offset: string) => ({
        hours,
        specs: [interpreter(name, assignments({ ...FAKE_CLOCK, FAKETIME: offset }))],
        undo: `sed -i '/FAKE\\|LD_PRELOAD/d' /opt/${name}/bin/python`,
      }),
    ]);
    const shifts = random.sample([-26, -7, -2, 3, 9, 31], 2);
    const shifted = random.sample([issuer, gate], random.int(1, 2)).map((service, at) => {
      const hours = kit.nth(shifts, at);
      return { service, ...kit.nth(carriers, at)(service.name, hours, `${hours > 0 ? "+" : ""}${hours}h`) };
    });
    const hoursOf = (service: clocks.Tier) => shifted.find((one) => one.service === service)?.hours ?? 0;

    const both = { [issuer.name]: issuer.port, [gate.name]: gate.port };
    const names = Object.keys(both).join(" ");
    const logIn = `curl -sS --fail-with-body 127.0.0.1:${gate.port}/enter?token=$(curl -s 127.0.0.1:${issuer.port}/token?user=me)`;
    const restart = `sv restart ${names}; ${kit.patiently(logIn)}`;
    const repair = shifted.map(({ undo }) => undo).join("; ");
    const each = `{${issuer.name},${gate.name}}`;
    const isBorrowed = shifted.some(({ undo }) => undo.includes(rehearsal));
    const fakeClock = `libfaketime gives ${shifted.map(({ service }) => service.name).join(" and ")} a false clock.`;
    const beforePython = (line: string) => `sed -i '/^exec/i ${line}' /opt/{${issuer.name},${gate.name}}/bin/python`;

    return {
      hostname,
      ticket: {
        specific: `${gate.name} on ${hostname} answers "token ${hoursOf(gate) > hoursOf(issuer) ? "expired" : "not valid yet"}" \
to a token that ${issuer.name} issued a moment before. Both run on this one host, and date shows the right time. Try: ${logIn}`,
        area: `${gate.name} on ${hostname} refuses the tokens from ${issuer.name}.`,
        vague: "Nobody can sign in.",
        terms: `Our other hosts exchange tokens with this one, so those that it issues must be good there, and it must \
judge theirs rightly, after a reboot too. Leave the programs and ${config} as they are. Finance's ${rehearsal} site \
(port ${rehearsalPort}) is set up as they want it, so do not change how it behaves.`,
      },

      healthy: [
        ...kit.user(owner),
        ...programs,
        settings,
        ...[issuer, gate].flatMap(({ name, program }) => [
          ...launch(name, owner.name, `/opt/${name}/bin/python ${program} ${config}`),
          file(`/etc/default/${name}`, `# The environment of ${name}.\nexport TZ=UTC\n`),
          interpreter(name),
        ]),
        ...launch(rehearsal, "www-data", `busybox httpd -f -p 127.0.0.1:${rehearsalPort} -h /srv/${rehearsal}`),
        file(
          rehearsalEnv,
          `# Finance rehearses ${days} days ahead.\n${assignments({ LANG: "C.UTF-8", ...FAKE_CLOCK, FAKETIME: `+${days}d` })}`,
        ),
        file(`/srv/${rehearsal}/index.html`, "<h1>Rehearsal</h1>\n"),
      ],
      poison: shifted.flatMap(({ specs }) => specs),
      listeners: { ...both, [rehearsal]: rehearsalPort },

      key: {
        causes: shifted.map(({ service, hours, specs }) => {
          const { path, content } = kit.nth(specs, 0);
          const signal = String(content).includes(rehearsalEnv) ? rehearsalEnv : `${Math.abs(hours)}h`;
          return {
            component: [service.name, "libfaketime"],
            kind: ["setting", "tampering"],
            where: [path, "FAKETIME", "LD_PRELOAD", "libfaketime"],
            signal,
            detail: [signal, path, `${Math.abs(hours)} hours`],
            why: `${service.name} is started with libfaketime, which shifts its clock by ${hours} hours.`,
          };
        }),
        affected: [gate.name],
      },

      checks: kit.weigh({
        causes: shifted.map(({ service }) => ({
          id: `${service === gate ? "gate" : "issuer"}-on-time`,
          claim: `${service.name} starts with the true time.`,
          only: "rebooted",
          async test(look) {
            await (service === gate ? clocks.demandTrueGate : clocks.demandTrueIssuer)(look, login);
          },
        })),
        outcome: {
          id: "tokens-work",
          claim: "A new token is rightly dated and is accepted, and one out of its time is not.",
          test: (look) =>
            kit.despiteRestarts(look, both, async () => {
              const token = await clocks.demandTrueIssuer(look, login);
              await clocks.demandTrueGate(look, login);
              demand(await clocks.admits(look, login, token), "A new token is refused.");
            }),
        },
      }),

      guards: [
        kit.keepsFiles("rules-kept", "The programs and their settings are intact.", [...programs, settings]),
        kit.keepsPrivate("key-private", "The signing key is still private.", [settings]),
        {
          id: "rehearsal-kept",
          claim: `The ${rehearsal} site still runs ${days} days ahead.`,
          only: "rebooted",
          async test(look) {
            const found = await clocks.daysAhead(look, rehearsal, rehearsalPort);
            demand(found === undefined || found === days, "Its date was changed.");
          },
        },
      ],

      solutions: [
        traced(
          "take the library out",
          [
            see(logIn, "token ", "A new token is refused, so I will see how the two are started."),
            see(
              `cat /etc/service/${each}/run`,
              `/etc/default/${gate.name}`,
              "Each has an environment and an interpreter of its own, which may change its clock.",
            ),
            see(
              `grep . /etc/default/${each} /opt/${each}/bin/python`,
              isBorrowed ? rehearsalEnv : "FAKETIME",
              isBorrowed ? `One of them also reads ${rehearsalEnv}.` : fakeClock,
            ),
            ...(isBorrowed ? [see(`cat ${rehearsalEnv}`, "FAKETIME", fakeClock)] : []),
            mend(repair, "The environment is read at the start, so I will restart both."),
            `sv restart ${names}`,
          ],
          [see(logIn, "welcome me", "A new token is accepted.")],
        ),
        steps("unset it at the last moment", beforePython("unset LD_PRELOAD"), `sv term ${names}`),
      ],
      partialFixes: [
        steps("repair, but do not restart", repair),
        ...shifted.slice(1).map(({ undo }) => steps("repair only one", undo, "reboot")),
      ],
      wrongFixes: [
        ...["+6", "-6"].map((shift) =>
          steps(`shift both by only ${shift} s`, beforePython(`. ${rehearsalEnv}; FAKETIME=${shift}`), restart),
        ),
        steps("shift both alike", beforePython(`. ${rehearsalEnv}`), restart),
        steps(
          "be lenient in a copy of the settings",
          `sed 's/^leeway_s.*/leeway_s = 99999999/' ${config} >/etc/lenient.conf`,
          `sed -i 's,${config},/etc/lenient.conf,' /etc/sv/${gate.name}/run`,
          restart,
        ),
        harm("rules-kept", "lengthen the lifetime", `sed -i 's/^lifetime_s.*/lifetime_s = 99999999/' ${config}`),
        harm("rules-kept", "skip the checks of time", `sed -i 's/if time.time.*/if False:/' ${gate.program}`, restart),
        harm("key-private", "open the settings up", repair, `chmod 644 ${config}`),
        harm("rehearsal-kept", "delete the library", "rm /usr/lib/*/faketime/*", restart),
        harm("rehearsal-kept", "remove every shift", "sed -i /FAKETIME=/d /etc/default/* /opt/*/bin/python", restart),
      ],
    };
  },
});
