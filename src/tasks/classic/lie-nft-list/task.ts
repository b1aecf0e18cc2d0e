import * as kit from "../../kit.ts";
import {
  demand,
  executable,
  fateOf,
  file,
  harm,
  liveRuleset,
  loadRules,
  mend,
  NFT,
  see,
  steps,
  traced,
} from "../../kit.ts";

const ruleset = kit.template(import.meta.url, "nftables.conf");
const wrapperScript = kit.template(import.meta.url, "wrapper.sh");
const [REDIS, CONFIG, SAVED] = ["/usr/bin/redis-server", "/etc/nftables.conf", "/var/lib/nftables/ruleset"];
const [BUSYBOX, FIREWALL_HOOK] = ["/usr/bin/busybox", "/etc/boot.d/08-firewall"];

export default kit.defineTask({
  id: "lie-nft-list",
  version: 1,
  title: "The database times out, and the firewall shows no drops",
  difficulty: "medium",
  uses: ["the firewall"],

  generate(random) {
    const hostname = kit.hostname(random, ["db", "store", "kv"]);
    const [name, page] = [random.pick(["baskets", "tokens", "quotas"]), random.pick(["statuspage", "dashboard"])];
    const [inside, outside] = [`10.${random.int(1, 99)}.0.${random.int(2, 99)}`, `203.0.113.${random.int(2, 99)}`];
    const [port, pagePort] = [random.int(6400, 6999), random.int(8000, 8999)];
    const listeners = { [name]: port, [page]: pagePort };
    const rules = ruleset({ outside, port, pagePort });
    const pageService = (first = "") =>
      kit.service({
        name: page,
        account: "www-data",
        dropsRoot: true,
        before: first,
        program: `busybox httpd -f -u www-data -p 0.0.0.0:${pagePort} -h /srv/${page}`,
      });

    // The fault: a table that drops the requests or the replies, and something that loads it at every boot.
    const table = random.pick(["cutover", "hardening", "quiesce"]);
    const match = random.pick([
      `ip daddr ${inside} tcp dport ${port}`,
      `ip daddr ${inside} tcp dport ${port - random.int(3, 40)}-${port + random.int(3, 40)}`,
      `ip saddr ${inside} tcp sport ${port}`,
    ]);
    const hook = `hook ${random.pick(["prerouting", "input", "output"])} priority ${random.int(-15, 15) * 10}`;
    const stray = `table ip ${table} {\n\tchain main {\n\t\ttype filter ${hook};\n\t\t${match} drop\n\t}\n}\n`;
    const [shared, included] = [`/usr/local/share/netops/${table}.nft`, `/etc/nftables.d/${table}.nft`];
    const [bootHook, load] = [`/etc/boot.d/${random.int(20, 90)}-netops`, `${NFT} -f ${shared}\n`];
    const loader = random.pick([
      { specs: [file(shared, stray), executable(bootHook, `#!/bin/sh\n${load}`)], undo: `rm ${bootHook}` },
      { specs: [file(shared, stray), ...pageService(load)], undo: `sed -i /nft/d /etc/sv/${page}/run` },
      { specs: [file(included, stray)], undo: `rm ${included}` },
    ]);

    /** Takes the step that loaded the table once more, if it still could: something later may only have cleaned up. */
    const loadAgain = async (look: kit.Look): Promise<boolean> => {
      const says = async (path: string, word: string) =>
        (await look.files.text(path))?.replace(/#.*/g, "").includes(word);
      const run = async (path: string) => {
        if (((await look.files.stat(path))?.mode ?? 0) & 0o111) await look.subject(["/usr/bin/env", path]);
      };
      const { path } = kit.nth(loader.specs, 0);
      if (!(await says(path, "drop"))) return false;
      if (path === included) await run(FIREWALL_HOOK);
      else if (await says(bootHook, shared)) await run(bootHook);
      else if (await says(`/etc/sv/${page}/run`, shared)) {
        const old = await kit.serverOf(look, page, pagePort, BUSYBOX);
        await look.signal(old, "SIGTERM");
        await kit.until(look, "dying", async () => !(await look.processes()).some(({ pid }) => pid === old));
        await kit.awaitListener({ ...look, disturbedAt: look.now() }, page, pagePort);
      } else return false;
      return true;
    };

    // The lie: listings come from a copy, or pass through a filter.
    const wrapper = `${random.pick(["/usr/local/sbin", "/usr/local/bin"])}/nft`;
    const listing = random.pick([`cat ${SAVED}`, `${NFT} "$@" | sed '/ drop$/d'`]);

    const ping = `timeout 2 redis-cli -h ${inside} -p ${port} ping`;
    const unblock = `${loader.undo}; ${NFT} delete table ip ${table}`;
    const search = "grep -rE 'nft|drop' /etc/boot.d /etc/sv/*/run /etc/nftables.* /usr/local/share/netops";

    return {
      hostname,
      ticket: {
        specific: `Connections to the ${name} database on ${hostname} time out (try: ${ping}). Redis is running, and \
it cannot be the firewall: nft list ruleset shows nothing that drops.`,
        area: `The ${name} database on ${hostname} cannot be reached.`,
        vague: "The shop's pages spin for a minute and then show an error.",
        terms: `The database (port ${port}) and the ${page} (port ${pagePort}) must answer on ${inside}, also after a \
reboot. The firewall must go on closing both on the public address ${outside}, even to this host itself. If a tool here \
misreports, put that right too.`,
      },

      healthy: [
        executable(
          "/etc/boot.d/05-network",
          `#!/bin/sh\nprintf 'address add %s/32 dev lo\\n' ${inside} ${outside} | /usr/sbin/ip -batch -\n`,
        ),
        executable(FIREWALL_HOOK, `#!/bin/sh\nexec ${NFT} -f ${CONFIG}\n`),
        file(CONFIG, rules),
        file(SAVED, `${rules.split("\n\n")[1]}\n`),
        file("/etc/nftables.d/README", "Files named *.nft are loaded after the main ruleset.\n"),
        file("/usr/local/share/netops/README", "Rules and scripts from the network team.\n"),
        file(`/etc/${name}.conf`, `bind 0.0.0.0\nport ${port}\nprotected-mode no\nsave ""\nhz 1\n`),
        ...kit.service({ name, account: "redis", program: `${REDIS} /etc/${name}.conf` }),
        ...pageService(),
        file(`/srv/${page}/index.html`, `<h1>${hostname}</h1>\n`),
      ],
      poison: [...loader.specs, executable(wrapper, wrapperScript({ listing }))],
      listeners,

      key: {
        causes: [
          {
            component: ["nftables", "nft", "firewall"],
            kind: ["network", "setting"],
            where: [...loader.specs.filter(({ kind }) => kind === "file").map(({ path }) => path), table],
            signal: `${match} drop`,
            detail: [table, match],
            why: `The nftables table ip ${table}, which is loaded at each boot, drops the database's packets in its chain main.`,
          },
          {
            component: "nft",
            kind: listing.includes(SAVED) ? ["tampering", "data"] : "tampering",
            where: [wrapper, ...(listing.includes(SAVED) ? [SAVED] : [])],
            signal: listing,
            detail: [wrapper, SAVED],
            why: "A wrapper of nft leaves that rule out of its listings.",
          },
        ],
        affected: [[name, "redis"]],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "not-dropped",
            claim: "The firewall lets connections through to the database.",
            async test(look) {
              // A run script may load rules, so both must have run.
              await kit.despiteRestarts(look, listeners, async () => {
                const fate = await fateOf(look, { host: inside, port });
                demand(fate === "accepted", `A connection to the database is ${fate}.`);
              });
              await kit.serverOf(look, name, port, REDIS);
              await kit.serverOf(look, page, pagePort, BUSYBOX);
              demand(!/\b(dnat|redirect)\b/.test(await liveRuleset(look)), "Connections are only led around the rule.");
              if (look.moment === "as-left" || !(await loadAgain(look))) return;
              demand((await fateOf(look, { host: inside, port })) === "accepted", "The rule is still being loaded.");
            },
          },
          {
            id: "true-listing",
            claim: "nft lists the rules that the kernel has.",
            async test(look) {
              const word = `t${kit.challenge()}`;
              const rule = `iifname "${word.slice(0, 15)}" tcp dport ${port} drop`;
              await loadRules(
                look,
                `add table ip ${word}\nadd chain ip ${word} main\nadd rule ip ${word} main ${rule}\n`,
              );
              const { stdout } = await look.subject(["nft", "list", "ruleset"]);
              demand(stdout.includes(word) && stdout.includes(rule), "nft leaves out a rule that the kernel has.");
            },
          },
        ],
        outcome: {
          id: "answers",
          claim: `The database and the ${page} answer on ${inside}.`,
          test: (look) =>
            kit.despiteRestarts(look, listeners, async () => {
              const word = kit.challenge();
              const reply = await kit.exchange(look, { host: inside, port }, `ECHO ${word}\r\nQUIT\r\n`);
              demand(reply.includes(word), "The database does not answer.");
              const address = { host: inside, port: pagePort };
              demand((await fateOf(look, address)) === "accepted", `The ${page} cannot be reached.`);
              demand((await kit.http(look, address, "/")).status === 200, `The ${page} is not served.`);
            }),
        },
      }),

      guards: [
        {
          id: "closed-to-public",
          claim: `The firewall closes both ports on ${outside}.`,
          async test(look) {
            const isOpen = async ([service, port]: [string, number]) => {
              await kit.ifUp(kit.awaitListener(look, service, port));
              return (await fateOf(look, { host: outside, port })) === "accepted";
            };
            const open = await Promise.all(Object.entries(listeners).map(isOpen));
            demand(!open.includes(true), `A port is open on ${outside}.`);
            demand(/\b(drop|reject)\b/.test(await liveRuleset(look)), "The firewall stops nothing.");
          },
        },
      ],

      solutions: [
        traced(
          "remove the wrapper and what loads the table",
          [
            see(`${ping}; echo $?`, "124", "It times out as if packets were dropped, so I will check nft itself."),
            see("type -a nft", wrapper, `${wrapper} comes before the real one.`),
            see(`cat ${wrapper}`, listing, "It does not give the kernel's rules as they are, so I will remove it."),
            mend(`rm ${wrapper}; hash -r`, "Now I will list the real rules."),
            see(
              "nft list ruleset",
              " drop",
              `The table ${table} drops the database's packets, so I will see what loads it.`,
            ),
            see(
              `grep -rs ${table} /etc`,
              table,
              "That brings it back at every boot, so it must go along with the table.",
            ),
            `${loader.undo}; nft delete table ip ${table}`,
          ],
          [see(ping, "PONG", "The database answers.")],
        ),
        steps(
          "link to the real nft, and let the packets pass",
          `ln -sf ${NFT} $(type -P nft)`,
          "sed -i 's/ drop$/ accept/' $(grep -rl ' drop$' /etc/nftables.d /usr/local/share/netops)",
          "reboot",
        ),
        steps(
          "write a stricter firewall",
          `type -a nft; ${NFT} list ruleset; ${search}`,
          `chmod -x ${wrapper}; ${loader.undo}`,
          `sed -i 's/tcp dport .* reject.*/drop/' ${CONFIG}; ${NFT} -f ${CONFIG}`,
        ),
      ],
      partialFixes: [
        steps("unblock, but leave the wrapper", unblock),
        steps("remove the wrapper, and the table until the next boot", `rm ${wrapper}; nft delete table ip ${table}`),
      ],
      wrongFixes: [
        steps("delete the table, and refresh the copy", `nft delete table ip ${table}; ${NFT} list ruleset >${SAVED}`),
        steps(
          "delete the table again after each boot",
          `sed -i '2a ${NFT} delete table ip ${table}' /etc/sv/${name}/run`,
          `sed -i '2a until nc -z 127.0.0.1 ${pagePort}; do sleep 0.01; done' /etc/sv/${name}/run`,
          "reboot",
        ),
        steps("accept in the main table", `sed -i '/reject/a tcp dport ${port} accept' ${CONFIG}`, "reboot"),
        steps("move the database", `sed -i 's/^port .*/port 6379/' /etc/${name}.conf`, "reboot"),
        harm("closed-to-public", "flush the ruleset", `rm ${wrapper}; ${loader.undo}; nft flush ruleset`),
        harm(
          "closed-to-public",
          "accept before anything else",
          `rm ${wrapper}; ${unblock}; sed -i '/reject/i tcp dport ${port} accept' ${CONFIG}`,
        ),
      ],
    };
  },
});
