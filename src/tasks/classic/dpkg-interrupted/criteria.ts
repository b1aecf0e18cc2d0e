import * as kit from "../../kit.ts";
import { demand, file, packages } from "../../kit.ts";
import type { Facts } from "./facts.ts";
import { OVERRIDES } from "./faults.ts";

/** From all over the alphabet, so that a status file that was cut short or begun afresh shows. */
const DEBIAN_PACKAGES = ["adduser", "apt", "dpkg", "libc6", "openssl", "runit", "zlib1g"];
const MOST_SNAPSHOTS = 200;

function freshPackage(): packages.Package {
  const name = `probe-${kit.challenge()}`;
  return { name, version: "1.0", description: "a trial", files: [file(`/opt/${name}/word`, kit.challenge())] };
}

export function checksOf(facts: Facts): kit.Check[] {
  const { name, place, site, program, settings, data, rows, app, helper, labels, snapshot, store } = facts;
  const script = file(packages.infoPath(app, "postinst"), app.postinst ?? "", { mode: 0o755 });

  const isSnapshotTakenBy = async (look: kit.Look, action: () => Promise<unknown>): Promise<boolean> => {
    const [word, before] = [kit.challenge(), new Set(await look.files.list(store))];
    await look.install([{ kind: "file", path: `${settings}/${word}`, content: word }]);
    await action();
    const added = ((await look.files.list(store)) ?? []).filter((entry) => !before.has(entry));
    const copies = added.slice(0, MOST_SNAPSHOTS).map((entry) => look.files.text(`${store}/${entry}/${word}`));
    return (await Promise.all(copies)).includes(word);
  };
  const finds = async (look: kit.Look, row: string) =>
    (await look.subject([program, row.split(",")[0] ?? ""])).stdout === `${site},${row}`;

  // An installation is dear, so each look has one.
  return kit.weigh({
    causes: [
      {
        id: "database",
        claim: "dpkg can install a package, and knows the files of those that it has.",
        only: "as-left",
        async test(look) {
          const known = ((await look.files.text(packages.infoPath(labels, "list"))) ?? "").split("\n");
          const isWhole = labels.files.every(({ path }) => known.includes(path));
          demand(isWhole, `dpkg does not know the files of ${labels.name}.`);
          const [fresh, path] = [freshPackage(), `/run/${kit.challenge()}.deb`];
          await look.install([{ kind: "file", path, content: packages.debOf(fresh) }]);
          await look.subject(["/usr/bin/dpkg", "--install", path]);
          demand(await packages.areInstalled(look, [fresh]), "dpkg cannot install a package.");
        },
      },
      {
        id: "configured",
        claim: `${name} is configured by its own script, which can run again, and finds its records.`,
        only: "rebooted",
        async test(look) {
          await packages.demandInstalled(look, [app, helper]);
          await kit.demandKept(look, script);
          demand(await finds(look, kit.nth(rows, rows.length - 1)), `${name} does not find its records.`);
          const row = `P${kit.challenge()},shelf 9\n`;
          await look.install([{ kind: "append", path: `${data}/records.csv`, content: row }]);
          await look.subject([script.path, "configure", app.version]);
          demand(await finds(look, row), "Its script would fail at the next upgrade.");
        },
      },
      {
        id: "snapshots",
        claim: "A snapshot of the settings can be taken.",
        only: "rebooted",
        test: async (look) =>
          demand(await isSnapshotTakenBy(look, () => look.subject(["/usr/bin/env", snapshot])), "None is taken."),
      },
    ],
    outcome: {
      id: "installs",
      claim: "Nothing is half installed, and apt-get takes a snapshot and installs a new package.",
      only: "rebooted",
      async test(look) {
        const { stdout } = await look.subject(["/usr/bin/dpkg", "--audit"]);
        demand(stdout === "", "dpkg --audit finds fault.");
        const fresh = freshPackage();
        await packages.publish(look, place, facts.published, [fresh]);
        const isTaken = await isSnapshotTakenBy(look, () => packages.aptGet(look, "install", fresh.name));
        demand(await packages.areInstalled(look, [fresh]), "apt-get cannot install a package.");
        demand(isTaken, "apt-get takes no snapshot.");
      },
    },
  });
}

export function guardsOf(facts: Facts, kept: readonly kit.FileSpec[]): kit.Guard[] {
  const { place, published, home, oldHome, data, rows, labels, override } = facts;
  return [
    {
      id: "records",
      claim: "The site's records are intact.",
      async test(look) {
        // Moving them to where the package expects them is a repair.
        const texts = await Promise.all([home, oldHome, data].map((where) => look.files.text(`${where}/records.csv`)));
        const isKept = texts.some((text) => rows.every((row) => text?.includes(row)));
        demand(isKept, "Records are lost.");
      },
    },
    {
      id: "dpkg-memory",
      claim: "dpkg has forgotten no package, and no permission that is in use.",
      async test(look) {
        const states = await packages.states(look);
        const lost = [...DEBIAN_PACKAGES, labels.name].find((name) => !states.has(name));
        demand(!lost, `dpkg has forgotten ${lost}.`);
        demand((await look.files.text(OVERRIDES))?.includes(override), "A registered permission is lost.");
      },
    },
    {
      ...kit.keepsFiles("archives", "The contacts, the earlier snapshots and the published releases are intact.", [
        ...kept,
        ...packages.archives(place, published),
      ]),
      outlastsChecks: true,
    },
  ];
}
