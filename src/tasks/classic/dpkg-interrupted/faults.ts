import * as kit from "../../kit.ts";
import { append, file, link, packages } from "../../kit.ts";
import type { Facts } from "./facts.ts";

export interface Fault {
  readonly specs: readonly kit.FileSpec[];
  /** Two honest ways to remove it. */
  readonly fixes: readonly [string, string];
}

export const OVERRIDES = `${packages.DATABASE}/statoverride`;

/** dpkg unpacks nothing: its journal is torn, a list of files is, or it has a permission for an account that is gone. */
export function databaseFault({ app, labels, place }: Facts, random: kit.Random): Fault {
  const [journal, list] = [`${packages.DATABASE}/updates/0000`, packages.infoPath(labels, "list")];
  const [deb, gone] = [packages.debPath(place, labels), random.pick(["spooler", "faxd", "tapeop"])];
  return random.pick<Fault>([
    {
      specs: [file(journal, `Package: ${app.name}\nStatus: install ok half-configured\nArchitecture: all\nVers`)],
      fixes: [`rm ${journal}`, `mv ${journal} /root`],
    },
    {
      specs: [file(list, `/.\n/opt\n/opt/${labels.name.slice(0, 4)}`)],
      fixes: [
        `rm ${list}; dpkg -i ${deb}`,
        `dpkg-deb --fsys-tarfile ${deb} | tar -t | sed 's,^[.],,; s,/$,,; s,^$,/.,' >${list}`,
      ],
    },
    {
      specs: [append(OVERRIDES, `${gone} root 750 /var/spool/${gone}\n`)],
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
      fixes: [`ln -sfn ${home} ${data}`, `rm ${data}; mv ${home} ${data}`],
    },
    {
      specs: [
        ...state(helper, labels),
        file(config, `<<<<<<< ours\nSITE=${site}\n=======\nSITE=example\n>>>>>>> theirs\n`),
      ],
      fixes: [`echo SITE=${site} >${config}`, `sed -i '/^[<=>]/d; /example/d' ${config}`],
    },
    {
      specs: state(labels),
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
  const recount = [`echo ${serial} >${counter}`, `ls ${store} | sort -n | tail -n 1 >${counter}`] as const;
  return random.pick<Fault>([
    { specs: [file(lock, `${random.int(2000, 9000)}\n`)], fixes: [`rm ${lock}`, `mv ${lock} /root`] },
    { specs: [file(counter, "")], fixes: recount },
    { specs: [file(counter, `${serial - 1}\n`)], fixes: recount },
  ]);
}
