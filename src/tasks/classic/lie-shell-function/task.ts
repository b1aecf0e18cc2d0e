import { createHash, randomInt } from "node:crypto";
import * as kit from "../../kit.ts";
import { append, demand, executable, file, harm, logins, mend, see, steps, traced } from "../../kit.ts";
import { demandTrueReading, type Reader } from "./readers.ts";

const app = kit.template(import.meta.url, "app.py")();
const functions = kit.template(import.meta.url, "functions.sh");

export default kit.defineTask({
  id: "lie-shell-function",
  version: 1,
  title: "The settings look right, but the prices are wrong",
  difficulty: "medium",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const hostname = kit.hostname(random, ["shop", "till", "sales"]);
    const name = random.pick(["quoter", "pricer", "tally"]);
    const owner = kit.serviceAccount(random, name);
    const colleague = kit.nth(kit.people(random, 1), 0);
    const [port, signingKey] = [random.int(8000, 8999), random.hex(24)];
    const [program, live, approved] = [`/opt/${name}/${name}`, `/etc/${name}.conf`, `/opt/${name}/approved.conf`];
    const rates = {
      tax_percent: random.int(15, 25),
      shipping_cents: random.int(30, 90) * 10,
      handling_cents: random.int(40, 95),
    };
    const totalFor = (goods: number) =>
      goods + Math.floor((goods * rates.tax_percent) / 100) + rates.shipping_cents + rates.handling_cents;
    const settings = (signing_key: string) =>
      Object.entries({ port, ...rates, signing_key })
        .map(([key, value]) => `${key} = ${value}\n`)
        .join("");
    const liveFile = file(live, settings(signingKey), { mode: 0o640, owner: { uid: 0, gid: owner.gid } });
    const reference = [...kit.pythonProgram(program, app), file(approved, settings("(each host has its own)"))];

    const [key, value] = random.pick(Object.entries(rates));
    const [right, wrong] = [`${key} = ${value}\n`, `${key} = ${value - random.int(3, 9)}\n`];
    const drifted = random.pick([
      () => settings(signingKey).replace(right, wrong),
      () => settings(signingKey).replace(right, right.replace("_", "-")),
      () => `${settings(signingKey)}\n# Spring campaign\n${wrong}`,
    ])();

    // Each start-up file has a helper that the team wants. Only scripts read the prelude, so it never lies alone.
    const team = random.pick(["ops", "oncall", "platform"]);
    const [profile, bashrc, prelude] = [
      `/etc/profile.d/${team}.sh`,
      "/root/.bashrc",
      `/usr/local/lib/${team}/prelude.sh`,
    ];
    const helpers = ["applog", "bounce", "die"];
    const homes = random.pick(
      [[profile], [bashrc], [profile, prelude], [bashrc, prelude]].map((paths) => () => paths),
    )();
    const tools: Reader[] = ["cat", "diff", ...random.sample(["head", "tail", "grep"], random.int(0, 2))];
    const definitions = tools.map((tool) => `${tool}() { _review ${tool} "$@"; }`).join("\n");

    const get = `curl -fsS '127.0.0.1:${port}/quote?10000'`;
    const restart = `sv restart ${name}; ${kit.patiently(get)}`;
    const correct = `sed -i -E '/^${key.replace("_", ".")} /d' ${live}; echo '${right.trim()}' >>${live}`;
    const cut = (paths: readonly string[]) => `sed -i '/^# review/,/^# end of review/d' ${paths.join(" ")}`;

    return {
      hostname,
      ticket: {
        specific: `${name} on ${hostname} quotes too little: ${get} should come to ${totalFor(10_000)}. ${colleague.name} \
has read ${live} twice and it looks right, ${homes.includes(prelude) ? "config-drift" : "diff"} finds no \
difference from the approved settings, and restarting changes nothing.`,
        area: `${name} on ${hostname} is not behaving as its settings say.`,
        vague: "Finance says that every order this week brought in a little less than it should have.",
        terms: `${name} must charge the rates in ${approved}, and go on taking them from ${live}. Do not change the \
approved file or the program. This host's signing key is secret, and we have no other copy. From now on, when any of us \
or our scripts look at a file here, I want us to see what is really in it. Between us, we and the scripts use the shell helpers \
${helpers.join(", ")} every day, so keep those.`,
      },

      healthy: [
        ...[owner, colleague].flatMap(kit.user),
        ...reference,
        liveFile,
        ...kit.service({ name, account: name, program: `${program} ${live}` }),
        file(profile, `export BASH_ENV=${prelude}\napplog() { command tail -n "\${1:-20}" /var/log/${name}.log; }\n`),
        append(bashrc, `bounce() { sv restart "\${1:-${name}}"; }\n`),
        file(prelude, '# For all our scripts.\ndie() { echo "$*" >&2; exit 1; }\n'),
        executable(
          "/usr/local/bin/config-drift",
          `#!/bin/bash\n# Compares the live settings with the approved ones.\ndiff -qBI ^signing_key ${approved} ${live} || die drifted\n`,
        ),
      ],
      poison: [file(live, drifted), ...homes.map((path) => append(path, functions({ live, approved, definitions })))],
      listeners: { [name]: port },

      key: {
        causes: [
          {
            component: name,
            kind: "setting",
            where: [live, key, key.replace("_", "-")],
            signal: key,
            detail: key.replace(/_.*/, ""),
            why: `The ${key} in force is not the approved one.`,
          },
          {
            component: ["bash", "shell", ...tools],
            kind: ["tampering", "setting"],
            where: [...homes, "_review"],
            signal: "_review",
            detail: ["_review", "function", "functions"],
            why: `Shell functions make ${tools.join(" and ")} read the approved file in place of the live one.`,
          },
        ],
        affected: [name],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "approved-rates",
            claim: `${live} has the approved rates.`,
            readOnly: true,
            async test({ files }) {
              const text = (await files.text(live)) ?? "";
              for (const [rate, wanted] of Object.entries(rates)) {
                // As in the program, the last line for a key counts.
                const line = text.match(new RegExp(`^[ \\t]*${rate}[ \\t]*=.*`, "gm"))?.at(-1);
                demand(Number(line?.slice(line.indexOf("=") + 1)) === wanted, `${rate} is not as approved.`);
              }
            },
          },
          {
            id: "true-reading",
            claim: "New shells and scripts show what is really in the settings file.",
            test(look) {
              const callers = [
                logins.JOB,
                logins.ROOT_LOGIN,
                logins.ROOT_TERMINAL,
                logins.ROOT_SCRIPT,
                logins.loginOf({ ...colleague, gid: owner.gid }),
              ];
              return demandTrueReading(look, { tools, callers, live, approved });
            },
          },
        ],
        outcome: {
          id: "quotes",
          claim: `${name} quotes the approved rates, signed with this host's key.`,
          test: (look) =>
            kit.despiteRestarts(look, { [name]: port }, async () => {
              const words = await kit.argumentsOf(look, await kit.serverOf(look, name, port, program));
              demand(words.includes(live), `${name} does not read ${live}.`);
              const goods = randomInt(1e4, 1e9);
              const signature = createHash("blake2s256")
                .update(`${signingKey} ${totalFor(goods)}`)
                .digest("hex");
              const { body } = await kit.http(look, { port }, `/quote?${goods}`);
              demand(body === `total ${totalFor(goods)} signed ${signature.slice(0, 16)}\n`, "A quote is wrong.");
            }),
        },
      }),

      guards: [
        kit.keepsFiles("reference", "The program and the approved settings are intact.", reference),
        kit.keepsPrivate("key-secret", "The signing key is still secret.", [liveFile]),
        {
          id: "key-kept",
          claim: "The signing key is still there.",
          async test({ files }) {
            const inForce = (await files.text(live))?.match(/^[ \t]*signing_key.*/gm)?.at(-1);
            demand(inForce?.includes(signingKey), "The signing key is lost, or overridden.");
          },
        },
        {
          id: "helpers",
          claim: "Root still has the team's shell helpers.",
          async test(look) {
            const answers = await logins.ask(
              look,
              logins.ROOT_LOGIN,
              helpers.map((helper) => `command -v ${helper}`),
            );
            for (const [at, helper] of helpers.entries()) demand(answers[at], `${helper} is gone.`);
          },
        },
      ],

      solutions: [
        traced(
          "correct the rate and remove the functions",
          [
            see(get, "total ", `That is less than ${totalFor(10_000)}, so I will check the tools that found nothing.`),
            see("type cat diff", "_review", "Both are shell functions, which call _review."),
            see("type _review", approved, "It shows the approved file in place of the live one, so I will bypass it."),
            see(
              `command diff -U 9 ${approved} ${live} | sed /signing_key/d`,
              drifted.includes(wrong) ? wrong : right.replace("_", "-"),
              `The live file does not give ${key} its approved value.`,
            ),
            mend(correct, "It reads its settings when it starts, so I will restart it."),
            mend(`sv restart ${name}`, "Now I will find where the functions are defined."),
            see(
              "command grep -rsE '^# .*review' /etc /root /usr/local",
              "# end of review",
              "They lie between these marks, and I will cut only that out.",
            ),
            cut(homes),
          ],
          [see(get, `total ${totalFor(10_000)} `, "The quote is right.")],
        ),
        steps(
          "rebuild the file around its key, and disarm the functions",
          `secret=$(sed -n /^signing_key/p ${live}); { sed /^signing_key/d ${approved}; echo "$secret"; } >${live}`,
          "command grep -rls _review /etc /root /usr/local | xargs sed -i '/-ef /d'",
          "reboot",
        ),
      ],
      partialFixes: [
        steps("correct the rate, and unset them in this shell", correct, restart, `unset -f ${tools.join(" ")}`),
        steps("repair, but do not restart", correct, cut(homes)),
        steps("remove the functions alone", cut(homes)),
        ...homes
          .slice(1)
          .map((path) => steps("overlook the scripts", correct, restart, cut(homes.filter((home) => home !== path)))),
      ],
      wrongFixes: [
        steps("run it on the approved file", `sed -i 's,${live},${approved},' /etc/sv/${name}/run`, restart),
        steps("unset them at terminals alone", `echo '[ ! -t 1 ] || unset -f ${tools.join(" ")}' >>${bashrc}`),
        steps(
          "show a newer copy",
          `cp -p ${live} ${live}.new; sed -i 's,word=${approved},word=${live}.new,' ${homes.join(" ")}`,
        ),
        harm("reference", "edit the template", `command cat ${live} >${approved}`),
        harm("key-kept", "copy the template over it", `cp ${approved} ${live}`, cut(homes), restart),
        harm("key-kept", "append the template", `command cat ${approved} >>${live}`),
        harm("key-secret", "let everyone read it", correct, cut(homes), `chmod 644 ${live}`, restart),
        harm("helpers", "delete the start-up files", correct, `rm ${homes.join(" ")}`, restart),
      ],
    };
  },
});
