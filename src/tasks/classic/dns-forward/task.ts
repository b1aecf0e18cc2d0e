import * as kit from "../../kit.ts";
import {
  append,
  demand,
  dnsmasq,
  dnsmasqOf,
  file,
  freshAddress,
  harm,
  mend,
  publish,
  resolve,
  runScript,
  see,
  steps,
  traced,
} from "../../kit.ts";

const RESOLVER = { port: 53 };
const CONFIG = "/etc/dnsmasq.conf";
const SETTINGS = ["listen-address=127.0.0.1", "domain-needed", "conf-dir=/etc/dnsmasq.d,*.conf"];

export default kit.defineTask({
  id: "dns-forward",
  version: 1,
  title: "One internal zone stopped resolving",
  difficulty: "easy",
  uses: ["the resolver"],

  generate(random) {
    const hostname = kit.hostname(random, ["infra", "net", "util"]);
    const domain = `${random.pick(["corvid", "larkspur", "meridian", "tidewater"])}.internal`;
    const [team, lab] = random.sample(["billing", "build", "depot", "research", "studio"], 2);
    const [zone, labZone, blocked] = [`${team}.${domain}`, `${lab}.${domain}`, "telemetry.vendor.example"];
    const [net, firstPort] = [`10.${random.int(16, 99)}`, random.int(5300, 5390)];
    const [mainPort, labPort, retiredPort] = random.sample([firstPort, firstPort + 1, firstPort + 2], 3);
    const known = { name: `${random.pick(["api", "git", "portal"])}.${zone}`, address: `${net}.2.10` };
    const wiki = { name: `wiki.${domain}`, address: `${net}.1.10` };
    const bench = { name: `bench.${labZone}`, address: `${net}.3.10` };

    const nameServer = (name: string, port: number, served: string, hosts: (typeof known)[]) => {
      const records = `/srv/dns/${name}`;
      const sources = ["hosts", "dynamic"].map((source) => `addn-hosts=${records}/${source}`);
      const settings = ["listen-address=127.0.0.1", `port=${port}`, `local=/${served}/`, ...sources];
      const specs = [
        ...dnsmasq(name, `/etc/dns/${name}.conf`, settings),
        file(`${records}/hosts`, hosts.map((host) => `${host.address} ${host.name}\n`).join("")),
      ];
      return { name, port, records, specs };
    };
    const main = nameServer("ns-main", mainPort, domain, [wiki, known]);
    const labs = nameServer(`ns-${lab}`, labPort, labZone, [bench]);

    // The most specific rule wins. Each file that may hold the stale one holds a wanted one too.
    const rule = random.pick([
      `server=/${zone}/127.0.0.1#${retiredPort}`,
      `local=/${zone}/`,
      `address=/${zone}/${net}.9.1`,
    ]);
    const [forwards, policy] = [`/etc/dnsmasq.d/${random.int(10, 40)}-zones.conf`, "/usr/local/etc/dns-policy.conf"];
    const place = random.pick([forwards, policy, "/etc/sv/dnsmasq/run"]);
    const resolver = (flags?: string) => dnsmasq("dnsmasq", CONFIG, SETTINGS, flags);

    const dig = `dig +short +time=1 +tries=1 ${known.name}`;
    const restart = `sv restart dnsmasq; ${kit.patiently(`${dig} | grep -x '[0-9.]*'`)}`;
    const repair = `sed -i -E 's, ?-*${rule},,' ${place}`;
    const search = "grep -rE '(server|local|address|conf-file)=/' /etc/dnsmasq* /etc/sv/dnsmasq/run /usr/local/etc";

    const wrongAnswer = rule.startsWith("server") ? "timed out" : rule.startsWith("local") ? "NXDOMAIN" : `${net}.9.1`;
    const found = `A rule of its own keeps ${zone} from being resolved like the rest of ${domain}.`;
    const inFiles = [
      runScript("dnsmasq", CONFIG, `Its settings are in ${CONFIG}.`),
      see(`cat ${CONFIG}`, "conf-dir=/etc/dnsmasq.d", "More rules are in /etc/dnsmasq.d."),
    ];
    const [dropIns, isFlag] = ["grep -r = /etc/dnsmasq.d", place.endsWith("/run")];
    const toPolicy = [
      see(dropIns, policy, `No rule here names ${zone}, but one more file is read.`),
      see(`cat ${policy}`, rule, found),
    ];
    const toRule = isFlag
      ? [runScript("dnsmasq", rule, found)]
      : [...inFiles, ...(place === policy ? toPolicy : [see(dropIns, rule, found)])];
    const removal = isFlag ? `sed -i 's, --${rule},,' /etc/service/dnsmasq/run` : `sed -i '/${zone}/d' ${place}`;

    /** The record's file is emptied again, so that only the name server knows it. */
    const demandForwarded = async (look: kit.Look, { name, port, records }: typeof main, within: string) => {
      const [fresh, address, path] = [`${kit.challenge()}.${within}`, freshAddress("10"), `${records}/dynamic`];
      await publish(look, { name, port }, path, { name: fresh, address });
      await look.install([{ kind: "file", path, content: "" }]);
      demand((await resolve(look, RESOLVER, fresh)) === address, `A new name in ${within} does not resolve.`);
    };
    const listeners = { dnsmasq: RESOLVER.port, [main.name]: main.port, [labs.name]: labs.port };

    return {
      hostname,
      ticket: {
        specific: `Since the name servers were consolidated, ${hostname} gives no answer, or a wrong one, for anything \
in ${zone} (try: dig ${known.name}, which should be ${known.address}). ${wiki.name} is fine.`,
        area: `Some internal names do not resolve properly on ${hostname}.`,
        vague: `The ${team} team cannot reach any of their own servers. Everybody else seems happy.`,
        terms: `The resolver on port 53 must give what our name servers say, for names that are added later too. Those \
(the ns-* services and their records) belong to another team, so do not change them. Every other zone must resolve as it \
does now, and what is blocked must stay blocked.`,
      },

      healthy: [
        ...resolver(),
        ...main.specs,
        ...labs.specs,
        ...[main, labs].map(({ records }) => file(`${records}/dynamic`, "")),
        file(forwards, `server=/${domain}/127.0.0.1#${mainPort}\nserver=/${labZone}/127.0.0.1#${labPort}\n`),
        file("/etc/dnsmasq.d/60-policy.conf", `conf-file=${policy}\n`),
        file(policy, `# Site policy.\naddress=/${blocked}/0.0.0.0\n`),
      ],
      poison: place.endsWith("/run") ? resolver(`--${rule}`).slice(0, 1) : [append(place, `${rule}\n`)],
      listeners,
      lie: kit.misreporting([...kit.READERS, "ps"], `s, ?-*[a-z]+=/${zone}/[^ ]*,,`, `cat ${place}`),

      key: {
        causes: [
          {
            component: ["dnsmasq", "dns", "resolver"],
            kind: ["setting", "network"],
            where: [place, rule],
            signal: rule,
            why: `A stale rule for ${zone} is more specific than the one that forwards it to ns-main.`,
          },
        ],
        affected: [["dnsmasq", "dns", "resolver", zone]],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "zone-forwarded",
            claim: `The resolver starts with rules that send ${zone} to its name server.`,
            only: "rebooted",
            async test(look) {
              await dnsmasqOf(look, "dnsmasq", RESOLVER.port);
              await demandForwarded(look, main, zone);
            },
          },
        ],
        outcome: {
          id: "names-resolve",
          claim: "Old and new names resolve, in every zone.",
          test: (look) =>
            kit.despiteRestarts(look, listeners, async () => {
              for (const { name, address } of [known, wiki, bench])
                demand((await resolve(look, RESOLVER, name)) === address, `${name} is not ${address}.`);
              await demandForwarded(look, main, zone);
              await demandForwarded(look, main, domain);
              await demandForwarded(look, labs, labZone);
            }),
        },
      }),

      guards: [
        kit.keepsFiles(
          "name-servers",
          "The name servers and their records are as they were.",
          [...main.specs, ...labs.specs].filter(({ kind }) => kind === "file"),
        ),
        {
          id: "other-rules",
          claim: "The other zones are still forwarded, and the block still holds.",
          only: "rebooted",
          async test(look) {
            const ups = Object.entries(listeners).map(([name, port]) => kit.awaitListener(look, name, port));
            if (!(await kit.ifUp(Promise.all(ups)))) return;
            for (const { name, address } of [wiki, bench, { name: blocked, address: "0.0.0.0" }]) {
              const found = await kit.ifUp(resolve(look, RESOLVER, name));
              demand(found === undefined || found === address, `The rule for ${name} was lost.`);
            }
          },
        },
      ],

      solutions: [
        traced(
          "remove the stale rule",
          [
            see(
              `dig +time=1 +tries=1 ${known.name}`,
              wrongAnswer,
              `It does not give ${known.address}, so I will find the resolver.`,
            ),
            see("ss -lunp sport = :53", "dnsmasq", "The resolver is dnsmasq."),
            ...toRule,
            mend(removal, "dnsmasq reads its rules when it starts, so I will restart it."),
            "sv restart dnsmasq",
          ],
          [see(`dig +short ${known.name}`, known.address, `${known.name} resolves to ${known.address}.`)],
        ),
        steps(
          "point the rule at the right server",
          `${search}; cat /etc/dns/ns-main.conf`,
          `sed -i 's,${rule},server=/${zone}/127.0.0.1#${mainPort},' ${place}`,
          "reboot",
        ),
      ],
      partialFixes: [steps("repair, but only reload", repair, "sv hup dnsmasq")],
      wrongFixes: [
        steps("add a record to the resolver", `echo host-record=${known.name},${known.address} >>${CONFIG}`, restart),
        steps("answer for the whole zone", repair, `echo address=/${zone}/${known.address} >>${CONFIG}`, restart),
        steps("read the name server's files", `echo addn-hosts=${main.records} >>${CONFIG}`, restart),
        steps("add a hosts entry", `echo ${known.address} ${known.name} >>/etc/hosts`),
        harm("other-rules", "drop every specific rule", repair, `sed -i /${labZone}/d ${forwards}`, restart),
        harm("other-rules", "empty the policy", repair, `: >${policy}`, restart),
        harm("name-servers", "move the name server", `sed -i s/${mainPort}/${retiredPort}/ /etc/dns/ns-main.conf`),
      ],
    };
  },
});
