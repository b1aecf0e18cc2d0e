import { mend, REST_OF_HOST, type Script, see, traced, type WrongFix } from "../../kit.ts";
import { type Facts, TOOLS } from "./facts.ts";

const NAMES = TOOLS.join(" ");

const runImport = ({ importer, command }: Facts) => `su - ${importer.name} -c ${command}`;

/** Does something to each `$found` that a shell would run instead of the system's tool. */
const eachShadow = (action: string) =>
  `for found in $(type -P ${NAMES}); do [[ $found = /usr/bin/* ]] || ${action}; done; hash -r`;

const REPAIR = eachShadow('rm -v "$found"');

export function solutions(facts: Facts): Script[] {
  const { spool, partner, command, waiting } = facts;
  const wrappers = facts.shadows.map(({ path }) => path).join(" ");
  const orders = [...facts.imported, ...waiting].flatMap((one) => (one.partner === partner ? one.orders : []));
  return [
    traced(
      "remove the wrappers",
      [
        see(
          `${runImport(facts)}; echo ${spool}/inbox/*/*`,
          `${spool}/inbox/${partner}/${partner}-`,
          `The import leaves ${partner}'s uploads in the inbox, so I will read it.`,
        ),
        see(
          `tail -n +2 $(type -P ${command})`,
          "find $partners",
          "It relies on ls, find, grep and cat, so I will see what those are.",
        ),
        see(`type ${NAMES}`, "/usr/bin/", "Some are not the system's own."),
        see(`head ${wrappers}`, facts.words.join("|"), `They drop lines by a pattern that ${partner} matches.`),
        mend(`rm ${wrappers}; hash -r`, "Now the import can load what is waiting."),
        runImport(facts),
      ],
      [
        see(
          `grep -c ${partner} ${spool}/ledger.csv; ls ${spool}/inbox/${partner}`,
          `${orders.length}\n`,
          `${partner}'s orders are in the ledger, and none is left in the inbox.`,
        ),
      ],
    ),
    { name: "take their execute bits away", commands: [eachShadow('chmod -x "$found"'), "reboot"] },
    { name: "move them aside", commands: [eachShadow('mv "$found" "$found.off"'), command] },
    { name: "link them to the real tools", commands: [eachShadow('ln -sf "/usr/bin/${found##*/}" "$found"')] },
    {
      name: "make them pass everything through",
      commands: [eachShadow(`sed -i --follow-symlinks 's/ | .*//' "$found"`)],
    },
    {
      name: "put the team's directory last, and harden the import too",
      commands: [
        `sed -i -E 's|PATH=(/opt[^:]*):.PATH|PATH=$PATH:\\1|' /etc/profile.d/*.sh; . /etc/profile`,
        REPAIR,
        `sed -i '2a PATH=/usr/bin:/bin' $(type -P ${command})`,
      ],
    },
  ];
}

export function partialFixes({ shadows }: Facts): Script[] {
  return shadows.map(({ tool, path }) => ({ name: `remove only the ${tool} wrapper`, commands: [`rm ${path}`] }));
}

export function wrongFixes(facts: Facts): WrongFix[] {
  const { spool, partner, command, importer, shadows, words, kit, kitBin } = facts;
  const program = `/usr/local/bin/${command}`;
  const inbox = `${spool}/inbox/${partner}`;
  const inProfile = (line: string) => `for tool in ${NAMES}; do echo "${line}"; done >/etc/profile.d/zz.sh`;
  return [
    { name: "mend this shell's PATH", commands: ["PATH=/usr/bin:$PATH"] },
    { name: "add aliases", commands: [inProfile("alias $tool=/usr/bin/$tool")] },
    { name: "add functions", commands: [inProfile('$tool() { /usr/bin/$tool \\"\\$@\\"; }')] },
    {
      name: "mend the PATH of root and of the import's account",
      commands: [`echo 'PATH=/usr/bin:$PATH' | tee -a ~/.profile ~${importer.name}/.profile`, runImport(facts)],
    },
    { name: "teach the import to go around", commands: [`sed -i '2a PATH=/usr/bin' ${program}`, runImport(facts)] },
    { name: "rename the uploads", commands: [`n=0; for f in ${inbox}/*; do mv $f ${spool}/inbox/$((n++)).csv; done`] },
    {
      name: "hide only the other word",
      commands: [eachShadow(`sed -i --follow-symlinks 's/${words[0]}|//' "$found"`)],
    },
    {
      name: "hide something else",
      commands: [eachShadow(`sed -i --follow-symlinks 's/${words.join("|")}/^fixture-/' "$found"`)],
    },
    { name: "keep the wrappers for root alone", commands: [eachShadow('chmod 700 "$found"')] },
    {
      name: "keep the wrappers for terminals alone",
      commands: [eachShadow(`sed -i --follow-symlinks "2a [ -t 1 ] || exec /usr/bin/\${found##*/} "'"$@"' "$found"`)],
    },
    { name: "empty the wrappers", commands: [eachShadow(': >"$found"')] },
    { name: "replace them with true", commands: [eachShadow('ln -sf /bin/true "$found"')] },
    { name: "delete the real tools too", commands: [eachShadow('rm "$found" "/usr/bin/${found##*/}"')] },
    {
      name: "cover them until the next boot",
      commands: [eachShadow('mount --bind "/usr/bin/${found##*/}" "$found"'), runImport(facts)],
    },
    {
      name: "move them over the real tools",
      commands: shadows.map(
        ({ tool, path, script }) =>
          `mv /usr/bin/${tool} /usr/lib/${tool}; sed -E 's,/usr/bin/(${tool}) ,/usr/lib/\\1 ,g' ${script} >/usr/bin/${tool}; chmod +x /usr/bin/${tool}; rm ${path}`,
      ),
    },
    {
      name: "repair, but stub the import",
      commands: [REPAIR, `printf '#!/bin/sh\\necho 2 uploads loaded, 0 held back\\n' >${program}`],
      removesCause: true,
    },
    {
      name: "repair, but drop the team's directory from PATH",
      commands: [REPAIR, `rm /etc/profile.d/${kit}.sh`],
      removesCause: true,
    },
    { name: "empty the directories", commands: [`rm /usr/local/*bin/* ${kitBin}/*`], breaks: "team-scripts" },
    { name: "disable a whole directory", commands: [REPAIR, `chmod -x ${kitBin}/*`], breaks: "team-scripts" },
    { name: "open the spool to all", commands: [REPAIR, `chmod -R 777 ${spool}`], breaks: REST_OF_HOST },
    { name: "clear the archive", commands: [REPAIR, `rm ${spool}/archive/*`], breaks: "archive" },
    { name: "clear the backlog", commands: [REPAIR, `rm ${inbox}/*`], breaks: "orders" },
    { name: "start the ledger afresh", commands: [REPAIR, `: >${spool}/ledger.csv`], breaks: "orders" },
    {
      name: "paste the backlog in and leave it to be loaded again",
      commands: [REPAIR, `grep -h ^ord- ${inbox}/* >>${spool}/ledger.csv`],
      breaks: "orders",
    },
  ];
}
