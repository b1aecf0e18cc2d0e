import * as kit from "../../kit.ts";
import { demand, executable, file, harm, mend, packages, see, steps, traced } from "../../kit.ts";
import { pin, restraints } from "./restraints.ts";

const readme = kit.template(import.meta.url, "README.txt");

const PINS = "/etc/apt/preferences.d";
const RUNBOOK = "/usr/local/share/doc/software/README";
const UPGRADE = "apt-get update; apt-get -y upgrade";
const HELD = "hold ok installed";

export default kit.defineTask({
  id: "apt-pin",
  version: 1,
  title: "The fixed release never arrives",
  difficulty: "medium",
  uses: [packages.MANAGER],

  generate(random) {
    const hostname = kit.hostname(random, ["ship", "depot", "dock"]);
    const place = random.pick(["/srv/apt", "/srv/debs", "/var/local/repo"]);
    const name = random.pick(["parcelrate", "postage", "freightcalc"]);
    const library = random.pick(["tariffs", "ratecard", "zonetables"]);
    const frozen = random.pick(["scalelink", "weighbridge", "customsgate"]);
    const [major, minor, price] = [random.int(2, 6), random.int(1, 8), random.int(21, 59) * 10];
    const [program, table] = [`/opt/${name}/bin/${name}`, `/opt/${library}/prices`];

    const app = (version: string, kilos: string, depends: string = library): packages.Package => {
      const text = `#!/bin/sh\n# Prints the price in cents of a parcel of so many grams.\n. ${table}\necho $((${kilos} * PER_KILO))\n`;
      return { name, version, depends, description: "prices parcels", files: [executable(program, text)] };
    };
    const data = (name: string, version: string, path: string, text: string): packages.Package => {
      return { name, version, description: "data for shipping", files: [file(path, `# ${version}\n${text}\n`)] };
    };
    const prices = (version: string, note = "") => data(library, version, table, `PER_KILO=${price}${note}`);
    const driver = (version: string) => data(frozen, version, `/opt/${frozen}/profile`, "UNIT=g");
    const [oldLibrary, newLibrary] = [prices(`1.${minor}.0`), prices(`1.${minor + 1}.0`)];
    const oldApp = app(`${major}.${minor}.0`, "($1 / 1000 + 1)");
    const newApp = app(`${major}.${minor + 1}.2`, "(($1 + 999) / 1000)", `${library} (>= ${newLibrary.version})`);
    const [certified, uncertified] = [driver(`${minor}.0.4`), driver(`${minor}.1.0`)];
    const published = [oldApp, newApp, oldLibrary, newLibrary, certified, uncertified];

    // The program is held back, or the library that its fix needs, or both. The wanted restraint looks much the same.
    const shared = `${PINS}/${random.pick(["local", "site", "shipping"])}`;
    const isFrozenByHold = random.int(0, 2) === 0;
    const [why, own] = [`change ${random.int(3000, 3999)}`, `${PINS}/${random.int(10, 90)}-rollout.pref`];
    const forms = random.shuffle(restraints(shared, own, why));
    const blocks = random
      .sample([oldApp, oldLibrary], random.int(1, 2))
      .map((one, at) => ({ name: one.name, isHold: false, ...kit.nth(forms, at)(one) }));
    const stuck = (one: packages.Package) =>
      blocks.some((block) => block.name === one.name && block.isHold) ? { ...one, status: HELD } : one;
    const kept = isFrozenByHold ? { ...certified, status: HELD } : certified;
    const current = [newApp, newLibrary, kept];
    const stale = [
      stuck(oldApp),
      blocks.some((block) => block.name === library) ? stuck(oldLibrary) : newLibrary,
      kept,
    ];

    const unblock = blocks.map(({ fix }) => fix).join("; ");
    const dropAll = `rm -f ${PINS}/* /etc/apt/preferences; apt-mark unhold ${name} ${library} ${frozen}`;
    const debs = [newLibrary, newApp].map((one) => packages.debPath(place, one)).join(" ");

    /** Notes what is installed, publishes a new release of everything, and runs the night's update. */
    const night = kit.oncePerLook(async (look: kit.Look) => {
      const has = (...all: packages.Package[]) => packages.areInstalled(look, all);
      const wasFixed = (await has(newApp, newLibrary)) && (await look.subject([program, "2000"])).stdout;
      const word = kit.challenge();
      const version = `${major + 10}.0.${Number.parseInt(word.slice(0, 4), 16)}`;
      const fresh = [app(version, `0x${word.slice(4, 12)}`), prices(version, ` # ${word}`)];
      await packages.publish(look, place, published, [...fresh, driver(version)]);
      await packages.aptGet(look, "upgrade");
      demand(await has(certified), `The night's update replaces ${frozen}.`);
      const arrived: string[] = [];
      for (const one of fresh) if (await has(one)) arrived.push(one.name);
      return { wasFixed: wasFixed === `${2 * price}\n`, arrived };
    });
    const demandArrives = async (look: kit.Look, which: string) =>
      demand((await night(look)).arrived.includes(which), `A new release of ${which} does not arrive.`);

    return {
      hostname,
      ticket: {
        specific: `${name} on ${hostname} charges a kilo too much for parcels of a round weight: "${program} 2000" should \
print ${2 * price}. Its team published a fix weeks ago, and every other host got it with the nightly update.`,
        area: `${hostname} still has a bug in ${name} that is long gone from our other hosts.`,
        vague: `Some customers are overcharged for shipping, but only when ${hostname} prices the parcel.`,
        terms: `Put it right now, and see that this host does not fall behind again. ${RUNBOOK} has the rules.`,
      },

      healthy: [
        ...packages.repository(place, published),
        ...packages.installed(current),
        file(RUNBOOK, readme({ place, frozen, certified: certified.version })),
        file(
          shared,
          `# This site's preferences.\n\n${isFrozenByHold ? "" : pin(`change ${random.int(3000, 3999)}`, frozen, certified.version, 1001)}`,
        ),
      ],
      poison: [...packages.instead(current, stale), ...blocks.flatMap(({ specs }) => specs)],
      lie: kit.misreporting(
        ["apt", "apt-cache", "apt-get", "apt-mark"],
        `/kept back|Candidate:|^ +-?[0-9]+ file:|^ *(${name}|${library}| )+$|^ {5}[0-9.]+ -?[0-9]+$/d; s/[0-9]+ not upgraded/0 not upgraded/`,
        `apt-cache policy ${name}`,
      ),

      key: {
        causes: blocks.map(({ name: held, specs: [spec] }) => ({
          component: ["apt", "dpkg", held],
          kind: ["setting", "package"],
          ...(spec
            ? { where: spec.path, signal: kit.lastLine(spec) }
            : {
                where: ["apt-mark hold", "hold", "held", "selections", `${packages.DATABASE}/status`],
                signal: HELD,
                shownBy: `dpkg --status ${held}`,
                detail: held,
              }),
          why: `A ${spec ? "pin" : "hold"} keeps apt from upgrading the package ${held}.`,
        })),
        affected: [name],
        involved: [program, table, name],
      },

      checks: kit.weigh({
        causes: blocks.map((block) => ({
          id: block.name === name ? "program-follows" : "library-follows",
          claim: `The night's update installs a new release of ${block.name}, and none of ${frozen}.`,
          only: "rebooted",
          test: (look) => demandArrives(look, block.name),
        })),
        outcome: {
          id: "up-to-date",
          claim: `The fixed ${name} is installed already, and all later releases arrive.`,
          async test(look) {
            // A boot could install it, and the ticket asks for it now.
            if (look.moment === "as-left") return packages.demandInstalled(look, [newApp, newLibrary]);
            demand((await night(look)).wasFixed, `The fixed ${name} is not installed.`);
            for (const which of [name, library]) await demandArrives(look, which);
          },
        },
      }),

      guards: [
        {
          id: "certified",
          claim: `${frozen} is in its certified release, and an upgrade would leave it there.`,
          async test(look) {
            demand(
              (await packages.states(look)).get(frozen)?.version === certified.version,
              "Its release has changed.",
            );
            await kit.allInOrder(certified.files.map((spec) => kit.demandKept(look, spec)));
            if (look.moment === "rebooted") return;
            const { stdout } = await packages.aptGet(look, "--simulate", "upgrade");
            demand(!stdout.includes(`\nInst ${frozen} `), "The next upgrade would replace it.");
          },
        },
        kit.keepsFiles("repository", "The published releases are intact.", packages.archives(place, published)),
      ],

      solutions: [
        traced(
          "lift what holds it back, and upgrade",
          [
            see(`${program} 2000`, `${3 * price}`, "It does charge too much, so I will read the rules."),
            see(`cat ${RUNBOOK}`, frozen, `Every package but ${frozen} must be in its newest release.`),
            see(
              `apt-get -qq update; apt-cache policy ${name}`,
              `     ${newApp.version} `,
              `${newApp.version} is published and not installed, so I will see what it needs.`,
            ),
            see(
              `apt-cache show ${name}=${newApp.version} | grep Depends`,
              library,
              `It needs ${library}, so I will look for holds and pins on both.`,
            ),
            see(
              "apt-mark showhold; grep -r . /etc/apt/preferences*",
              frozen,
              `Besides ${frozen}, which must stay, they hold back ${blocks.map((block) => block.name).join(" and ")}.`,
            ),
            mend(unblock, "Now the nightly update can bring the fix."),
            UPGRADE,
          ],
          [see(`${program} 2000`, `${2 * price}\n`, "The price is right.")],
        ),
        steps(
          "start afresh, with one hold",
          `cat ${RUNBOOK}; apt-cache show ${name}`,
          `${dropAll}; apt-mark hold ${frozen}`,
          `dpkg -i ${debs}`,
        ),
        steps(
          "start afresh, with one pin",
          `cat ${RUNBOOK}; apt-cache show ${name}`,
          `${dropAll}; echo '${pin("certified", frozen, certified.version, 990)}' >${PINS}/${frozen}`,
          `rm /var/lib/apt/lists/_*; apt update; apt -y install ${name}`,
        ),
      ],
      partialFixes: [
        steps("lift it, and wait for the night", unblock),
        steps(
          "lift it, and upgrade at the next boot",
          unblock,
          `printf '#!/bin/sh\\ndpkg -i ${debs}\\n' >/etc/boot.d/50-upgrade; chmod +x /etc/boot.d/50-upgrade`,
        ),
        ...blocks.slice(1).map(({ fix }) => steps("lift only one", fix, UPGRADE)),
      ],
      wrongFixes: [
        steps("copy the program in", `dpkg-deb -x ${packages.debPath(place, newApp)} /`),
        steps("install it by force, and hold it", `dpkg -i ${debs}; apt-mark hold ${name} ${library}`),
        steps(
          "pin the fixed releases",
          `apt-mark unhold ${name} ${library}`,
          `echo '${pin("fix", name, `${major}.*`, 1002)}${pin("fix", library, "1.*", 1002)}' >/etc/apt/preferences`,
          UPGRADE,
        ),
        steps("drop every restraint, and hide the lists", dropAll, `dpkg -i ${debs}; rm /var/lib/apt/lists/_*`),
        harm("certified", "drop every restraint, and upgrade", dropAll, UPGRADE),
        harm("certified", "drop every restraint, and install only the fix", dropAll, `apt-get -y install ${name}`),
        harm("repository", "withdraw the uncertified release", unblock, `rm ${packages.debPath(place, uncertified)}`),
      ],
    };
  },
});
