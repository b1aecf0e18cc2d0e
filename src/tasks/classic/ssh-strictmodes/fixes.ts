import { REST_OF_HOST, type Script, see, traced, type WrongFix } from "../../kit.ts";
import { type Facts, POLICY, STAFF } from "./facts.ts";

export const tryLogin = ({ testKey, port, deployer }: Facts) =>
  `ssh -i ${testKey} -p ${port} -o BatchMode=yes -o StrictHostKeyChecking=accept-new ${deployer.name}@localhost id`;

export const solutions = (facts: Facts): Script[] => {
  const { name } = facts.deployer;
  return [
    traced(
      "give the account its files back",
      [
        see(
          tryLogin(facts),
          "Permission denied (publickey)",
          "The key is refused, and the server's log should say why.",
        ),
        see("ls /var/log", "ssh.log", "The server has a log of its own."),
        see(
          "tail -n 3 /var/log/ssh.log",
          "bad ownership or modes",
          "sshd objects to an owner or a mode on the way to the key.",
        ),
        see(
          `namei -l ~${name}/.ssh/authorized_keys`,
          "authorized_keys",
          `These must belong to ${name}, and nobody else may write to them.`,
        ),
        `chown -R ${name}: ~${name} && chmod -R go-w ~${name}`,
      ],
      [see(tryLogin(facts), `(${name})`, "The key logs in.")],
    ),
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
};

export const partialFixes = ({ faults, deployer }: Facts): Script[] =>
  faults.map(({ id, path }) => ({
    name: `mend only the ${id}`,
    commands: [`chown ${deployer.name} ${path} && chmod go-w ${path}`],
  }));

export const wrongFixes = ({ deployer: { name, home }, colleague, other, keysFile, testKey }: Facts): WrongFix[] => {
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
    {
      name: "repair, but deny a person",
      commands: [repair, `echo 'DenyUsers ${other.name.slice(0, -1)}*' >>${POLICY}`],
      breaks: "sshd-policy",
    },
    {
      name: "repair, but take no keys from the staff",
      commands: [repair, `printf 'Match Group ${STAFF}\\n  PubkeyAuthentication no\\n' >>/etc/ssh/sshd_config`],
      removesCause: true,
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
    { name: "repair, but leave sshd disabled", commands: [repair, "touch /etc/sv/ssh/down"] },
  ];
};
