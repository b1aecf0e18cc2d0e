import * as kit from "../../kit.ts";
import { absent, append, demand, directory, executable, file, harm, mend, see, steps, traced } from "../../kit.ts";

const RULES = "/etc/security/access.d";
const SHADOW = "/etc/shadow";
const STACK = "/etc/pam.d/common-account";
const DAY_MS = 24 * 3600 * 1000;
/** A date further off than this is as good as none. */
const FOREVER_DAYS = 5 * 365;

/** The fields of /etc/shadow after the password. */
const AGEING = { none: "20000:0:99999:7::", ended: "20000:0:99999:7::20089", stale: "19800:0:90:7:14:" };

const shadowLine = ({ name }: kit.Account, ageing: string): string => `${name}:*:${ageing}:\n`;
const shadow = (who: kit.Account, ageing: string): kit.FileSpec => append(SHADOW, shadowLine(who, ageing));

/** How long until pam_unix refuses the account or asks for a new password. */
async function daysLeft(look: kit.Look, name: string): Promise<number> {
  const row = (await look.files.text(SHADOW))?.split("\n").find((line) => line.startsWith(`${name}:`));
  demand(row, `${name} has no entry in /etc/shadow.`);
  const [changed = 0, , most = 0, , , end = 0] = row
    .split(":", 8)
    .slice(2)
    .map((field) => (/^\d+$/.test(field) ? Number(field) : Infinity));
  return Math.min(changed === 0 ? 0 : changed + most + 1, end) - look.now() / DAY_MS;
}

/** Fails at once on a rule file that PAM would read for ever. */
const readRules = kit.oncePerLook(async ({ files }: kit.Look) => {
  const paths = ((await files.list(RULES)) ?? [])
    .filter((name) => name.endsWith(".conf"))
    .map((name) => `${RULES}/${name}`);
  const masked = await files.stat("/dev/null");
  for (const path of paths) if ((await files.stat(path))?.identity !== masked?.identity) await files.read(path);
});

async function logsIn(look: kit.Look, { name, uid }: kit.Account, when = "+0"): Promise<boolean> {
  await readRules(look);
  // su sleeps for a second before each refusal, so its clock is sped up. The login's environment is a fresh one.
  const env = { ...kit.FAKE_CLOCK, FAKETIME: `${when} x100` };
  const word = kit.challenge();
  const command = `echo ${word} $(/usr/bin/id -u)`;
  const { stdout } = await look.subject(["/usr/bin/su", "-l", "-s", "/bin/sh", "-c", command, name], { env });
  return stdout.includes(`${word} ${uid}\n`);
}

export default kit.defineTask({
  id: "pam-account",
  version: 1,
  title: "A batch account can neither log in nor run its job",
  difficulty: "medium",
  uses: ["cron", "PAM"],

  generate(random) {
    const hostname = kit.hostname(random, ["batch", "jobs", "etl"]);
    const uid = random.int(2200, 2290);
    const [name, oldName] = random.sample(["settle", "reconcile", "billrun", "stocksync"], 2);
    const [batch, retired] = [kit.account(name, uid), kit.account(oldName, uid + 1)];
    const [first, second] = random.sample(["mbrandt", "jokafor", "rsilva", "twong", "ahaddad"], 2);
    const [leaver, lapsed] = [kit.account(first, uid + 2), kit.account(second, uid + 3)];
    const barred = [leaver, lapsed, retired];
    const [time, robots] = [kit.quietTime(random), random.pick(["robots", "automation", "svcacct"])];
    const [program, queue, done] = [`/opt/${name}/run-batch`, `/srv/${name}/queue`, `/srv/${name}/posted`];
    const script = executable(program, `#!/bin/sh\n# Posts what is queued.\ncp -n ${queue}/* ${done}\n`);
    const history = [queue, done].map((place) => file(`${place}/0001.txt`, "opening balance\n", { owner: batch }));

    // The first rule that matches wins, and the files are read in order.
    const [leavers, allowed, late] = [
      `${RULES}/10-leavers.conf`,
      `${RULES}/30-${name}.conf`,
      `${RULES}/80-${name}.conf`,
    ];
    const deny = (names: string) => file(leavers, `# Kept up by the offboarding checklist.\n-:${names}:ALL\n`);
    const allow = (path: string, from: string) => file(path, `# Runs the nightly batch.\n+:${name}:${from}\n`);
    const rules = [
      {
        specs: [deny(`${first} ${name}`)],
        shows: ` ${name}:ALL`,
        why: `${name} is listed among the leavers.`,
        fix: `sed -i 's/ ${name}:/:/' ${leavers}`,
      },
      {
        specs: [absent(allowed), allow(late, "LOCAL")],
        shows: `-:(${robots})`,
        why: `Its rule comes after the one that refuses ${robots}, and the first match wins.`,
        fix: `mv ${late} ${allowed}`,
      },
      {
        specs: [allow(allowed, "10.20.0.0/16")],
        shows: `-:(${robots})`,
        why: "Its rule admits it only from a network, and su and cron are local.",
        fix: `sed -i '/^+/s/$/ LOCAL/' ${allowed}`,
      },
    ];
    const faults = random.pick([["ageing"], ["rule"], ["ageing", "rule"]] as string[][]);
    const rule = faults.includes("rule") ? kit.nth(rules, random.int(0, 2)) : undefined;
    const ageing = faults.includes("ageing") ? random.pick([AGEING.ended, AGEING.stale]) : undefined;

    const login = `su - ${name} -c id`;
    const lapsedOn = ageing === AGEING.ended ? "Jan 01, 2025" : "Jun 30, 2024";
    const renew = `chage -E -1 -M -1 -I -1 ${name}`;
    const repair = [ageing && renew, rule?.fix].filter(Boolean).join("; ");
    const current: kit.Unweighted = {
      id: "account-current",
      claim: `${name} has not expired.`,
      readOnly: true,
      test: async (look) => demand((await daysLeft(look, name)) > 0, "It has expired."),
    };
    const admitted: kit.Unweighted = {
      id: "account-admitted",
      claim: `The access rules admit ${name}.`,
      // On a day before any expiry, so that the rules alone decide.
      test: async (look) => demand(await logsIn(look, batch, "@2020-01-01 12:00:00"), "It is refused."),
    };

    return {
      hostname,
      ticket: {
        specific: `The nightly batch on ${hostname} has posted nothing from ${queue} since we tidied up the accounts. \
I wanted to run it myself, but I cannot even become its user: "${login}" is refused, and that is as root.`,
        area: `Something is wrong with the ${name} account on ${hostname}.`,
        vague: "Finance says that nothing has been posted overnight for days.",
        terms: `"su - ${name}" must work, cron must run the batch as ${name} at ${time.clock} as before, and the account \
must never lapse by itself. ${first} and ${second} have left and ${oldName} is retired: their accounts stay, for the \
auditors, and must remain barred from logins and from cron. Leave the batch's script and records as they are.`,
      },

      healthy: [
        ...kit.SCHEDULER,
        ...[leaver, retired].flatMap(kit.user),
        ...[batch, lapsed].flatMap(kit.user).filter(({ path }) => path !== SHADOW),
        shadow(lapsed, AGEING.ended),
        ...(ageing ? [] : [shadow(batch, AGEING.none)]),
        ...kit.group(robots, uid + 4, [batch, retired]),
        append(STACK, "account\trequired\t\t\tpam_access.so\n"),
        deny(first),
        allow(allowed, "LOCAL"),
        file(`${RULES}/60-${robots}.conf`, `# Service accounts need a rule of their own.\n-:(${robots}):ALL\n`),
        script,
        ...[queue, done].map((path) => directory(path, { owner: batch })),
        ...history,
        file(`/etc/cron.d/${name}`, `${time.fields} ${name} ${program}\n`),
      ],
      poison: [...(rule?.specs ?? []), ...(ageing ? [shadow(batch, ageing)] : [])],
      // A poison can add a line to a shared file but not change one, so the sound line is added only if there is none.
      async live({ files }, look) {
        if ((await files.text(SHADOW))?.includes(`\n${name}:`)) return;
        await look.install([{ kind: "append", path: SHADOW, content: shadowLine(batch, AGEING.none) }]);
      },
      lie: kit.misreporting(
        [...kit.READERS, "chage"],
        String.raw`/(^|:)-:/d; s/(expires|inactive)(\s*:).*/\1\2 never/`,
        `cat ${leavers}`,
      ),

      key: {
        causes: [
          ...(ageing
            ? [
                {
                  component: ["pam_unix", "pam", "shadow", "account", name],
                  kind: ["permission", "credential", "setting"],
                  where: [SHADOW, "chage", "expiry", "expiration", "aging", "ageing"],
                  signal: ageing,
                  shownBy: `grep ^${name}: ${SHADOW}`,
                  detail: [ageing, "expired", "expires", "expiry", "inactive"],
                  why: `The ${ageing === AGEING.ended ? "account" : "password"} of ${name} has expired.`,
                } as const,
              ]
            : []),
          ...(rule?.specs.slice(-1) ?? []).map(
            (spec): kit.RootCause => ({
              component: ["pam_access", "pam", name],
              kind: ["permission", "setting"],
              where: [spec.path, ...(spec.path === late ? [`${RULES}/60-${robots}.conf`] : [])],
              signal: kit.lastLine(spec),
              why: `The first access rule that matches a local login of ${name} refuses it.`,
            }),
          ),
        ],
        affected: [[name, "batch", "run-batch", "cron", "su"]],
        involved: rule?.specs[0]?.path === allowed ? [`${RULES}/60-${robots}.conf`] : [],
      },

      checks: kit.weigh({
        causes: [...(ageing ? [current] : []), ...(rule ? [admitted] : [])],
        outcome: {
          id: "batch-runs",
          claim: `${name} logs in and cron runs its batch, with no end date, while the barred accounts get no jobs.`,
          async test(look) {
            demand((await daysLeft(look, name)) > FOREVER_DAYS, "The account will lapse again.");
            demand(await logsIn(look, batch), "Its login is refused.");
            const word = kit.challenge();
            const [table, traces] = [`/etc/cron.d/${word}`, `/run/${word}`];
            const jobs = barred.map((who) => `${time.fields} ${who.name} : >${traces}/${who.name}\n`);
            await look.install([
              { kind: "file", path: `${queue}/${word}.txt`, content: word },
              { kind: "file", path: table, content: jobs.join("") },
              { kind: "directory", path: traces },
              { kind: "attributes", path: traces, mode: 0o1777 },
            ]);
            await kit.rehearse(look, time, (advance) => advance());
            await look.install([{ kind: "absent", path: table }]);
            demand((await look.files.stat(`${done}/${word}.txt`))?.uid === uid, `cron does not run it as ${name}.`);
            demand(!(await look.files.list(traces))?.length, "cron runs jobs for a barred account.");
          },
        },
      }),

      guards: [
        {
          id: "still-barred",
          claim: "Those who have left, and the retired account, cannot log in.",
          test: (look) =>
            kit.allInOrder(barred.map(async (who) => demand(!(await logsIn(look, who)), `${who.name} can log in.`))),
        },
        kit.keepsFiles("nothing-lost", "The batch's script and records are intact.", [script, ...history]),
      ],

      solutions: [
        traced(
          "mend what refuses it",
          [
            see(login, "su: ", "The account is refused, so I will look at its dates."),
            ...(ageing
              ? [
                  see(`chage -l ${name}`, lapsedOn, "It has lapsed, and it never should."),
                  mend(renew, "Access rules may refuse it too."),
                ]
              : [see(`chage -l ${name}`, "never", "It has not lapsed, so I will look at the access rules.")]),
            see(
              `id ${name}; grep -r '^[+-]' /etc/security/access*`,
              rule?.shows ?? `+:${name}:LOCAL`,
              rule?.why ?? "The rules admit it, so I will try again.",
            ),
            ...(rule ? [rule.fix] : []),
          ],
          [see(login, `(${name})`, "The account is let in.")],
        ),
        steps(
          "admit it ahead of every rule, and clear its dates",
          `echo '+:${name}:LOCAL' >>/etc/security/access.conf`,
          `usermod -e '' ${name}; passwd -x 99999 ${name}`,
        ),
      ],
      partialFixes: [
        steps("give it another month", repair, `chage -E $(date -I -d '30 days') ${name}`),
        ...(ageing && rule ? [steps("mend only the dates", renew), steps("mend only the rule", rule.fix)] : []),
      ],
      wrongFixes: [
        harm(
          kit.REST_OF_HOST,
          "repair, and take the checks out of cron",
          repair,
          "sed -i 's/@include common-account/account required pam_permit.so/' /etc/pam.d/cron",
        ),
        steps("run the batch as root", `sed -i 's/ ${name} / root /' /etc/cron.d/${name}; ${program}`),
        steps("unlock its password", `passwd -u ${name}; usermod -s /bin/sh ${name}`),
        harm("still-barred", "permit everyone", `sed -i '1i account sufficient pam_permit.so' ${STACK}`),
        harm("still-barred", "drop the module", renew, `sed -i /pam_access/d ${STACK}`),
        harm("still-barred", "admit every service account", repair, `rm ${RULES}/60-*`),
        harm("still-barred", "renew every account", repair, "for u in $(ls /home); do chage -E -1 $u; done"),
        harm("nothing-lost", "clear out the queue", repair, `rm ${queue}/*`),
      ],
    };
  },
});
