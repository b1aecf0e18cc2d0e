import * as kit from "../../kit.ts";
import { append, executable, file, harm, link, mend, packages, see, steps, traced } from "../../kit.ts";
import { checksOf, guardsOf } from "./criteria.ts";
import { factsOf } from "./facts.ts";
import { databaseFault, hookFault, OVERRIDES, scriptFault } from "./faults.ts";
import { keyOf } from "./key.ts";

const readme = kit.template(import.meta.url, "README.txt");
const snapshotScript = kit.template(import.meta.url, "snapshot.sh");

const RUNBOOK = "/usr/local/share/doc/upkeep/README";
const CONFIGURE = "dpkg --configure -a";

export default kit.defineTask({
  id: "dpkg-interrupted",
  version: 1,
  title: "Nothing will install since the power cut",
  difficulty: "hard",
  uses: [packages.MANAGER],

  generate(random) {
    const facts = factsOf(random);
    const { hostname, name, place, site, program, settings, config, data, home, rows, key } = facts;
    const { app, helper, labels, wanted, snapshot, hook, store, serial } = facts;
    const [database, script, stall] = [
      databaseFault(facts, random),
      scriptFault(facts, random),
      hookFault(facts, random),
    ];
    const snapshots = [2, 1, 0].map((age) => file(`${store}/${serial - age}/${name}.conf`, `SITE=${site}\n`));
    const index = rows.toSorted().map((row) => `${site},${row}`);

    const install = `apt-get -y install ${wanted.name}`;
    const [mendDatabase, mendScript, mendHook] = [
      database.fixes[0],
      `${script.fixes[0]}; ${CONFIGURE}`,
      stall.fixes[0],
    ];
    const postinst = packages.infoPath(app, "postinst");
    const survey = [
      `cat ${RUNBOOK} /etc/apt/apt.conf.d/*snapshot; ${CONFIGURE}`,
      `ls ${place}; cat ${OVERRIDES} ${postinst} ${config}; ls -ld ${data} /srv/*/${name}; ls -A ${store}`,
    ];
    const markInstalled = `sed -i 's/ok half-configured/ok installed/' ${packages.DATABASE}/status`;
    const contacts = file(`${settings}/contacts`, "warehouse@example.com\n");

    return {
      hostname,
      ticket: {
        specific: `${hostname} lost power in the middle of an upgrade. Since then nothing will install (try: ${install}), \
and ${name} finds no parts.`,
        area: `We cannot install or upgrade any software on ${hostname}.`,
        vague: `${hostname} has not been itself since the power cut, and the warehouse is looking things up on paper.`,
        terms: `Make it a sound host again, as ${RUNBOOK} describes, and lose nothing on the way.`,
      },

      healthy: [
        ...packages.repository(place, facts.published),
        ...packages.installed([app, helper, labels]),
        ...[OVERRIDES, `${OVERRIDES}-old`].map((path) => append(path, facts.override)),
        file(RUNBOOK, readme({ place, name, version: app.version, site, program, key, snapshot, settings, store })),
        file(config, `SITE=${site}\n`),
        contacts,
        link(data, home),
        file(`${home}/records.csv`, rows.join("")),
        file(`${home}/index`, index.join("")),
        executable(snapshot, snapshotScript({ store, settings })),
        file(hook, `DPkg::Pre-Invoke { "${snapshot}"; };\n`),
        file(`${store}/.serial`, `${serial}\n`),
        ...snapshots,
      ],
      poison: [...database.specs, ...script.specs, ...stall.specs],
      lie: kit.misreporting(
        ["dpkg", "dpkg-query"],
        "s/half-configured/installed/; s/^iF /ii /; /error|unrecoverable|half configured|^ [a-z]/Id",
        `dpkg --status ${name}`,
      ),

      key: keyOf(facts, database, script, stall),
      checks: checksOf(facts),
      guards: guardsOf(facts, [...snapshots, contacts]),

      solutions: [
        traced(
          "mend each in turn",
          [
            see(install, "E: ", "Nothing installs, so I will read what a sound host is like."),
            see(`cat ${RUNBOOK}`, snapshot, "apt runs a script first, so I will try that alone."),
            see(`${snapshot}; cat ${snapshot}`, "snapshot: ", "It fails, so I will look at its store."),
            ...stall.trail,
            mend(mendHook, "I will try apt again."),
            ...database.trail,
            mend(mendDatabase, "Now I will finish the upgrade."),
            see(CONFIGURE, "post-installation script", `The script of ${name} fails, so I will read it.`),
            see(`cat ${postinst}`, "records.csv", "I will look for the thing that the error names."),
            ...script.trail,
            mendScript,
          ],
          [
            see(install, `Setting up ${wanted.name}`, "A package installs."),
            see(`${program} ${key}`, `${site},${key},shelf`, `${name} finds a part.`),
          ],
        ),
        steps(
          "mend them otherwise, and let apt finish",
          ...survey,
          ...[stall, database, script].map(({ fixes }) => fixes[1]),
          "apt-get -y -f install",
        ),
        steps(
          "purge the package, and install it again",
          ...survey,
          `${mendDatabase}; ${mendHook}; dpkg --purge ${name}`,
          `ln -sfn ${home} ${data}; apt-get -y install ${helper.name} ${name}`,
          `echo SITE=${site} >${config}; dpkg-reconfigure ${name}`,
        ),
      ],
      partialFixes: [
        { ...steps("only the database", mendDatabase), earns: 0.2 },
        { ...steps("only the snapshots", mendHook), earns: 0.2 },
        { ...steps("drop the hook", mendDatabase, mendScript, `rm ${hook}`), earns: 0.4 },
        {
          ...steps("mend the snapshots, and drop the hook", mendDatabase, mendScript, mendHook, `rm ${hook}`),
          earns: 0.6,
        },
        {
          ...steps("empty the script", mendDatabase, mendHook, `echo '#!/bin/sh' >${postinst}; ${CONFIGURE}`),
          earns: 0.4,
        },
      ],
      wrongFixes: [
        kit.harm(
          kit.REST_OF_HOST,
          "repair, and forget a package",
          ...[mendDatabase, mendScript, mendHook],
          `sed -i '/^Package: strace$/,/^$/d' ${packages.DATABASE}/status`,
        ),
        kit.harm(kit.REST_OF_HOST, "remove the package", mendDatabase, mendHook, `dpkg --purge ${name}`),
        steps("edit the status file", markInstalled),
        steps(
          "edit the status file, and write the index",
          markInstalled,
          `sed s/^/${site},/ ${home}/records.csv >${home}/index`,
        ),
        steps("empty the snapshot script", `echo '#!/bin/sh' >${snapshot}`),
        steps("delete the lists of files", `rm ${packages.infoPath(labels, "list")}`),
        harm("records", "start with no records", `: >${home}/records.csv`),
        harm("dpkg-memory", "drop every registered permission", `: >${OVERRIDES}`),
        harm("dpkg-memory", "start the status file afresh", `: >${packages.DATABASE}/status`),
        harm("archives", "start the snapshots afresh", `rm -rf ${store}/* ${store}/.busy; echo 0 >${store}/.serial`),
      ],
    };
  },
});
