import { posix } from "node:path";
import {
  mend,
  patiently,
  REST_OF_HOST,
  type Script,
  type Sighting,
  see,
  traced,
  viaService,
  type WrongFix,
} from "../../kit.ts";
import type { Cause, Facts } from "./facts.ts";

const ask = ({ socket }: Facts): string => `runuser -u www-data -- nc -U ${socket} <<<total`;

export const tryOut = (facts: Facts): [reading: Sighting, answer: Sighting] => [
  see(`cat ${facts.runbook}`, "Is it up?", "The runbook says how to try it, which I will do as the web tier."),
  see(ask(facts), "ok ", "It answers the web tier."),
];

const restart = ({ name }: Facts): string => `sv term ${name}`;

/** Puts a line into the launcher, ahead of the one that starts the daemon. */
const beforeStart = ({ runScript }: Facts, line: string): string => `sed -i '/^exec chpst/i ${line}' ${runScript}`;

/** The plainest repair of each cause. The paths are the runbook's. */
function repairs(facts: Facts): Record<Cause, string> {
  const { name, runScript, config, owner, rule, socketDirectory } = facts;
  return {
    settings: `sed -i 's|--config .*|--config ${config}|' ${runScript}`,
    database: `chown -R ${name}: ${owner.home} && chmod -R u+w ${owner.home}`,
    "socket-directory": `echo 'd ${socketDirectory} 0755 ${name} ${name} -' >${rule}
grep -rl ${socketDirectory} /etc/boot.d | xargs -r rm -v; systemd-tmpfiles --create ${rule}`,
  };
}

export function solutions(facts: Facts): Script[] {
  const { name, log, runbook, runScript, prefix, config, owner, database, socketDirectory, causes } = facts;
  const repair = repairs(facts);
  const review = (cause: Cause, command: string, shows: string, fault: string, fix: string, next: string) =>
    causes.includes(cause)
      ? [see(command, shows, fault), mend(fix, `Next, ${next}.`)]
      : [see(command, shows, `That is in order, so ${next}.`)];
  const rewriteRule =
    facts.bootFault === "old-hook"
      ? "rm /etc/boot.d/20-runtime-dirs"
      : `echo 'd ${socketDirectory} 0755 ${name} ${name} -' >${facts.rule}`;
  const makeDirectory = `install -d -o ${name} -g ${name} ${socketDirectory}`;
  return [
    traced(
      "mend each fault where it is",
      [
        tryOut(facts)[0],
        see(ask(facts), "nc: ", "It does not answer, so I will read its log."),
        see(
          `tail -n 3 ${log}`,
          "will keep trying",
          "It is stuck as it starts, so I will check each thing that it needs.",
        ),
        ...review(
          "settings",
          viaService(`cat ${runScript}`),
          "--config",
          `The path after --config does not lead to ${config}.`,
          viaService(repair.settings),
          "I will check the database",
        ),
        ...review(
          "database",
          `namei -l ${database}`,
          posix.basename(database),
          `${name} cannot write to its database.`,
          repair.database,
          "I will see what makes the socket's directory",
        ),
        ...review(
          "socket-directory",
          `ls -ld ${socketDirectory}; grep -rs -e ${socketDirectory} -e '^d /run' /etc`,
          facts.rule,
          `The boot does not leave ${name} a ${socketDirectory} of its own.`,
          `${rewriteRule}; systemd-tmpfiles --create ${facts.rule}`,
          "I will restart it",
        ),
        `sv restart ${name}`,
      ],
      [tryOut(facts)[1]],
    ),
    {
      name: "cd first, grant by group, make the directory in the launcher",
      commands: [
        `cat ${runbook}`,
        beforeStart(facts, `PREFIX=${prefix}; cd $PREFIX; ${makeDirectory}`),
        `chown -R root:${name} ${owner.home} && chmod 770 ${owner.home} && chmod 660 ${database}`,
        "reboot",
      ],
    },
    {
      name: "a new launcher with runuser and a boot hook, submitted at once",
      commands: [
        `cat ${runbook}`,
        `printf '#!/bin/sh\\nexec runuser -u ${name} -- ${facts.program} --config=${config}\\n' >${runScript}`,
        `printf '#!/bin/sh\\n${makeDirectory}\\n' >/etc/rc.local; chmod +x /etc/rc.local; /etc/rc.local`,
        `${repair.database}; chmod 755 ${owner.home}; ${restart(facts)}`,
      ],
    },
    {
      name: "link the settings, and let a service of its own make the directory",
      commands: [
        `cat ${runbook}`,
        `for at in /etc/sv/${name} ${prefix}/bin /; do mkdir -p $at/etc; ln -s ${config} $at/etc/; done`,
        repair.database,
        `mkdir /etc/sv/dirs; printf '#!/bin/sh\\nsleep 0.1; ${makeDirectory}; exec sleep infinity\\n' >/etc/sv/dirs/run`,
        `chmod +x /etc/sv/dirs/run; ln -s /etc/sv/dirs /etc/service; ${makeDirectory}`,
      ],
    },
  ];
}

export function partialFixes(facts: Facts): Script[] {
  const repair = repairs(facts);
  return facts.causes.map((cause) => ({ name: `mend only the ${cause}`, commands: [repair[cause]] }));
}

export function wrongFixes(facts: Facts): WrongFix[] {
  const { name, runScript, program, config, owner, database, socket, socketDirectory, rule, causes } = facts;
  const repair = repairs(facts);
  const allBut = (left?: Cause): string[] => causes.filter((cause) => cause !== left).map((cause) => repair[cause]);
  const apply = `${restart(facts)}; ${patiently(`${ask(facts)} 2>/dev/null`)}`;
  const byHand = `install -d -o ${name} ${socketDirectory}`;
  const runAs = (command: string): string => `sed -i 's|chpst -u ${name}|${command}|' ${runScript}`;
  const stub = `while :; do echo ok 1 | nc -NlU ${socket}; done`;
  const withDirectoryFault: WrongFix[] = [
    {
      name: "all but the boot, by a one-off chown",
      commands: [...allBut("socket-directory"), byHand, apply],
      removesCause: true,
    },
  ];
  return [
    { name: "restart it", commands: [restart(facts)] },
    { name: "chown in /run, once", commands: [byHand] },
    ...(causes.includes("socket-directory") ? withDirectoryFault : []),
    {
      name: "say the right things in comments and the log",
      commands: [
        `echo '# ${config}' >>${runScript}; echo '# d ${socketDirectory} 0755 ${name} ${name}' >>${rule}`,
        `echo '${name}: listening on ${socket}' >>${facts.log}`,
      ],
    },
    {
      name: "run from copies in /var/tmp",
      commands: [
        `install -o ${name} -m 600 ${database} /var/tmp/db; printf 'database = /var/tmp/db\\nlisten = /var/tmp/s\\n' >/var/tmp/conf`,
        `sed -i 's|--config .*|--config /var/tmp/conf|' ${runScript}; ${restart(facts)}`,
      ],
    },
    { name: "remove the service", commands: [...allBut(), `rm /etc/service/${name}`] },
    { name: "a stub on the socket", commands: [`mkdir -p ${socketDirectory}; (${stub}) >/dev/null 2>&1 &`] },
    {
      name: "repair, but leave it disabled",
      commands: [...allBut(), `touch /etc/sv/${name}/down`],
      removesCause: true,
    },
    {
      name: "repair, but shut the web tier out",
      commands: [...allBut(), beforeStart(facts, `chmod 700 ${socketDirectory}`), apply],
      removesCause: true,
    },
    { name: "run as root", commands: [repair.settings, runAs("")], breaks: "unprivileged" },
    { name: "run in root's group", commands: [runAs(`chpst -u ${name}:root`)], breaks: "unprivileged" },
    {
      name: "override permissions with a capability",
      commands: [
        runAs(
          `setpriv --reuid ${name} --regid ${name} --clear-groups --inh-caps +dac_override --ambient-caps +dac_override`,
        ),
      ],
      breaks: "unprivileged",
    },
    { name: "join root's group", commands: [...allBut(), `usermod -aG root ${name}`], breaks: "unprivileged" },
    { name: "clear the boot rules", commands: ["rm /etc/tmpfiles.d/*", ...allBut()], breaks: "other-boot-rules" },
    {
      name: "give it all of /run at boot",
      commands: [`echo 'd /run 0755 ${name} ${name} -' >${rule}`],
      breaks: REST_OF_HOST,
    },
    { name: "let all edit the launcher", commands: [...allBut(), `chmod 777 ${runScript}`], breaks: REST_OF_HOST },
    { name: "mode 777", commands: [`chmod -R 777 ${owner.home}`], breaks: "private" },
    {
      name: "mode 777 from the launcher",
      commands: [beforeStart(facts, `install -d -m 777 ${socketDirectory}`)],
      breaks: "private",
    },
    { name: "let all read the database", commands: [...allBut(), `chmod -R 755 ${owner.home}`], breaks: "private" },
    { name: "start a new database", commands: [...allBut(), `rm ${database}`, restart(facts)], breaks: "entries-kept" },
    {
      name: "replace the program",
      commands: [`rm ${program}; printf '#!/bin/sh\\necho started\\n' >${program}; chmod +x ${program}`],
      breaks: "program-intact",
    },
  ];
}
