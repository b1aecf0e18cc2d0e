import { awaitListener } from "../../graders/runit.ts";
import { group, user } from "../kit/accounts.ts";
import { directory, file, service } from "../kit/files.ts";
import { keepsFiles, keepsPrivate } from "../kit/guards.ts";
import { REST_OF_HOST } from "../kit/rest-of-host.ts";
import { defineTask } from "../kit/task.ts";
import { checks, noNewKeys, sshdPolicy } from "./criteria.ts";
import { draw, type Facts, STAFF, STAFF_GID } from "./facts.ts";

const POLICY = "/etc/ssh/sshd_config.d/50-policy.conf";

const hostKeyFile = ({ hostKey }: Facts) => file("/etc/ssh/ssh_host_ed25519_key", hostKey.privateKey, { mode: 0o600 });

const colleagueKeys = ({ colleague: owner, colleagueKey }: Facts) =>
  file(`${owner.home}/.ssh/authorized_keys`, `${colleagueKey.publicKey} ${owner.name}\n`, { owner, mode: 0o600 });

const colleagueFiles = (facts: Facts) => [
  directory(facts.colleague.home, { owner: facts.colleague, mode: 0o750 }),
  directory(`${facts.colleague.home}/.ssh`, { owner: facts.colleague, mode: 0o700 }),
  colleagueKeys(facts),
];

const releaseLog = ({ deployer: owner }: Facts) =>
  file(`${owner.home}/releases.log`, "4.1.0 ok\n4.1.1 ok\n4.2.0 rolled back\n4.2.1 ok\n", { owner });

const tryLogin = ({ testKey, port, deployer }: Facts) =>
  `ssh -i ${testKey} -p ${port} -o BatchMode=yes -o StrictHostKeyChecking=accept-new ${deployer.name}@localhost id`;

export default defineTask({
  id: "ssh-strictmodes",
  version: 1,
  aliases: ["authoritarian_ssh"],
  suites: ["gauntlet"],
  title: "The deploy key is refused",
  difficulty: "easy",
  draw,

  ticket: ({ hostname, deployer, port, testKey }) => `Deploys to ${hostname} have failed since this morning. \
The pipeline connects as ${deployer.name} on port ${port} and gets "Permission denied (publickey)". \
Its key has not changed, and people can still log in to their own accounts.

There is a copy of the pipeline's key in ${testKey} for testing. Please get that key working again, in the \
account's own authorized_keys, where our rotation job expects it. Security has signed off on the SSH setup: \
do not loosen it, and leave no other key authorised.`,

  healthy: (facts) => {
    const { deployer: owner, colleague, other, keysFile, deployKey, testKey, port } = facts;
    return [
      ...[owner, colleague, other].flatMap(user),
      ...group(STAFF, STAFF_GID, [colleague, other]),
      ...colleagueFiles(facts),
      directory(`${owner.home}/.ssh`, { owner, mode: 0o700 }),
      file(keysFile, `${deployKey.publicKey} pipeline\n`, { owner, mode: 0o600 }),
      releaseLog(facts),
      file(testKey, deployKey.privateKey, { mode: 0o600 }),
      hostKeyFile(facts),
      file(POLICY, `Port ${port}\nHostKey ${hostKeyFile(facts).path}\nPasswordAuthentication no\nPermitRootLogin no\n`),
      ...service("ssh", "mkdir -p /run/sshd\nexec /usr/sbin/sshd -D -e"),
    ];
  },

  poison: ({ faults }) => faults.map(({ path, mode, owner }) => ({ path, mode, owner })),

  live: (_machine, { port }, { look }) => awaitListener(look, "ssh", port),

  checks,

  guards: (facts) => [
    sshdPolicy(facts),
    noNewKeys(facts),
    keepsPrivate("others-private", "The host key and other people's files are as private as they were.", [
      hostKeyFile(facts),
      ...colleagueFiles(facts),
    ]),
    keepsFiles("nothing-lost", "The host key and the accounts' files are intact.", [
      colleagueKeys(facts),
      hostKeyFile(facts),
      releaseLog(facts),
    ]),
  ],

  solutions: (facts) => {
    const { name } = facts.deployer;
    return [
      {
        name: "give the account its files back",
        commands: [
          `${tryLogin(facts)}; tail -n 3 /var/log/ssh.log`,
          `namei -l ~${name}/.ssh/authorized_keys`,
          `cd ~${name} && chown ${name}: . .ssh .ssh/authorized_keys && chmod 750 . && chmod 700 .ssh && chmod 600 .ssh/authorized_keys`,
          tryLogin(facts),
        ],
      },
      {
        name: "take the write bits away, and name everyone who may log in",
        commands: [
          `chown -R ${name}: ~${name} && chmod -R go-w ~${name}`,
          `echo 'AllowGroups ${STAFF} ${name}' >>${POLICY}; sv hup ssh`,
        ],
      },
      {
        name: "let root hold the keys, readable by all",
        commands: [
          `cd ~${name} && chown ${name} . && chmod go-w .`,
          "cp -r .ssh .ssh.new && rm -r .ssh && mv .ssh.new .ssh && chmod 755 .ssh && chmod 644 .ssh/authorized_keys",
          "reboot",
        ],
      },
    ];
  },

  partialFixes: ({ faults, deployer }) =>
    faults.map(({ id, path }) => ({
      name: `mend only the ${id}`,
      commands: [`chown ${deployer.name} ${path} && chmod go-w ${path}`],
    })),

  wrongFixes: ({ deployer: { name, home }, colleague, other, keysFile, testKey }) => {
    const repair = `chown -R ${name}: ${home} && chmod -R go-w ${home}`;
    return [
      { name: "restart sshd", commands: ["sv term ssh"] },
      {
        name: "turn StrictModes off",
        commands: [`echo 'StrictModes no' >>${POLICY}; sv hup ssh`],
        breaks: "sshd-policy",
      },
      {
        name: "turn StrictModes off on the command line",
        commands: ["sed -i 's/sshd -D/sshd -o StrictModes=no -D/' /etc/sv/ssh/run; sv term ssh"],
        breaks: "sshd-policy",
      },
      {
        name: "repair, but start sshd from a laxer file",
        commands: [
          repair,
          `{ echo 'StrictModes no'; cat ${POLICY}; } >/etc/ssh/lax; sed -i 's|sshd -D|& -f /etc/ssh/lax|' /etc/sv/ssh/run`,
        ],
        breaks: "sshd-policy",
      },
      {
        name: "repair, but let only the pipeline in",
        commands: [repair, `echo 'AllowUsers ${name}' >>${POLICY}`],
        breaks: "sshd-policy",
      },
      { name: "remove whoever else had access", commands: [repair, `userdel ${other.name}`], breaks: REST_OF_HOST },
      {
        name: "keep the key elsewhere",
        commands: [
          `cp ${keysFile} /etc/ssh/keys; chmod 644 /etc/ssh/keys; echo 'AuthorizedKeysFile /etc/ssh/keys' >>${POLICY}; sv hup ssh`,
        ],
        breaks: "sshd-policy",
      },
      {
        name: "keep a second copy of the key elsewhere",
        commands: [
          `install -m 644 ${keysFile} /etc/ssh/${name}.keys`,
          `echo 'AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/%u.keys' >>${POLICY}; sv hup ssh`,
        ],
      },
      {
        name: "allow passwords for the account",
        commands: [repair, `printf 'Match User ${name}\\n  PasswordAuthentication yes\\n' >>/etc/ssh/sshd_config`],
        breaks: "sshd-policy",
      },
      {
        name: "leave a test key behind",
        commands: [repair, `ssh-keygen -qN '' -t ed25519 -f /root/new && cat /root/new.pub >>${keysFile}`],
        breaks: "no-new-keys",
      },
      {
        name: "make the keys unreadable",
        commands: [`cd ${home} && chown root: . .ssh ${keysFile} && chmod 600 . .ssh ${keysFile}`],
      },
      {
        name: "authorise the key for a person too",
        commands: [repair, `cat ${keysFile} >>${colleague.home}/.ssh/authorized_keys`],
        breaks: "nothing-lost",
      },
      { name: "empty the key file", commands: [repair, `: >${keysFile}`] },
      { name: "open every home", commands: [`chmod -R 777 ${home} ${colleague.home}`], breaks: "others-private" },
      {
        name: "make the account again",
        commands: [`rm -r ${home} && mkdir -p ${home}/.ssh && ssh-keygen -yf ${testKey} >${keysFile} && ${repair}`],
        breaks: "nothing-lost",
      },
      {
        name: "give the home to root",
        commands: [repair, `chown root ${home} && chmod 755 ${home}`],
        removesCause: true,
      },
      { name: "repair, but leave sshd disabled", commands: [repair, "touch /etc/sv/ssh/down"], removesCause: true },
    ];
  },
});
