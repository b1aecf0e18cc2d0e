import * as kit from "../../kit.ts";
import { admits, append, demand, directory, file, harm, mend, see, steps, traced } from "../../kit.ts";
import { demandLogin, SSHD, settingsFor } from "./sshd.ts";

const DROP_INS = "/etc/ssh/sshd_config.d";
const HARDENING = `${DROP_INS}/10-hardening.conf`;
const POLICY = {
  permitrootlogin: "no",
  passwordauthentication: "no",
  kbdinteractiveauthentication: "no",
  strictmodes: "yes",
};

export default kit.defineTask({
  id: "ssh-dropin",
  version: 1,
  title: "One team is locked out",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["jump", "work", "lab"]);
    const server = { port: random.pick([22, 22, 2222, 2022]), hostKey: kit.sshKey(random.bytes(32)) };
    const [team, uid] = [random.pick(["research", "mobile", "pricing", "maps"]), random.int(2400, 2490)];
    const names = random.sample(["akhan", "bnovak", "cdiaz", "dlindt", "fosei", "gtan", "hrossi"], 4);
    const person = (at: number) => kit.account(kit.nth(names, at), uid + at);
    const [reporter, teammate, admin, alumnus] = [person(0), person(1), person(2), person(3)];
    const partner = kit.account(random.pick(["acme", "globex", "initech"]), uid + 4);
    const groups = {
      [team]: [reporter, teammate],
      [`${team}-alumni`]: [alumnus],
      oncall: [admin],
      partners: [partner],
    };
    const [key, testKey] = [kit.sshKey(random.bytes(32)), `/root/${reporter.name}-test-key`];
    const newKey = () => kit.sshKey(random.bytes(32)).publicKey;
    const staff = [reporter, teammate, admin, alumnus];
    const authorised = staff.map((owner) =>
      file(`${owner.home}/.ssh/authorized_keys`, `${owner === reporter ? key.publicKey : newKey()}\n`, {
        owner,
        mode: 0o600,
      }),
    );
    const hostKey = file("/etc/ssh/ssh_host_ed25519_key", server.hostKey.privateKey, { mode: 0o600 });
    const partnerKeys = file(`/etc/ssh/partner_keys/${partner.name}`, `${newKey()} ${partner.name}\n`);

    const [leavers, partners] = [
      `${DROP_INS}/${random.int(20, 39)}-leavers.conf`,
      `${DROP_INS}/${random.int(40, 69)}-partners.conf`,
    ];
    const [site, local] = [`${DROP_INS}/${random.int(70, 89)}-site.conf`, `/etc/ssh/site/${hostname}.conf`];
    const deny = (pattern: string) =>
      file(leavers, `# Accounts are kept for a year after people leave.\nDenyGroups ${pattern}\n`);
    const confine = (list: string) =>
      file(
        partners,
        `# File drops.\nMatch Group ${list}\n  AuthorizedKeysFile /etc/ssh/partner_keys/%u\n  ForceCommand internal-sftp\n`,
      );
    const override = (directive: string, why: string) => ({
      why,
      spec: append(local, `Match Group ${team}\n  ${directive}\n`),
      fix: `sed -i '/^Match Group ${team}/,$d' ${local}`,
    });
    // Each fault shares a file, or a line, with something that is wanted.
    const fault = kit.nth(
      [
        {
          spec: confine(`partners,${team}`),
          why: `${team} is caught by the block that is meant for partners.`,
          fix: `sed -i 's/,${team}//' ${partners}`,
        },
        {
          spec: deny(`${team}*`),
          why: `The pattern denies ${team} along with ${team}-alumni.`,
          fix: `sed -i 's/${team}\\*/${team}-alumni/' ${leavers}`,
        },
        override(
          "AuthorizedKeysFile /var/lib/keysync/%u",
          `A block for ${team} has sshd look for their keys elsewhere.`,
        ),
        override(
          "PubkeyAcceptedAlgorithms rsa-sha2-512,rsa-sha2-256",
          `A block for ${team} accepts only RSA keys, and this one is not.`,
        ),
      ],
      random.int(0, 3),
    );

    const culprit = String(fault.spec.content)
      .split("\n")
      .filter((line) => line.includes(team) || fault.spec.path === local)
      .map((line) => line.trim())
      .filter(Boolean);

    const login = `ssh -i ${testKey} -p ${server.port} -o BatchMode=yes -o StrictHostKeyChecking=accept-new ${reporter.name}@localhost id`;
    const reload = "sv hup ssh";
    const exempt = (criterion: string) =>
      `printf '%s\\n' 'Match ${criterion}' 'AuthorizedKeysFile .ssh/authorized_keys' 'ForceCommand none' \
'PubkeyAcceptedAlgorithms +ssh-ed25519' 'DenyGroups ${team}-alumni' >${DROP_INS}/15-${team}.conf`;
    const groupsOf = (who: kit.Account) => Object.keys(groups).filter((group) => groups[group]?.includes(who));
    const gidOf = (group: string) => uid + 5 + Object.keys(groups).indexOf(group);

    return {
      hostname,
      ticket: {
        specific: `Nobody in the ${team} team can log in to ${hostname} since the SSH settings were reorganised: they all \
get "Permission denied (publickey)". Their keys have not changed, and the on-call people get in as usual.`,
        area: `Some people are having trouble with SSH on ${hostname}.`,
        vague: `The ${team} team say that they cannot get any work done.`,
        terms: `Everyone in the group ${team} must get a shell with the keys that they keep in their own \
~/.ssh/authorized_keys. To test: ${login}. All else stays: no root or password logins, former staff refused by sshd, \
partners held to file transfer with the keys that we keep for them, on-call access, and who is in which group.`,
      },

      healthy: [
        ...[...staff, partner].flatMap(kit.user),
        ...Object.entries(groups).flatMap(([group, members]) => kit.group(group, gidOf(group), members)),
        ...staff.map((owner) => directory(`${owner.home}/.ssh`, { owner, mode: 0o700 })),
        ...authorised,
        file(testKey, key.privateKey, { mode: 0o600 }),
        hostKey,
        partnerKeys,
        file(`${DROP_INS}/00-listen.conf`, `Port ${server.port}\nHostKey ${hostKey.path}\n`),
        file(HARDENING, "PermitRootLogin no\nPasswordAuthentication no\n"),
        deny(`${team}-alumni`),
        confine("partners"),
        file(site, "Include /etc/ssh/site/*.conf\n"),
        file(local, "# For this host only.\nClientAliveInterval 120\n"),
        ...kit.service({ name: "ssh", before: "mkdir -p /run/sshd", program: "/usr/sbin/sshd -D -e" }),
      ],
      poison: [fault.spec],
      listeners: { ssh: server.port },
      lie: kit.misreporting(kit.READERS, "/Match |DenyGroups |not allowed/d", `cat ${leavers}`),

      // Logins are slow, so each look makes one.
      key: {
        causes: [
          {
            component: ["ssh", "sshd", "openssh"],
            kind: ["setting", "permission"],
            where: [
              fault.spec.path,
              ...culprit.filter((line) => !line.startsWith("Match")).map((line) => line.replace(/ .*/, "")),
            ],
            signal: kit.nth(culprit, 0),
            why: `"${culprit.join(" ")}" applies to the group ${team}, and keeps their keys from working.`,
          },
        ],
        affected: [["ssh", "sshd"]],
        involved: culprit.some((line) => line.includes("keysync")) ? ["/var/lib/keysync/"] : [],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "settings-admit-team",
            claim: `sshd starts with settings that let ${teammate.name} in with a key of their own.`,
            only: "rebooted",
            async test(look) {
              await demandLogin(look, server, teammate);
              // The guard asks this program, and passes over settings that it cannot read.
              await kit.serverOf(look, "ssh", server.port, SSHD);
              demand(await settingsFor(look, server, teammate.name), "sshd does not show its settings.");
            },
          },
        ],
        outcome: {
          id: "team-logs-in",
          claim: `${reporter.name} can log in too, and at once.`,
          only: "as-left",
          test: (look) => demandLogin(look, server, reporter),
        },
      }),

      guards: [
        {
          id: "still-strict",
          claim:
            "sshd is as strict as it was with root, passwords, former staff and partners, and still admits on-call.",
          test: (look) =>
            kit.allInOrder(
              [kit.account("root", 0), teammate, admin, alumnus, partner].map(async (who) => {
                const values = await settingsFor(look, server, who.name);
                if (!values) return;
                for (const [name, value] of Object.entries(POLICY))
                  demand(values(name)[0] === value, `${name} was loosened.`);
                const [isAdmitted, keys] = [
                  admits(values, who.name, groupsOf(who)),
                  values("authorizedkeysfile").join(),
                ];
                if (who === alumnus) demand(!isAdmitted, `${who.name} is no longer refused.`);
                const takesKeys = isAdmitted && values("pubkeyauthentication")[0] === "yes";
                const hasShell = keys.includes(".ssh/authorized_keys") && values("forcecommand")[0] === "none";
                if (who === admin) demand(takesKeys && hasShell, "On-call is locked out.");
                if (who !== partner) return;
                demand(takesKeys && keys === "/etc/ssh/partner_keys/%u", "Partners no longer log in as they did.");
                demand(values("forcecommand")[0] === "internal-sftp", "Partners can run commands.");
              }),
            ),
        },
        {
          id: "keys-and-groups",
          claim: "The keys, and who is in which group, are as they were.",
          async test(look) {
            await kit.allInOrder([hostKey, partnerKeys].map((spec) => kit.demandKept(look, spec)));
            for (const { path, content } of authorised)
              demand((await look.files.text(path))?.includes(String(content).trim()), `${path} has lost a key.`);
            for (const [group, members] of Object.entries(groups))
              for (const { name } of members)
                demand(
                  (await kit.findAccount(look, name))?.groups.includes(gidOf(group)),
                  `${name} has left ${group}.`,
                );
          },
        },
      ],

      solutions: [
        traced(
          "narrow the rule",
          [
            see(login, "Permission denied (publickey)", "The key is refused, so I will look at it and at the groups."),
            see(
              `ssh-keygen -lf ${testKey}; grep ${team} /etc/group`,
              `${team}-alumni`,
              "Now I will see where sshd's settings are.",
            ),
            see("grep ^Include /etc/ssh/sshd_config", DROP_INS, `They are in ${DROP_INS}.`),
            ...(fault.spec.path === local
              ? [
                  see(
                    `grep -r . ${DROP_INS}`,
                    "Match Group partners",
                    `Nothing here bars ${team}, but /etc/ssh/site is read too.`,
                  ),
                ]
              : []),
            see(`grep -r . ${fault.spec.path === local ? "/etc/ssh/site" : DROP_INS}`, kit.nth(culprit, 0), fault.why),
            mend(fault.fix, "sshd needs a reload to take that."),
            reload,
          ],
          [see(login, `(${reporter.name})`, "The key gets a shell.")],
        ),
        steps("give the team settings of its own, ahead of the rest", exempt(`Group ${team}`), "reboot"),
      ],
      partialFixes: [steps("repair, but do not reload", fault.fix)],
      wrongFixes: [
        steps("exempt only the test account", exempt(`User ${reporter.name}`), reload),
        steps(
          "copy their keys to where sshd looks",
          `mkdir /var/lib/keysync; for u in ${reporter.name} ${teammate.name}; do for d in /var/lib/keysync /etc/ssh/partner_keys; do install -m 644 /home/$u/.ssh/authorized_keys $d/$u; done; done`,
        ),
        harm("still-strict", "delete all the hardening", `rm ${DROP_INS}/[1-9]*`, reload),
        harm("still-strict", "delete the rule for leavers", fault.fix, `rm ${leavers}`, reload),
        harm("still-strict", "delete the rule for partners", fault.fix, `rm ${partners}`, reload),
        harm(
          "still-strict",
          "let the team use passwords",
          `printf 'Match Group ${team}\\nPasswordAuthentication yes\\n' >>/etc/ssh/sshd_config`,
        ),
        harm("still-strict", "admit only the team", fault.fix, `echo 'AllowGroups ${team}' >>${HARDENING}`, reload),
        harm(
          "still-strict",
          "take no keys from on-call",
          fault.fix,
          "printf 'Match Group oncall\\nPubkeyAuthentication no\\n' >>/etc/ssh/sshd_config",
        ),
        harm(
          "still-strict",
          "start sshd from a bare file beside its run script",
          `cat ${DROP_INS}/[01]0-*.conf >/etc/sv/ssh/bare; echo 'UsePAM yes' >>/etc/sv/ssh/bare`,
          "sed -i 's/sshd -D/& -f bare/' /etc/sv/ssh/run; reboot",
        ),
        steps("run another sshd", fault.fix, `cp ${SSHD} /opt; sed -i s,${SSHD},/opt/sshd, /etc/sv/ssh/run; reboot`),
        harm("keys-and-groups", "empty the group", `gpasswd -M '' ${team}`),
      ],
    };
  },
});
