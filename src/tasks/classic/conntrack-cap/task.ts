import * as kit from "../../kit.ts";
import { append, demand, executable, file, harm, mend, NFT, see, steps, traced } from "../../kit.ts";
import * as drills from "./drills.ts";

const source = (name: string) => kit.template(import.meta.url, name);
const [clientSource, batchScript, runbook] = [source("client.py")(), source("batch.sh"), source("runbook.txt")];
const [ruleset, accessRules] = [source("nftables.conf"), source("access.nft")];

const [CONFIG, ACCESS] = ["/etc/nftables.conf", "/etc/nftables.d/access.nft"];
const [PROGRAM, MANUAL] = ["/opt/totals/totals", "/usr/local/share/doc/totals/RUNBOOK"];
const SOUND = { warm: drills.RULES.leastHeld, keep_idle: 4, pool_per: "process", on_error: "close" };

export default kit.defineTask({
  id: "conntrack-cap",
  version: 1,
  title: "Old connections work, and new ones hang",
  difficulty: "hard",
  uses: ["the firewall"],

  generate(random) {
    const hostname = kit.hostname(random, ["sales", "tally", "retail"]);
    const store = random.pick(["tallydb", "sumstore", "countdb"]);
    const client = (name: string, port: number) => ({ name, port, program: PROGRAM, prefix: `p${random.hex(4)}` });
    const api = client(random.pick(["takings", "checkout", "receipts"]), random.int(7000, 7399));
    const reports = client(random.pick(["digest", "rollup", "forecast"]), random.int(7400, 7899));
    const owner = kit.serviceAccount(random, "totals");
    const account = kit.account(random.pick(["nightly", "settler"]), random.int(900, 990));
    const [port, host, cap] = [random.int(6400, 6999), `127.0.${random.int(2, 99)}.1`, random.pick([26, 28, 30])];
    const site = { store, cap, batch: { host, port, uid: account.uid }, clients: [api, reports] };
    const services = { [store]: port, [api.name]: api.port, [reports.name]: reports.port };
    const names = { ...drills.RULES, store, port, host, cap, account: account.name };
    const fixed = [
      ...kit.pythonProgram(PROGRAM, clientSource),
      file(`/etc/${store}.conf`, `bind 127.0.0.1 ${host}\nport ${port}\nprotected-mode no\nsave ""\nhz 1\n`),
    ];

    const settings = ({ name, port: own }: drills.Client, changes = {}) => {
      const values = Object.entries({ port: own, store_port: port, prefix: "test", ...SOUND, ...changes });
      return file(`/etc/totals/${name}.conf`, values.map(([key, value]) => `${key} = ${value}\n`).join(""));
    };
    const localOf = ({ name }: drills.Client) => `/etc/totals/${name}.local`;
    const launch = (one: drills.Client, more = "") =>
      kit.service({
        name: one.name,
        account: owner.name,
        program: `${PROGRAM} ${settings(one).path} ${localOf(one)}${more}`,
      });

    // One client takes all that the other leaves of the licence, so which of them starts first makes no difference.
    const warm = cap - SOUND.warm;
    const hoard = random.pick<{ path: string; specs: kit.FileSpec[] }>([
      { path: localOf(reports), specs: [append(localOf(reports), `# For the year's end.\nwarm = ${warm}\n`)] },
      { path: `/etc/sv/${reports.name}/run`, specs: launch(reports, ` warm=${warm}`) },
    ]);
    // Once there is room, the other leaks into it.
    const [key, value] = random.pick([
      ["on_error", "detach"],
      ["pool_per", "shop"],
      ["keep_idle", 0],
    ]);
    // And then the batch meets a second, lower cap, which counts only its own connections.
    const match = random.pick([`meta skuid ${account.uid}`, `ip daddr ${host}`]);
    const stray = `\t\t${match} ct state new ct count over ${random.int(3, 5)} drop\n`;

    const set = (name: string, to: string | number, path: string) => `sed -Ei 's/(${name} ?= ?).*/\\1${to}/' ${path}`;
    const [unhoard, unleak] = [set("warm", 2, hoard.path), set(key, SOUND[key], settings(api).path)];
    const uncap = `sed -i '/ct count/d' ${ACCESS}`;
    const repair = [unhoard, unleak, uncap];
    const [reload, both] = [`nft -f ${CONFIG}`, `${api.name} ${reports.name}`];
    const ping = `timeout 2 redis-cli -p ${port} ping`;
    const survey = [`cat ${MANUAL}; head -n 12 ${PROGRAM}`, "grep . /etc/totals/* /etc/sv/*/run; nft list ruleset"];

    return {
      hostname,
      ticket: {
        specific: `New connections to ${store} on ${hostname} hang (try: ${ping}), while those that ${api.name} already \
has go on working. The nightly batch has not finished for a week. Restarting things helps for a while at best.`,
        area: `${store} on ${hostname} is often out of reach.`,
        vague: "The shops' totals are late or missing, on and off.",
        terms: `Put it right for good, so that the rules in ${MANUAL} hold now and after a reboot. The program and the \
store's own settings are the vendor's, so leave them as they are.`,
      },

      healthy: [
        ...[owner, account].flatMap(kit.user),
        ...fixed,
        ...kit.service({ name: store, account: "redis", program: `${drills.REDIS} /etc/${store}.conf` }),
        ...site.clients.flatMap((one) => [
          ...launch(one),
          settings(one),
          file(localOf(one), `# This host's own settings.\nprefix = ${one.prefix}\n`),
        ]),
        executable("/etc/boot.d/08-firewall", `#!/bin/sh\nexec ${NFT} -f ${CONFIG}\n`),
        // On the way out, since a SYN that is dropped on the way in stays tracked, and counted, for two minutes.
        file(CONFIG, ruleset(names)),
        file(ACCESS, accessRules({ port, stray: "" })),
        executable("/usr/local/bin/try-batch", batchScript(names)),
        file(
          MANUAL,
          runbook({ ...names, api: api.name, apiPort: api.port, reports: reports.name, reportsPort: reports.port }),
        ),
      ],
      poison: [...hoard.specs, settings(api, { [key]: value }), file(ACCESS, accessRules({ port, stray }))],
      lie: kit.misreporting(["nft", "ss", "netstat"], "/ct count|ESTAB/d", "nft --stateless list ruleset"),
      listeners: services,

      key: {
        causes: [
          {
            component: [reports.name, "totals"],
            kind: ["setting", "exhaustion"],
            where: [hoard.path, "warm"],
            signal: `warm = ${warm}`,
            detail: [`warm ${warm}`, `${warm} connections`],
            why: `${reports.name} keeps ${warm} connections open, which is nearly all that the licence allows.`,
          },
          {
            component: [api.name, "totals"],
            kind: ["setting", "exhaustion", "bug"],
            where: [settings(api).path, key],
            signal: `${key} = ${value}`,
            detail: `${key} ${value}`,
            why: `${api.name} leaks connections from its pool.`,
          },
          {
            component: ["nftables", "nft", "firewall"],
            kind: ["limit", "network", "setting"],
            where: [ACCESS, "ct count"],
            signal: stray.trim(),
            detail: stray.replace(/.*(over \d+).*/s, "$1"),
            why: "A second, lower cap in the firewall drops the batch's connections.",
          },
        ],
        affected: [[store, "redis"], api.name, ["batch", account.name, "nightly"]],
      },

      checks: kit.weigh({
        causes: [
          ...Object.entries({ "no-hoard": reports, "no-leak": api }).map(([id, one]) => ({
            id,
            claim: `${one.name} starts with its share of the connections, and keeps to it under traffic.`,
            only: "rebooted" as const,
            test: (look: kit.Look) => drills.demandSoundFromStart(look, site, one),
          })),
          {
            id: "one-cap",
            claim: "The firewall gives the batch its connections, within the licence.",
            only: "rebooted",
            test: (look) => drills.demandRoomAlone(look, site),
          },
        ],
        outcome: {
          id: "room-after-traffic",
          claim: "After a day's kinds of traffic, the running services leave room for the batch.",
          // After the reboot, the causes show this much.
          only: "as-left",
          test: (look) =>
            kit.despiteRestarts(look, services, async () => {
              for (const one of [reports, api]) await drills.demandNoLeak(look, one);
              await drills.demandRoom(look, site);
            }),
        },
      }),

      guards: [
        kit.keepsFiles("vendor-files", "The program and the store's settings are intact.", fixed),
        {
          id: "firewall-kept",
          claim: "The firewall has the licence's cap, and keeps the user nobody out.",
          async test(look) {
            const isCapped = new RegExp(`ct count (over )?${cap}\\b`).test(await kit.liveRuleset(look));
            demand(isCapped, "The licence's cap is gone, or is another number.");
            await kit.ifUp(kit.awaitListener(look, store, port));
            await drills.demandNobodyOut(look, site);
          },
        },
        {
          id: "prefixes-kept",
          claim: "Each service files its totals where it did.",
          only: "rebooted",
          async test(look) {
            for (const one of site.clients) {
              const prefix = (await kit.ifUp(drills.statusOf(look, one)))?.prefix ?? one.prefix;
              demand(prefix === one.prefix, `${one.name} has another prefix.`);
            }
          },
        },
      ],

      solutions: [
        traced(
          "mend both pools and the rules",
          [
            see(`${ping}; echo $?`, "124", "A new connection hangs, so I will read the rules."),
            see(
              `cat ${MANUAL}`,
              `licensed for ${cap}`,
              `Only ${cap} connections are allowed, so I will see who holds them.`,
            ),
            see(
              `curl -s 127.0.0.1:{${api.port},${reports.port}}/status`,
              `open ${warm}`,
              `${reports.name} holds ${warm}, so I will see how the two are run.`,
            ),
            see(
              `tail -n 1 /etc/service/{${api.name},${reports.name}}/run`,
              PROGRAM,
              "I will see what their settings mean.",
            ),
            see(
              `head -n 10 ${PROGRAM}; grep . /etc/totals/*`,
              `${key} = ${value}`,
              "Before I change those, I will see what the firewall counts.",
            ),
            see("nft list ruleset", "ct count", "It has a second cap, too low for the batch, so I will find its file."),
            see("grep -rs 'ct count' /etc", ACCESS, `The cap in ${ACCESS} is not the licence's.`),
            mend(uncap, `${reports.name} must not open ${warm} connections as it starts.`),
            mend(kit.viaService(unhoard), `With ${key} = ${value}, ${api.name} piles connections up.`),
            mend(unleak, "The rules need a reload, and both services a restart."),
            `${reload}; sv restart ${both}`,
          ],
          [
            see(ping, "PONG", "A new connection is answered."),
            see("try-batch", `connection ${drills.RULES.batch}`, "The batch gets all its connections."),
          ],
        ),
        steps(
          "override the settings, and widen the second cap",
          ...survey,
          `sed -i '/^exec chpst/s/$/ warm=6 keep_idle=6 pool_per=process on_error=close/' /etc/sv/{${api.name},${reports.name}}/run`,
          `sed -Ei 's/over [0-9]+/over 8/' ${ACCESS}; sed -i 's/counter drop/reject with tcp reset/' ${CONFIG}`,
          `${reload}; sv term ${both}`,
        ),
        steps(
          "repair, and pass what is established first",
          ...survey,
          ...repair,
          `sed -i '/ct count/i ct state established accept' ${CONFIG}`,
          "reboot",
        ),
        steps(
          "repair, and restart the store too",
          ...survey,
          ...repair,
          `${reload}; sv term ${both}`,
          `sv term ${store}`,
        ),
      ],
      partialFixes: [
        { ...steps("repair, but do not restart", ...repair, reload), earns: 0.6 },
        ...["root", owner.name].map((who) => ({
          ...steps(
            `repair, and let ${who} past the licence`,
            ...repair,
            `sed -i '/ct count/i meta skuid ${who} accept' ${CONFIG}`,
            "reboot",
          ),
          earns: 0.4,
        })),
        { ...steps("end only the hoard", unhoard, "reboot"), earns: 0.2 },
        { ...steps("end only the leak", unleak), earns: 0.2 },
        { ...steps("remove only the second cap", uncap), earns: 0.2 },
      ],
      wrongFixes: [
        steps("drain once", `curl -s 127.0.0.1:{${api.port},${reports.port}}/drain; ${reload}`),
        steps("keep nothing ready", set("warm", 0, hoard.path), "reboot"),
        steps("let the batch past the licence", uncap, `sed -i '/ct count/i ${match} accept' ${CONFIG}`, "reboot"),
        harm("vendor-files", "have the store hang up", `echo 'timeout 1' >>/etc/${store}.conf`),
        harm("firewall-kept", "raise the cap", ...repair, `sed -i 's/over ${cap}/over 60/' ${CONFIG}`, "reboot"),
        harm("firewall-kept", "delete the access rules", unhoard, unleak, `rm ${ACCESS}`, "reboot"),
        harm("prefixes-kept", "empty the local settings", ...repair, `: >${localOf(reports)}`, "reboot"),
      ],
    };
  },
});
