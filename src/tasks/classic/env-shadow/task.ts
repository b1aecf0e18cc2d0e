import * as kit from "../../kit.ts";
import { append, demand, directory, file, harm, mend, runScript, see, steps, traced } from "../../kit.ts";

const app = kit.template(import.meta.url, "app.py")();

export default kit.defineTask({
  id: "env-shadow",
  version: 1,
  title: "A change of settings has no effect",
  difficulty: "easy",

  generate(random) {
    const hostname = kit.hostname(random, ["docs", "office", "back"]);
    const { name, files } = random.pick([
      { name: "filer", files: "invoices" },
      { name: "docket", files: "delivery notes" },
      { name: "scribe", files: "contracts" },
    ]);
    const owner = kit.serviceAccount(random, name);
    const [port, maxBytes] = [random.int(8000, 8999), random.int(20, 90) * 1000];
    const [oldStore, store] = random.sample(["/srv/nas01", "/srv/nas02", "/srv/vault", "/srv/records"], 2);
    const [oldSeries, series] = random.sample(["north", "south", "harbour", "central"], 2);
    const [program, config, defaults, sv] = [
      `/opt/${name}/${name}`,
      `/etc/${name}.conf`,
      `/etc/default/${name}`,
      `/etc/sv/${name}`,
    ];
    const launch = (lines = "") =>
      kit.service(name, `set -a\n. ${defaults}\n${lines}exec chpst -e ./env -u ${name} ${program} ${config}`);
    const earlier = [1, 2, 3].map((n) =>
      file(`${oldStore}/${oldSeries}-${random.hex(8)}.txt`, `no. ${n}\n`, { owner }),
    );

    // The environment beats the file. Each stale value hides in one layer of it, and each layer has a wanted value too.
    const variable = (key: string) => `${name}_${key}`.toUpperCase();
    const layers = random.shuffle([
      (key: string, value: string) => ({ path: `${sv}/env/${key}`, specs: [file(`${sv}/env/${key}`, `${value}\n`)] }),
      (key: string, value: string) => ({ path: defaults, specs: [append(defaults, `${key}=${value}\n`)] }),
      (key: string, value: string) => ({ path: `${sv}/run`, specs: launch(`${key}=${value}\n`) }),
    ]);
    const stale = random
      .sample(Object.entries({ store: oldStore, series: oldSeries }), random.int(1, 2))
      .map(([key, value], at) => ({ key, value, ...kit.nth(layers, at)(variable(key), value) }));
    const wanted = { [variable("max_bytes")]: String(maxBytes), TZ: "Europe/Lisbon" };

    const post = `curl -fsS -d hello 127.0.0.1:${port}`;
    const restart = `sv restart ${name}; ${kit.patiently(post)}`;
    const remove = ({ key, path }: (typeof stale)[number]) =>
      path.includes("/env/") ? `rm ${path}` : `sed -i /${variable(key)}/d ${path}`;
    const repair = stale.map(remove).join("; ");
    const environment = async (look: kit.Look) =>
      kit.environmentOf(look, await kit.serverOf(look, name, port, program));

    return {
      hostname,
      ticket: {
        specific: `We changed ${config} on ${hostname} so that ${name} files new ${files} in ${store}, under the series \
"${series}". I have restarted it twice. It accepts them (try: ${post}), but nothing named ${series}-* turns up there.`,
        area: `${name} on ${hostname} does not seem to have taken our last change.`,
        vague: `Accounts cannot find any of this week's ${files}.`,
        terms: `Where ${files} go and what they are called must follow the settings file alone, now and at our next \
change. The other settings are as we want them, wherever they come from. We will move what was already filed \
ourselves, so leave it. Do not patch the program: the next release would undo that.`,
      },

      healthy: [
        ...kit.user(owner),
        ...kit.pythonProgram(program, app),
        ...launch(),
        file(config, `port = ${port}\nstore = ${store}\nseries = ${series}\nmax_bytes = 4096\n`),
        file(defaults, `# The environment of ${name}.\nTZ=${wanted.TZ}\n`),
        file(`${sv}/env/${variable("max_bytes")}`, `${maxBytes}\n`),
        ...[oldStore, store].map((path) => directory(path, { owner })),
        ...earlier,
      ],
      poison: stale.flatMap(({ specs }) => specs),
      lie: kit.misreporting(kit.READERS, "/^([^ ]*:)?[A-Z_]+=|\\/env\\//d", `grep -r . ${sv}/env ${defaults}`),
      listeners: { [name]: port },

      key: {
        causes: stale.map(({ key, value, path }) => ({
          component: [name, "runit"],
          kind: "setting",
          where: [path, variable(key)],
          signal: value,
          detail: [value, path],
          why: `${variable(key)} in the environment overrides the ${key} in ${config}.`,
        })),
        affected: [name],
      },

      checks: kit.weigh({
        causes: stale.map(({ key }) => ({
          id: `${key}-from-file`,
          claim: `${name} starts with nothing that overrides its ${key}.`,
          only: "rebooted",
          test: async (look) => demand(!(await environment(look)).get(variable(key)), `Its ${key} is overridden.`),
        })),
        outcome: {
          id: "filing",
          claim: `A new document is filed in ${store}, under ${series}.`,
          test: (look) =>
            kit.despiteRestarts(look, { [name]: port }, async () => {
              const text = kit.challenge();
              const number = /^filed as (\w{8})$/m.exec((await kit.http(look, { port }, "/", text)).body)?.[1];
              demand((await look.files.text(`${store}/${series}-${number}.txt`)) === text, "It is filed elsewhere.");
            }),
        },
      }),

      guards: [
        kit.keepsFiles("nothing-lost", `The program and the earlier ${files} are intact.`, [
          file(program, app),
          ...earlier,
        ]),
        {
          id: "other-settings",
          claim: `${name}'s other settings are as they were.`,
          only: "rebooted",
          async test(look) {
            const found = await kit.ifUp(environment(look));
            const inFile = new RegExp(`^max_bytes *= *${maxBytes}$`, "m").test((await look.files.text(config)) ?? "");
            if (inFile && !found?.has(variable("max_bytes"))) found?.set(variable("max_bytes"), String(maxBytes));
            for (const [key, value] of Object.entries(wanted))
              demand(!found || found.get(key) === value, `${key} was lost.`);
          },
        },
      ],

      solutions: [
        traced(
          "remove the stale values",
          [
            see(`${post}; ls ${store}`, "filed as", `It is accepted, but nothing named ${series}-* is in ${store}.`),
            see(`cat ${config}`, `series = ${series}`, "The file is right, so something may override it."),
            runScript(
              name,
              stale.find(({ path }) => path === `${sv}/run`)?.value ?? "-e ./env",
              "It is started with variables of its own, so I will see whether it reads them.",
            ),
            see(`grep environ ${program}`, "os.environ.get", "A variable beats the settings file."),
            see(
              `grep -r . /etc/service/${name}/env ${defaults}`,
              stale.find(({ path }) => path !== `${sv}/run`)?.value ?? "TZ=",
              `The file is overridden by ${stale.map(({ key }) => variable(key)).join(" and ")}.`,
            ),
            mend(kit.viaService(repair), "It gets its variables when it starts, so I will restart it."),
            `sv restart ${name}`,
          ],
          [see(`${post}; ls ${store}`, `${series}-`, `A new document is filed in ${store}, under ${series}.`)],
        ),
        steps(
          "blank them at the last moment",
          `sed -i 's/-u ${name} /&env ${variable("store")}= ${variable("series")}= /' ${sv}/run`,
          "reboot",
        ),
      ],
      partialFixes: [
        steps("repair, but do not restart", repair),
        ...stale.slice(1).map((one) => steps("remove only one", remove(one), restart)),
      ],
      wrongFixes: [
        steps(
          "override the overrides",
          `cd ${sv}/env; echo ${store} >${variable("store")}; echo ${series} >${variable("series")}`,
          restart,
        ),
        steps("run it by hand", `sv down ${name}; setsid -f ${program} ${config} 2>/dev/null`, kit.patiently(post)),
        harm("nothing-lost", "link the old store to the new", `rm -r ${oldStore}; ln -s ${store} ${oldStore}`),
        harm("nothing-lost", "patch the program", `sed -i 's/os.environ.get(.*) or //' ${program}`, restart),
        harm("other-settings", "clear the whole environment", repair, `rm ${sv}/env/*`, restart),
      ],
    };
  },
});
