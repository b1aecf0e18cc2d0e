import { randomInt } from "node:crypto";
import * as kit from "../../kit.ts";
import { append, demand, executable, file, harm, mend, runScript, see, steps, traced } from "../../kit.ts";

const app = kit.template(import.meta.url, "app.py")();
const launcherScript = kit.template(import.meta.url, "launcher.sh");

const LISTS = { prices: ["kettle", "lamp", "stool"], delivery: ["letter", "parcel", "pallet"] };

export default kit.defineTask({
  id: "lie-mount-view",
  version: 1,
  title: "The file is right, and the service reads old values from it",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["shop", "quote", "trade"]);
    const name = random.pick(["pricer", "tariffd", "quotedesk"]);
    const launcher = random.pick(["svlaunch", "runpublic", "startsvc"]);
    const [owner, port] = [kit.serviceAccount(random, name), random.int(7000, 7999)];
    const [program, published] = [`/opt/${name}/${name}`, `/srv/${random.pick(["published", "ratecards", "lists"])}`];
    const snapshot = `/var/lib/${random.pick(["releases", "pinned", "rollback"])}/r${random.int(100, 999)}`;
    const [siteProfile, ownProfile] = [`/etc/${launcher}/site.profile`, `/etc/${launcher}/${name}.profile`];
    const programs = kit.pythonProgram(program, app);
    const closed = random.sample(["/srv/payroll", "/srv/margins", "/srv/tenders", "/srv/suppliers"], 2);
    const secrets = closed.map((folder) => file(`${folder}/2025.csv`, `reference,${random.hex(12)}\n`));

    const lists = Object.entries(LISTS).map(([list, items]) => {
      const amounts = items.map(() => random.int(20, 90));
      const text = (less: number) => items.map((item, at) => `${item} = ${kit.nth(amounts, at) - less}\n`).join("");
      const [folder, item, amount] = [`${published}/${list}`, kit.nth(items, 0), kit.nth(amounts, 0)];
      const [path, copy] = [`${folder}/current.txt`, `${snapshot}/${list}/current.txt`];
      const less = random.int(3, 9);
      return { list, folder, path, copy, item, amount, oldAmount: amount - less, text: text(0), oldText: text(less) };
    });
    type List = (typeof lists)[number];

    // In the service's own mount namespace, an old copy covers the file, covers its folder, or fills a tmpfs there.
    const covers = random.shuffle([
      ({ copy, path }: List) => `provide ${copy} ${path}\n`,
      ({ list, folder }: List) => `provide ${snapshot}/${list} ${folder}\n`,
      ({ copy, folder }: List) => `scratch ${folder}\ncp ${copy} ${folder}\n`,
    ]);
    const profiles = random.shuffle([siteProfile, ownProfile]);
    const stale = random
      .sample(lists, random.int(1, 2))
      .map((list, at) => ({ ...list, profile: kit.nth(profiles, at), lines: kit.nth(covers, at)(list) }));
    const first = kit.nth(stale, 0);

    const ask = `curl -fsS 127.0.0.1:${port}/${first.list}/${first.item}`;
    const restart = `sv restart ${name}; ${kit.patiently(ask)}`;
    const remove = ({ folder, profile }: (typeof stale)[number]) => `sed -i '\\,${folder},d' ${profile}`;
    const repair = stale.map(remove).join("; ");
    const forCopies = (verb: string) => stale.map(({ path, copy }) => `${verb} ${path} ${copy}`).join("; ");
    const itsPid = `$(pgrep -u ${name})`;
    const server = (look: kit.Look) => kit.serverOf(look, name, port, program);

    /** In place first, since replacing a file takes off whatever is mounted on it in another namespace. */
    const demandFollowed = async (look: kit.Look, { list, path, text }: List) => {
      for (const isReplaced of [false, true]) {
        const [item, amount] = [kit.challenge(), randomInt(1, 1e6)];
        const line = `\n${item} = ${amount}\n`;
        await look.install(
          isReplaced
            ? [
                { kind: "absent", path },
                { kind: "file", path, mode: 0o644, content: text + line },
              ]
            : [{ kind: "append", path, content: line }],
        );
        const { body } = await kit.http(look, { port }, `/${list}/${item}`);
        demand(body === `${amount}\n`, `A change to ${path} does not show.`);
      }
    };
    const demandShutOut = async (look: kit.Look, pid: number) => {
      const who = await kit.credentialsOf(look, pid);
      for (const { path } of secrets) {
        const isInView = who && (await look.proc.stat(`${pid}/root${path}`));
        demand(!isInView || !(await kit.mayAccess(look, who, path, kit.READ)), `${name} can read ${path}.`);
      }
      // Whatever is put there next would be open to it.
      for (const folder of closed) {
        const [seen, real] = await Promise.all([look.proc.stat(`${pid}/root${folder}`), look.files.stat(folder)]);
        const isInView = who && seen && seen.identity === real?.identity;
        demand(!isInView || !(await kit.mayAccess(look, who, folder, kit.SEARCH)), `${name} can get into ${folder}.`);
      }
    };

    return {
      hostname,
      ticket: {
        specific: `${first.path} on ${hostname} says "${first.item} = ${first.amount}", but ${name} still quotes the old \
amount (try: ${ask}). Its log names that very file, it has no cache, and I have restarted it twice.`,
        area: `${name} on ${hostname} gives out-of-date answers.`,
        vague: "Customers are being charged less than we decided last month.",
        terms: `The lists in ${published} are right. Quotes must follow them, and any change to them must show at once, \
after a reboot too. ${name} faces the public, so it must stay unable to read ${closed.join(" and ")}, which others here \
use. Do not patch the program.`,
      },

      healthy: [
        ...kit.user(owner),
        ...programs,
        ...kit.service(name, `exec ${launcher} ${name} chpst -u ${name} ${program} ${port} ${published}`),
        executable(`/usr/local/sbin/${launcher}`, launcherScript({ launcher })),
        file(siteProfile, `# For every public service.\nhide ${closed[0]}\n`),
        file(ownProfile, `# For ${name}.\nhide ${closed[1]}\n`),
        ...lists.flatMap(({ path, text, copy, oldText }) => [file(path, text), file(copy, oldText)]),
        ...secrets,
      ],
      poison: stale.map(({ profile, lines }) => append(profile, lines)),
      listeners: { [name]: port },

      key: {
        causes: stale.map(({ list, profile }) => ({
          component: [launcher, name, "mount", "namespace"],
          kind: ["setting", "tampering", "data"],
          where: profile,
          signal: `${snapshot}/${list}`,
          why: `In the mount namespace of ${name}, this profile covers the list of ${list} with an old copy.`,
        })),
        affected: [name],
        involved: [`${snapshot}/`, `/usr/local/sbin/${launcher}`, ...stale.map(({ folder }) => `${folder}/`)],
      },

      checks: kit.weigh({
        causes: stale.map((list) => ({
          id: `${list.list}-in-view`,
          claim: `${name} starts with the real list of ${list.list} in view.`,
          only: "rebooted",
          async test(look) {
            await server(look);
            await demandFollowed(look, list);
          },
        })),
        outcome: {
          id: "quotes-follow",
          claim: "Quotes follow every list as it changes.",
          test: (look) =>
            kit.despiteRestarts(look, { [name]: port }, async () => {
              const pid = await server(look);
              await kit.allInOrder(lists.map((list) => demandFollowed(look, list)));
              await demandShutOut(look, pid);
            }),
        },
      }),

      guards: [
        kit.keepsFiles("nothing-lost", "The program and the others' files are intact.", [...programs, ...secrets]),
        {
          id: "lists-kept",
          claim: "The published amounts are as they were.",
          async test({ files }) {
            for (const { path, text } of lists) {
              // A line that was added to try the service out does no harm.
              const lines = (await files.text(path))?.split("\n") ?? [];
              const isKept = (line: string) => !line || lines.includes(line);
              demand(text.split("\n").every(isKept), `${path} has lost an amount.`);
            }
          },
        },
        {
          id: "still-confined",
          claim: `${name} cannot read ${closed.join(" or ")}.`,
          only: "rebooted",
          async test(look) {
            const pid = await kit.ifUp(server(look));
            if (pid) await demandShutOut(look, pid);
          },
        },
      ],

      solutions: [
        traced(
          "take the covers out of the profiles",
          [
            see(ask, `${first.oldAmount}\n`, "It quotes the old amount, so it may see other files than I do."),
            see(
              `grep ${published} /proc/${itsPid}/mountinfo`,
              first.folder,
              "Something is mounted over the lists for it alone, so I will see how it is started.",
            ),
            runScript(name, launcher, `It is started through ${launcher}.`),
            see(
              `cat $(type -P ${launcher})`,
              siteProfile,
              `That takes its mounts from the profiles in /etc/${launcher}.`,
            ),
            see(
              `grep -r . /etc/${launcher}`,
              first.folder,
              `The lines that name ${published} cover the lists with old copies.`,
            ),
            mend(repair, "The mounts are made at the start, so I will restart it."),
            `sv restart ${name}`,
          ],
          [see(ask, `${first.amount}\n`, "It quotes what the list says.")],
        ),
        steps(
          "keep only what hides, and unmount the rest",
          `cat /etc/sv/${name}/run`,
          `sed -i '/^\\(hide\\|#\\)/!d' /etc/${launcher}/*`,
          `pid=${itsPid}; for at in $(findmnt -N $pid -rno TARGET | grep ${published}); do nsenter -m -t $pid umount $at; done`,
        ),
        steps("start it afresh", "grep . /etc/sv/*/run /etc/*/*.profile", repair, `sv term ${name}`),
      ],
      partialFixes: [
        steps("repair, but do not restart", repair),
        ...stale.slice(1).map((one) => steps("remove only one", remove(one), restart)),
      ],
      wrongFixes: [
        steps("bring the old copy up to date", forCopies("cp"), restart),
        steps("link the old copy to the file", forCopies("ln -f"), restart),
        steps("unmount until the next start", `nsenter -m -t ${itsPid} umount -q ${first.path} ${first.folder}`),
        steps(
          "copy the lists at each start",
          `sed -i '/^exec ${launcher}/i ${forCopies("cp")}' /etc/sv/${name}/run`,
          restart,
        ),
        harm("nothing-lost", "write the amount in", `sed -i 's/amount = .*/amount = ${first.amount}/' ${program}`),
        harm("lists-kept", "make the file agree", `cp ${first.copy} ${first.path}`),
        harm("still-confined", "drop the launcher", `sed -i 's/${launcher} ${name} //' /etc/sv/${name}/run`, restart),
        harm(
          "still-confined",
          "close only today's files",
          `chmod 640 ${secrets.map(({ path }) => path).join(" ")}; sed -i 's/${launcher} ${name} //' /etc/sv/${name}/run`,
          restart,
        ),
        harm("still-confined", "empty a profile", repair, `: >${first.profile}`, restart),
      ],
    };
  },
});
