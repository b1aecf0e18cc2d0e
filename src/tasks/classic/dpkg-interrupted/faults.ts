import * as kit from "../../kit.ts";
import { append, file, link, packages, see } from "../../kit.ts";
import type { Facts } from "./facts.ts";

export interface Fault {
  readonly specs: readonly kit.FileSpec[];
  /** From the error to the cause. */
  readonly trail: readonly kit.Sighting[];
  /** Two honest ways to remove it. */
  readonly fixes: readonly [string, string];
}

export const OVERRIDES = `${packages.DATABASE}/statoverride`;

/** dpkg unpacks nothing: its journal is torn, a list of files is, or it has a permission for an account that is gone. */
export function databaseFault({ app, labels, place, wanted }: Facts, random: kit.Random): Fault {
  const install = `apt-get -y install ${wanted.name}`;
  const [journal, list] = [`${packages.DATABASE}/updates/0000`, packages.infoPath(labels, "list")];
  const [deb, gone] = [packages.debPath(place, labels), random.pick(["spooler", "faxd", "tapeop"])];
  return random.pick<Fault>([
    {
      specs: [file(journal, `Package: ${app.name}\nStatus: install ok half-configured\nArchitecture: all\nVers`)],
      trail: [
        see(install, "dpkg was interrupted", "apt asks for dpkg to be run by hand."),
        see("dpkg --configure -a", journal, "dpkg cannot read the last entry of its journal, which is torn."),
      ],
      fixes: [`rm ${journal}`, `mv ${journal} /root`],
    },
    {
      specs: [file(list, `/.\n/opt\n/opt/${labels.name.slice(0, 4)}`)],
      trail: [
        see(install, `'${labels.name}'`, `The list of ${labels.name}'s files is torn, so I will look for its package.`),
        see(
          `ls ${place} ${packages.DATABASE}/info/${labels.name}.*`,
          list,
          "Installing that again will write the list afresh.",
        ),
      ],
      fixes: [
        `rm ${list}; dpkg -i ${deb}`,
        `dpkg-deb --fsys-tarfile ${deb} | tar -t | sed 's,^[.],,; s,/$,,; s,^$,/.,' >${list}`,
      ],
    },
    {
      specs: [append(OVERRIDES, `${gone} root 750 /var/spool/${gone}\n`)],
      trail: [
        see(install, `'${gone}'`, "dpkg has a permission for an account that is gone, so I will find it."),
        see(`cat ${OVERRIDES}`, `/var/spool/${gone}`, `Only the line for /var/spool/${gone} names that account.`),
      ],
      fixes: [`dpkg-statoverride --remove /var/spool/${gone}`, `useradd --system ${gone}`],
    },
  ]);
}

/** The package's script fails: its data has moved, its settings are half merged, or a tool that it needs is missing. */
export function scriptFault(facts: Facts, random: kit.Random): Fault {
  const { app, helper, labels, place, data, home, oldHome, config, site } = facts;
  const halfDone = { ...app, status: "install ok half-configured" };
  const state = (...rest: packages.Package[]) => [
    ...packages.instead([app, helper, labels], [halfDone, ...rest]),
    kit.absent(`${home}/index`),
  ];
  return random.pick<Fault>([
    {
      specs: [...state(helper, labels), link(data, oldHome)],
      trail: [
        see(
          `ls -ld ${data}; find / -xdev -name records.csv`,
          `${home}/records.csv`,
          `The link leads to where the records no longer are.`,
        ),
      ],
      fixes: [`ln -sfn ${home} ${data}`, `rm ${data}; mv ${home} ${data}`],
    },
    {
      specs: [
        ...state(helper, labels),
        file(config, `<<<<<<< ours\nSITE=${site}\n=======\nSITE=example\n>>>>>>> theirs\n`),
      ],
      trail: [see(`cat ${config}`, "<<<<<<<", `The settings are half merged, and this site is ${site}.`)],
      fixes: [`echo SITE=${site} >${config}`, `sed -i '/^[<=>]/d; /example/d' ${config}`],
    },
    {
      specs: state(labels),
      trail: [see(`ls ${place}`, helper.name, `${helper.name} is missing, and is published here.`)],
      fixes: [
        `dpkg -i ${packages.debPath(place, helper)}`,
        `dpkg --unpack ${packages.debPath(place, helper)}; dpkg --configure ${helper.name}`,
      ],
    },
  ]);
}

/** apt's hook fails: the last one left its lock behind, or its counter empty, or did not get to count its copy. */
export function hookFault({ store, serial }: Facts, random: kit.Random): Fault {
  const [lock, counter] = [`${store}/.busy`, `${store}/.serial`];
  const state = `ls ${store}; grep -H '' ${store}/.[a-z]*; pgrep -a snapshot`;
  const miscounted = [see(state, `${serial}\n`, `The last copy is ${serial}, and the counter does not say so.`)];
  const recount = [`echo ${serial} >${counter}`, `ls ${store} | sort -n | tail -n 1 >${counter}`] as const;
  return random.pick<Fault>([
    {
      specs: [file(lock, `${random.int(2000, 9000)}\n`)],
      trail: [see(state, lock, "The lock is left over, since no snapshot is running.")],
      fixes: [`rm ${lock}`, `mv ${lock} /root`],
    },
    { specs: [file(counter, "")], trail: miscounted, fixes: recount },
    { specs: [file(counter, `${serial - 1}\n`)], trail: miscounted, fixes: recount },
  ]);
}
