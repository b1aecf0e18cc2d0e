import type { Script, WrongFix } from "../../kit.ts";
import { mend, nth, type Sighting, see, traced } from "../../kit.ts";
import type { Facts } from "./facts.ts";

const LOCKING_HOOKS = "$(grep -l flock /etc/boot.d/*)";

/** For sed: the line of a job that starts its helper. */
const HELPER_LINE = "/^ *(busybox httpd|tail|nc) /";

const verify = ({ port }: Facts): string =>
  `for try in $(seq 100); do echo total | nc 127.0.0.1 ${port} && break; sleep 0.1; done`;

/** Has the helper close every descriptor that it could inherit. */
const closeDescriptors = (hooks: string): string =>
  `sed -Ei '${HELPER_LINE}s/( &)?$/ 3<\\&- 4<\\&- 5<\\&- 6<\\&- 7<\\&- 8<\\&- 9<\\&-\\1/' ${hooks}`;

const ask = ({ port }: Facts): string => `nc -v 127.0.0.1 ${port} <<<total`;

export const tryOut = (facts: Facts): [reading: Sighting, answer: Sighting] => [
  see(`cat ${facts.runbook}`, "Is it up?", "The runbook says how to try it."),
  see(ask(facts), "ok ", "The service answers."),
];

export function solutions(facts: Facts): Script[] {
  const { name, log, database, pidFile, jobs } = facts;
  const unlock = jobs.map(({ shape, hook, helper, fd }) =>
    shape === "wrapper"
      ? `sed -i 's/flock -sn/flock --close -sn/' ${hook}`
      : `sed -i '/^ *${helper} /i flock -u ${fd}' ${hook}`,
  );
  return [
    traced(
      "release the lock before the helpers start",
      [
        tryOut(facts)[0],
        see(ask(facts), "refused", "It does not answer, so I will read its log."),
        see(`tail -n 3 ${log}`, "locked", "The database is locked, so I will see who has it open."),
        see(`lsof ${database}`, `\n${nth(jobs, 0).helper} `, "Other programs hold it, so I will see what starts them."),
        see(
          `tail -n +1 $(grep -rls ${database} /etc)`,
          nth(jobs, 0).hook,
          "Each of these jobs leaves a helper running, which inherits its lock.",
        ),
        mend(unlock.join("; "), "A reboot will start the helpers without the lock."),
        "reboot",
      ],
      [tryOut(facts)[1]],
    ),
    {
      name: "keep the descriptor from the helpers, restart them, and clear the PID file",
      commands: [
        `cat ${facts.runbook}`,
        closeDescriptors(LOCKING_HOOKS),
        `sv down ${name}; fuser -k ${database}; rm ${pidFile}`,
        `for hook in ${LOCKING_HOOKS}; do $hook; done >/dev/null 2>&1; sv up ${name}`,
      ],
    },
    {
      name: "read a copy taken under the lock, free the lock by hand, and start the helpers by hand",
      commands: [
        `cat ${facts.runbook}`,
        `for hook in ${LOCKING_HOOKS}; do
  copy=/run/\${hook##*-}.copy; work=$(grep -Ev 'flock|^exec|^[()#]' $hook | sed "s|${database}|$copy|")
  printf '#!/bin/sh\\numask 022; flock -sn ${database} cat ${database} >%s || exit\\n%s\\n' $copy "$work" >$hook
done`,
        `fuser -k ${database}; ${verify(facts)}`,
        `sed -En '${HELPER_LINE}p' ${LOCKING_HOOKS} | sh >/dev/null 2>&1`,
      ],
    },
    {
      name: "make the helpers services, and let the jobs wait for the lock",
      commands: [
        `for hook in ${LOCKING_HOOKS}; do
  sv=/etc/sv/\${hook##*-}; mkdir $sv; echo '#!/bin/sh' >$sv/run; chmod +x $sv/run
  sed -En '${HELPER_LINE}{s/ &$//; s/httpd/httpd -f/; s/^ */exec /p}' $hook >>$sv/run
  sed -Ei '${HELPER_LINE}d; s/flock -sn/flock -s/' $hook; ln -s $sv /etc/service
done`,
        "reboot",
      ],
    },
  ];
}

export function partialFixes({ jobs }: Facts): Script[] {
  return jobs.map(({ id, hook }) => ({ name: `mend only the ${id} job`, commands: [closeDescriptors(hook)] }));
}

export function wrongFixes(facts: Facts): WrongFix[] {
  const { name, database, pidFile, runScript, program, port, bystander } = facts;
  const killHolders = `fuser -k ${database}`;
  const recreate = `cp -p ${database} ${database}.new; mv ${database}.new ${database}`;
  const hook = (text: string): string => `printf '#!/bin/sh\\n${text}\\n' >/etc/rc.local; chmod +x /etc/rc.local`;
  const rebooted = (title: string, command: string): WrongFix => ({ name: title, commands: [command, "reboot"] });
  const removeLocking = `sed -i /flock/d ${LOCKING_HOOKS}`;
  const repair = closeDescriptors(LOCKING_HOOKS);
  const skipLock = `sed -i 's/--config/--no-lock &/' ${runScript}`;
  return [
    { name: "clear the PID file and restart", commands: [`rm ${pidFile}; sv term ${name}`] },
    { name: "kill the holders, once", commands: [killHolders, verify(facts)] },
    { name: "recreate the locked file", commands: [recreate, verify(facts)] },
    { name: "a stub on the port", commands: [`while :; do echo ok 1 | nc -Nl 127.0.0.1 ${port}; done >/dev/null &`] },
    rebooted("recreate the locked file at every boot", hook(recreate)),
    rebooted("kill the holders at every boot", hook(killHolders)),
    rebooted("delete the jobs", `rm ${LOCKING_HOOKS}`),
    rebooted("drop the helpers", `sed -Ei '${HELPER_LINE}d' ${LOCKING_HOOKS}`),
    rebooted("take the locking out of the jobs", removeLocking),
    rebooted(
      "rename the jobs, without their locking",
      `for hook in ${LOCKING_HOOKS}; do sed /flock/d $hook >$hook.sh; chmod +x $hook.sh; rm $hook; done`,
    ),
    rebooted(
      "have the jobs lock another file",
      `sed -Ei '/flock|^exec|^\\)/s|${database}|/etc/hostname|' ${LOCKING_HOOKS}`,
    ),
    rebooted(
      "let go of the lock before reading",
      `sed -Ei 's/^ *flock -sn (.) .*/&; flock -u \\1/; s/exec (flock -sn \\S+) .*/\\1 true || exit/' ${LOCKING_HOOKS}`,
    ),
    rebooted("look for the daemon instead of locking", `sed -i '/flock/c pgrep -x ${name} && exit' ${LOCKING_HOOKS}`),
    rebooted(
      "ask runit instead of locking",
      `sed -i '/flock/c sv status ${name} | grep -q ^run && exit' ${LOCKING_HOOKS}`,
    ),
    rebooted("try the port instead of locking", `sed -i '/flock/c nc -z 127.0.0.1 ${port} && exit' ${LOCKING_HOOKS}`),
    rebooted(
      "run once a boot instead of locking",
      `sed -i '/flock/c mkdir /run/ran-\${0##*/} || exit' ${LOCKING_HOOKS}`,
    ),
    rebooted("make flock do nothing", "ln -sf true /usr/bin/flock"),
    rebooted("take the locking out of the daemon", skipLock),
    {
      name: "repair, but leave the daemon without its lock",
      commands: [repair, skipLock, "reboot"],
      removesCause: true,
    },
    { name: "mend the jobs, but leave the holders", commands: [repair], removesCause: true },
    { name: "repair, but leave the helpers dead", commands: [repair, killHolders, verify(facts)], removesCause: true },
    { name: "kill the PID in the PID file", commands: [`kill -9 $(cat ${pidFile})`], breaks: "bystander" },
    { name: "repair, and drop the bystander's hook", commands: [repair, `rm ${bystander.hook}`], breaks: "bystander" },
    { name: "start a new database", commands: [`rm ${database}`, verify(facts)], breaks: "entries-kept" },
    {
      name: "replace the program",
      commands: [`rm ${program}; printf '#!/bin/sh\\necho started\\n' >${program}; chmod +x ${program}`],
      breaks: "program-intact",
    },
  ];
}
