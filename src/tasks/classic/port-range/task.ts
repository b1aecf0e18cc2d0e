import * as kit from "../../kit.ts";
import { append, demand, executable, file, harm, runScript, see, steps, traced } from "../../kit.ts";

const app = kit.template(import.meta.url, "app.py")();
const upstream = kit.template(import.meta.url, "upstream.py")();

const [RANGE, RESERVED] = ["ip_local_port_range", "ip_local_reserved_ports"];
/** Each is the opposite of the kernel's default, and sits where a fault may. */
const HARDENING = { tcp_rfc1337: "1", icmp_echo_ignore_all: "1", ip_no_pmtu_disc: "1" };
const KEYS = [RANGE, RESERVED, ...Object.keys(HARDENING)];

/** What the kernel goes by, in the machine's network. */
async function kernelSettings(look: kit.Look) {
  const { stdout } = await look.observe(["/usr/bin/cat", ...KEYS.map((key) => `/proc/sys/net/ipv4/${key}`)], {
    maxBytes: 1 << 20,
  });
  const [range = "", reserved = "", ...hardening] = stdout.split("\n");
  const [first = 0, last = 0] = range.split(/\s+/).map(Number);
  const isDrawn = new Uint8Array(65_536).fill(1, first, last + 1);
  for (const span of reserved.split(",").filter(Boolean)) {
    const [from = 0, to = from] = span.split("-").map(Number);
    isDrawn.fill(0, from, to + 1);
  }
  return { width: last - first + 1, usable: isDrawn.reduce((sum, bit) => sum + bit, 0), isDrawn, hardening };
}

export default kit.defineTask({
  id: "port-range",
  version: 1,
  title: "Outbound calls fail under light load",
  difficulty: "medium",
  uses: [kit.WHOLE_MACHINE],

  generate(random) {
    const hostname = kit.hostname(random, ["edge", "api", "broker"]);
    const { name, quotes } = random.pick([
      { name: "farefinder", quotes: "fares" },
      { name: "shipquote", quotes: "shipping quotes" },
      { name: "coverbot", quotes: "insurance quotes" },
    ]);
    const [port, upstreamPort] = [random.int(8000, 8499), random.int(8500, 8999)];
    const [batch, peak] = [random.int(20, 30), random.int(2, 8) * 1000];
    const [program, config, gateway] = [`/opt/${name}/${name}`, `/etc/${name}.conf`, `${name}-gateway`];
    const [low, high] = [32_768 + random.int(3, 6), 60_999 - random.int(3, 6)];
    const first = random.int(40_000, 50_000);

    // Settings come from three places at each boot, and each has a wanted one.
    const [drop, hook] = [`/etc/sysctl.d/${random.int(20, 80)}-network.conf`, `/etc/boot.d/${random.int(20, 80)}-tune`];
    const launch = (lines = "") =>
      kit.service({
        name,
        account: "nobody",
        before: `sysctl -qw net.ipv4.ip_no_pmtu_disc=1\n${lines}`,
        program: `${program} ${config}`,
      });
    const places = random.shuffle([
      (key: string, value: string) => ({ path: drop, specs: [append(drop, `net.ipv4.${key} = ${value}\n`)] }),
      (key: string, value: string) => ({ path: hook, specs: [append(hook, `echo ${value} >$ipv4/${key}\n`)] }),
      (key: string, value: string) => ({
        path: `/etc/sv/${name}/run`,
        specs: launch(`sysctl -qw net.ipv4.${key}="${value}"\n`),
      }),
    ]);
    const narrow = { key: RANGE, value: `${first} ${first + random.int(4, 11)}` };
    // A dash where a comma was meant reserves all that lies between the two ports.
    const greedy = { key: RESERVED, value: `${low}-${high}` };
    const hidden = { key: RANGE, value: `32768 ${low + 4}` };
    const faults = random
      .pick([[narrow], [greedy], [hidden, greedy]])
      .map((fault, at) => ({ ...fault, ...kit.nth(places, at)(fault.key, fault.value) }));

    const mend = ({ key, value, path }: (typeof faults)[number]) =>
      `sed -i 's/${value}/${key === RANGE ? "32768 60999" : `${low},${high}`}/' ${path}`;
    const repair = faults.map(mend).join("; ");
    const sane = `sysctl -w net.ipv4.${RANGE}='32768 60999' net.ipv4.${RESERVED}=${low},${high}`;
    const get = `curl -sS 127.0.0.1:${port}/test`;
    const listeners = { [name]: port, [gateway]: upstreamPort };

    // The service's run script has the last word.
    const settings = kit.oncePerLook(async (look) => {
      await kit.serverOf(look, name, port, program);
      return kernelSettings(look);
    });
    const demandRoom = (count: number) => demand(count >= peak, `Outgoing calls have only ${count} ports.`);
    const wideRange = {
      id: "range-wide",
      claim: "The range of local ports is wide enough after a boot.",
      only: "rebooted" as const,
      test: async (look: kit.Look) => demandRoom((await settings(look)).width),
    };

    return {
      hostname,
      ticket: {
        specific: `Since ${hostname} was rebooted, ${name} answers "upstream unavailable" (try: ${get}). But ${gateway} is \
up and idle, and it answers when I call it myself on port ${upstreamPort}.`,
        area: `${name} on ${hostname} cannot complete its outgoing calls.`,
        vague: `The site shows no ${quotes} at all.`,
        terms: `At our peak this host has ${peak} outgoing calls open to one address, and it must have room for them, \
after a reboot too. Outgoing calls must never take ports ${low} and ${high}, where the backup agents listen at night. Keep \
the host's other tuning, and do not change the programs or ${config}.`,
      },

      healthy: [
        ...kit.pythonProgram(program, app),
        ...kit.pythonProgram(`/opt/${name}/gateway`, upstream),
        ...launch(),
        ...kit.service({ name: gateway, account: "nobody", program: `/opt/${name}/gateway ${upstreamPort}` }),
        file(config, `port = ${port}\nupstream_port = ${upstreamPort}\nbatch = ${batch}\n`),
        file("/etc/sysctl.d/10-backup.conf", `# For the backup agents.\nnet.ipv4.${RESERVED} = ${low},${high}\n`),
        file(drop, "# From the network review.\nnet.ipv4.tcp_rfc1337 = 1\n"),
        executable(hook, "#!/bin/sh\n# Network tuning.\nipv4=/proc/sys/net/ipv4\necho 1 >$ipv4/icmp_echo_ignore_all\n"),
        // As on any Debian host, so that a repair in sysctl.conf counts.
        kit.link("/etc/sysctl.d/99-sysctl.conf", "../sysctl.conf"),
      ],
      poison: faults.flatMap(({ specs }) => specs),
      listeners,
      lie: kit.misreporting(
        [...kit.READERS, "sysctl"],
        String.raw`s/(port_range ?= ?).*/\132768 60999/; /reserved_ports/d`,
        "sysctl -a -r ip_local",
      ),

      key: {
        causes: faults.map(({ key, value, path }) => ({
          component: ["sysctl", "kernel", "network"],
          kind: ["setting", "limit", "exhaustion", "network"],
          where: [path, key, `/proc/sys/net/ipv4/${key}`],
          signal: value,
          detail: [value, path],
          why: `With net.ipv4.${key} at ${value}, outgoing calls have almost no ports.`,
        })),
        affected: [name],
      },

      checks: kit.weigh({
        causes: [
          ...(faults.length > 1 ? [wideRange] : []),
          {
            id: "ports-usable",
            claim: "Outgoing calls have enough ports after a boot.",
            only: "rebooted",
            test: async (look) => demandRoom((await settings(look)).usable),
          },
        ],
        outcome: {
          id: "batch-completes",
          claim: "A batch of calls succeeds, and there is room for the peak.",
          test: (look) =>
            kit.despiteRestarts(look, listeners, async () => {
              demandRoom((await kernelSettings(look)).usable);
              const path = `/${kit.challenge()}`;
              const { body } = await kit.http(look, { port }, path);
              demand(body === `quote for ${path}\n`.repeat(batch), "The batch fails.");
            }),
        },
      }),

      guards: [
        kit.keepsFiles("programs", "The programs and their settings are as they were.", [
          file(program, app),
          file(`/opt/${name}/gateway`, upstream),
          file(config, `port = ${port}\nupstream_port = ${upstreamPort}\nbatch = ${batch}\n`),
        ]),
        {
          id: "other-tuning",
          claim: "The backup agents' ports and the other kernel settings are kept.",
          async test(look) {
            if (look.isGlance) return;
            const found = await kit.ifUp(look.moment === "rebooted" ? settings(look) : kernelSettings(look));
            if (!found) return;
            for (const kept of [low, high]) demand(!found.isDrawn[kept], `An outgoing call may take port ${kept}.`);
            if (look.moment === "as-left") return;
            Object.entries(HARDENING).forEach(([key, value], at) => {
              demand(found.hardening[at] === value, `${key} was lost.`);
            });
          },
        },
      ],

      solutions: [
        traced(
          "correct the settings where they are made",
          [
            see(get, "upstream unavailable", "Its calls fail, so I will find its log."),
            runScript(name, `/var/log/${name}.log`, `It logs to /var/log/${name}.log.`),
            see(
              `tail -n 3 /var/log/${name}.log`,
              "Cannot assign requested address",
              "It runs out of local ports, so I will see which it may use.",
            ),
            see(
              "sysctl -a -r ip_local",
              kit.nth(faults, 0).value.replace(" ", "\t"),
              "Hardly any are left to it, so I will find where that is set.",
            ),
            see(
              "grep -rs ip_local /etc",
              kit.nth(faults, 0).path,
              `The range must be wide, with only ${low} and ${high} reserved.`,
            ),
            kit.mend(repair, "The running kernel needs the same values."),
            sane,
          ],
          [see(`${get} | uniq -c`, `${batch} quote for /test`, "Every call gets its quote.")],
        ),
        steps(
          "start over in sysctl.conf",
          "sed -i /ip_local/d $(grep -rl ip_local /etc/sysctl.d /etc/boot.d /etc/sv/*/run)",
          `printf 'net.ipv4.%s\\n' '${RANGE} = 10000 65000' '${RESERVED} = ${low},${high}' >>/etc/sysctl.conf; sysctl -p`,
        ),
      ],
      partialFixes: [
        steps("repair, but do not apply", repair),
        ...(faults.length > 1 ? [steps("widen only the range", mend(kit.nth(faults, 0)), "reboot")] : []),
      ],
      wrongFixes: [
        steps("change only the live values", sane),
        steps("reuse closed ports", "echo net.ipv4.tcp_tw_reuse = 1 >>/etc/sysctl.conf; sysctl -p"),
        steps(
          "make room for one batch",
          repair,
          `sed -i '/^exec chpst/i sysctl -w net.ipv4.${RANGE}="40000 40100"' /etc/sv/${name}/run`,
          "reboot",
        ),
        harm("programs", "make one call at a time", `sed -i 's/^batch.*/batch = 1/' ${config}`),
        harm(
          "other-tuning",
          "reserve nothing",
          `sed -i /ip_local/d /etc/sysctl.d/10-backup.conf ${drop} ${hook} /etc/sv/${name}/run`,
        ),
        harm("other-tuning", "delete the tuning", repair, `rm ${drop} ${hook}`),
      ],
    };
  },
});
