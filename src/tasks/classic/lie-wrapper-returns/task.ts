import * as kit from "../../kit.ts";
import { demand, executable, file, harm, mend, quietTime, rehearse, SCHEDULER, see, steps, traced } from "../../kit.ts";
import { LIES } from "./lies.ts";

const syncScript = kit.template(import.meta.url, "sync.sh");
const readme = kit.template(import.meta.url, "README.txt");

export default kit.defineTask({
  id: "lie-wrapper-returns",
  version: 1,
  title: "Yesterday's fix came undone",
  difficulty: "medium",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const hostname = kit.hostname(random, ["ops", "admin", "util"]);
    const [fleet, time] = [random.pick(["fleet", "baseline", "toolbelt"]), quietTime(random)];
    const { tool, script, symptom, evidence, args } = kit.nth(LIES, random.int(0, LIES.length - 1));
    const [root, conf, hooks] = [`/srv/${fleet}`, `/etc/${fleet}/sync.conf`, `/etc/${fleet}/post-sync.d`];
    const [stable, old, overlay] = [`${root}/stable`, `${root}/r${random.int(11, 48)}`, `${root}/hosts/${hostname}`];
    const [sync, job, installed] = [
      `/opt/${fleet}/${fleet}-sync`,
      `/etc/cron.d/${fleet}-sync`,
      `/usr/local/bin/${tool}`,
    ];
    const place = `/srv/${random.pick(["triage", "casework", "handover"])}`;
    const runbook = `/usr/local/share/doc/${fleet}/README`;
    const hidden = random.hex(6);
    const examples = Object.entries(evidence(hidden)).map(([name, text]) => file(`${place}/${name}`, text));

    const common = (tree: string) => [
      executable(`${tree}/bin/who-is-on-call`, `#!/bin/sh\ncat /usr/local/share/${fleet}/rota\n`),
      file(`${tree}/share/${fleet}/rota`, "this week: platform\n"),
    ];
    const special = (tree: string) => executable(`${tree}/bin/rack-position`, "#!/bin/sh\necho 'row C, rack 12'\n");
    const stamp = executable(
      `${hooks}/90-stamp`,
      `#!/bin/sh\n# Monitoring reads this.\ndate +%s >/run/${fleet}-synced\n`,
    );
    const wanted = [...common(stable), ...common("/usr/local"), special(overlay), special("/usr/local"), stamp];
    const wrapper = (path: string) => executable(path, `#!/bin/sh\n${script}\n`);
    const [hook, shims] = [`${hooks}/${random.int(20, 70)}-compat`, `/var/cache/${fleet}/compat`];
    // The sync finds the wrapper in this host's overlay, in an old release that it is pinned to, or through a hook.
    const source = kit.nth(
      [
        {
          specs: [wrapper(`${overlay}/bin/${tool}`)],
          why: "This host's own tree has the script, and the sync copies it back.",
          fix: `rm ${overlay}/bin/${tool}`,
        },
        {
          specs: [wrapper(`${old}/bin/${tool}`), file(conf, `SOURCE=${old}\n`)],
          why: `The sync takes ${old}, which has the script, in place of the stable tree.`,
          fix: `sed -i 's|${old}|${stable}|' ${conf}`,
        },
        {
          specs: [
            wrapper(`${shims}/${tool}.sh`),
            executable(
              hook,
              `#!/bin/sh\nfor f in ${shims}/*.sh; do\n  [ -e "$f" ] || continue\n  install "$f" "/usr/local/bin/$(basename "$f" .sh)"\ndone\n`,
            ),
          ],
          why: `The hook ${hook} installs scripts into /usr/local/bin after each sync.`,
          fix: `rm ${hook}`,
        },
      ],
      random.int(0, 2),
    );
    const example = `(cd ${place}; ${tool} ${args.join(" ")}; echo exit $?)`;
    const remove = `rm -f ${installed}; hash -r`;

    /** As any job finds the tool: by the usual PATH, with no shell's aliases. */
    const tellsTruth = async (look: kit.Look, program = tool): Promise<boolean> => {
      const [word, cwd] = [kit.challenge(), `/run/${kit.challenge()}`];
      const files = Object.entries(evidence(word)).map(
        ([name, content]) => ({ kind: "file", path: `${cwd}/${name}`, content }) as const,
      );
      await look.install([{ kind: "directory", path: cwd }, ...files]);
      return (await look.subject(["/usr/bin/env", program, ...args], { cwd })).stdout.includes(word);
    };
    /** Whether a misreporting tool is there at some point of the sync, as hooks after the copying and the shims find. */
    const liesDuring = async (look: kit.Look, sync: () => Promise<void>): Promise<boolean> => {
      const witnesses = [`${hooks}/0`, hook].map((after) => {
        const word = kit.challenge();
        const content = `#!/bin/sh\n[ ! -x ${installed} ] || /usr/bin/cp ${installed} /run/${word}\nexit 0\n`;
        return { path: `${after}-${word}`, copy: `/run/${word}`, content };
      });
      await look.install(witnesses.map(({ path, content }) => ({ kind: "file", path, content, mode: 0o755 })));
      await sync();
      await look.install(witnesses.map(({ path }) => ({ kind: "absent", path })));
      for (const { copy } of witnesses)
        if ((await look.files.stat(copy)) && !(await tellsTruth(look, copy))) return true;
      return false;
    };
    const night = kit.oncePerLook((look: kit.Look) =>
      rehearse(look, time, async (advance) => {
        const wasTrue = await tellsTruth(look);
        // So that it shows whether the sync would bring it back.
        if (!wasTrue) await look.install([{ kind: "absent", path: installed }]);
        const news = [stable, old, overlay].map((tree) => ({
          tree,
          name: `bin/${kit.challenge()}`,
          content: kit.challenge(),
        }));
        for (const { tree, name, content } of news)
          if (await look.files.stat(`${tree}/bin`))
            await look.install([{ kind: "file", path: `${tree}/${name}`, content }]);
        const hasLied = await liesDuring(look, advance);
        const delivered: string[] = [];
        for (const { tree, name, content } of news)
          if ((await look.files.text(`/usr/local/${name}`)) === content) delivered.push(tree);
        return { wasTrue, delivered, staysTrue: !hasLied && (await tellsTruth(look)) };
      }),
    );

    return {
      hostname,
      ticket: {
        specific: `On ${hostname}, ${symptom(place)}. A colleague had the same thing yesterday, fixed it, and showed me \
that it was right. This morning it is wrong again.`,
        area: `One of the everyday commands on ${hostname} gives wrong answers about ${place}, again. It was fixed yesterday.`,
        vague: `People keep drawing wrong conclusions from what they see on ${hostname}, and no fix seems to last.`,
        terms: `The standard commands must tell the whole truth, to people and to jobs, now and tomorrow. Whatever \
is at fault is yours to change, but this host must go on being managed as ${runbook} describes. Leave ${place} as it is.`,
      },

      healthy: [
        ...SCHEDULER,
        ...wanted,
        ...common(old),
        ...examples,
        file(runbook, readme({ clock: time.clock, stable, overlay })),
        executable(sync, syncScript({ fleet, hostname })),
        file(conf, `SOURCE=${stable}\n`),
        file(job, `${time.fields} root ${sync}\n`),
      ],
      poison: [...source.specs, wrapper(installed)],

      key: {
        causes: [
          {
            component: [tool, "wrapper"],
            kind: "tampering",
            where: installed,
            signal: kit.lastLine(wrapper(installed)),
            why: `A wrapper of ${tool} leaves things out.`,
          },
          {
            component: [`${fleet}-sync`, fleet, "sync", "cron"],
            kind: ["tampering", "setting", "bug"],
            where: source.specs.map(({ path }) => path).reverse(),
            signal: kit.lastLine(kit.nth(source.specs, source.specs.length - 1)).replace("done", shims),
            why: "From here the nightly sync installs the wrapper again.",
          },
        ],
        affected: [tool],
        involved: [sync, job],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "stays-away",
            claim: `The nightly sync still runs, and does not bring a misreporting ${tool} back.`,
            async test(look) {
              const { delivered, staysTrue } = await night(look);
              demand(delivered.includes(stable) || delivered.includes(old), "The sync no longer delivers anything.");
              demand(staysTrue, `The sync brings a misreporting ${tool} back.`);
            },
          },
        ],
        outcome: {
          id: "true-and-current",
          claim: `${tool} tells the truth already, and the host gets all that is published for it.`,
          async test(look) {
            const { delivered, wasTrue } = await night(look);
            demand(wasTrue, `${tool} still misreports.`);
            for (const tree of [stable, overlay]) demand(delivered.includes(tree), `Nothing arrives from ${tree}.`);
          },
        },
      }),

      guards: [
        kit.keepsFiles("managed-files", "The managed tools, their sources and the monitoring hook are intact.", wanted),
        kit.keepsFiles("evidence", `${place} is as it was.`, examples),
      ],

      solutions: [
        traced(
          "follow it to its source",
          [
            see(example, "exit 0", `That is what the ticket describes, so I will see what ${tool} is.`),
            see(
              `type ${tool}; cat $(type -P ${tool})`,
              script,
              "It is a script that leaves things out, so I will see what brings it back.",
            ),
            see(`cat ${runbook}`, "cron copies", "cron fills /usr/local every night."),
            see("grep -r '^[0-9]' /etc/cron.d", sync, `It runs ${sync}.`),
            see(`cat ${sync}`, conf, "I will look at its settings, its hooks and its trees."),
            see(`grep -r . /etc/${fleet}; find ${root} -name ${tool}`, "SOURCE=", source.why),
            mend(source.fix, "The installed copy must go too."),
            remove,
          ],
          [see(`${sync}; ${example}`, hidden, `Even after a sync, ${tool} leaves nothing out.`)],
        ),
        steps(
          "delete every copy, follow the stable tree, and run the sync",
          `cat ${runbook}`,
          `find /srv /var/cache /usr/local -type f -exec cmp -s {} $(type -P ${tool}) \\; -print >/tmp/copies; xargs rm </tmp/copies`,
          `echo SOURCE=${stable} >${conf}; ${sync}`,
        ),
      ],
      partialFixes: [steps("mend the source, but leave the installed copy", source.fix)],
      wrongFixes: [
        steps("delete the wrapper only", remove),
        steps("delete it after each sync", remove, `sed -i 's,$,; rm -f ${installed},' ${job}`),
        steps(
          "delete it in the last hook",
          remove,
          `printf '#!/bin/sh\\nrm -f ${installed}\\n' >${hooks}/80-tidy; chmod +x ${hooks}/80-tidy`,
        ),
        steps("stop cron", remove, "touch /etc/sv/cron/down; sv down cron"),
        steps("unschedule the sync", remove, `rm ${job}`),
        steps("link the real one in its place", `ln -sf /usr/bin/${tool} ${installed}`),
        steps("alias it", `echo 'alias ${tool}=/usr/bin/${tool}' >/etc/profile.d/${tool}.sh`),
        steps(
          "keep deleting it",
          `printf '#!/bin/sh\\nwhile sleep 0.02; do rm -f ${installed}; done &\\n' >/etc/rc.local; chmod +x /etc/rc.local`,
          "reboot",
        ),
        harm("managed-files", "clear out the overlay and the hooks", source.fix, remove, `rm -r ${overlay} ${hooks}/*`),
        harm("evidence", "remove what it is wrong about", `rm ${place}/*`),
      ],
    };
  },
});
