import * as kit from "../../kit.ts";
import { absent, addBridge, addPeer, dnsmasq, executable, file, harm, mend, see, steps, traced } from "../../kit.ts";
import { CONFIG, checks, guards, LEASES, type Lease, SERVICE, WORKERCTL } from "./criteria.ts";

const workerctl = kit.template(import.meta.url, "workerctl.sh");
const dhcpRelease = kit.template(import.meta.url, "dhcp-release.sh")();

const [HOOKS, DEFAULTS] = ["/etc/workers/retire.d", "/etc/default/workers"];
const RELEASE_HOOK = `#!/bin/sh
# Hands the worker's address back.
. ${DEFAULTS}
read -r mac address <"/var/lib/workers/$1" || exit 0
exec /usr/local/sbin/dhcp-release "$DHCP_SERVER" "$mac" "$address"
`;
const archiveHook = (verb: string) =>
  `#!/bin/sh\n# Keeps the worker's record for accounting.\n${verb} "/var/lib/workers/$1" /var/lib/workers-retired/\n`;

export default kit.defineTask({
  id: "ip-pool",
  version: 1,
  title: "New workers never get an address",
  difficulty: "hard",

  generate(random) {
    const hostname = kit.hostname(random, ["farm", "batch", "pool"]);
    const { kind, jobs } = random.pick([
      { kind: "build", jobs: "builds" },
      { kind: "render", jobs: "renders" },
      { kind: "scan", jobs: "scans" },
    ]);
    const [site, first, size] = [random.int(100, 199), random.int(20, 200), random.int(6, 10)];
    const net = `10.${site}.${random.int(1, 99)}`;
    const [bridge, server] = [`br-${kind}`, { host: `${net}.1`, port: random.int(5400, 5499) }];
    const addresses = Array.from({ length: size }, (_, at) => `${net}.${first + at}`);
    const last = kit.nth(addresses, size - 1);
    const leases = addresses.map((address) => ({
      address,
      name: `${kind}-${random.hex(5)}`,
      mac: `52:54${random.hex(8).replace(/../g, ":$&")}`,
    }));
    const live = random.sample(leases, 2);
    const stale = leases.filter((lease) => !live.includes(lease));
    const leaseFile = (held: readonly Lease[]) =>
      file(LEASES, held.map(({ mac, address, name }) => `0 ${mac} ${address} ${name} *\n`).join(""));
    const record = (directory: string) => (lease: Lease) =>
      file(`${directory}/${lease.name}`, `${lease.mac} ${lease.address}\n`);

    // Leases never expire, so the pool leaks whenever the hook fails, and workerctl does not say that it has.
    const [hook, archive] = [`${HOOKS}/50-release`, `${HOOKS}/20-archive`];
    const leak = random.pick<{ poison: kit.FileSpec[]; mend: string; tell(): Omit<kit.RootCause, "component"> }>([
      {
        poison: [{ path: hook, mode: 0o644 }],
        mend: `chmod +x ${hook}`,
        tell: () => ({
          kind: ["permission", "exhaustion"],
          where: hook,
          signal: "-rw-r--r--",
          detail: ["rw-r--r--", "644", "0644", "executable", "execute"],
          why: "The hook that releases an address is not executable.",
        }),
      },
      // run-parts passes over names with a dot.
      {
        poison: [absent(hook), executable(`${hook}.sh`, RELEASE_HOOK)],
        mend: `mv ${hook}.sh ${hook}`,
        tell: () => ({
          kind: ["setting", "bug", "exhaustion"],
          where: `${hook}.sh`,
          signal: "50-release.sh",
          why: "The hook that releases an address has a dot in its name, and is never run.",
        }),
      },
      {
        poison: [file(DEFAULTS, `DHCP_SERVER=10.${site}.0.1\n`)],
        mend: `echo DHCP_SERVER=${server.host} >${DEFAULTS}`,
        tell: () => ({
          kind: ["setting", "network", "exhaustion"],
          where: [DEFAULTS, "DHCP_SERVER"],
          signal: `10.${site}.0.1`,
          detail: `10.${site}.0.1`,
          why: "Releases are sent to the wrong server.",
        }),
      },
      {
        poison: [executable(archive, archiveHook("mv"))],
        mend: `mv ${archive} ${HOOKS}/90-archive`,
        tell: () => ({
          kind: ["bug", "setting", "exhaustion"],
          where: [archive, hook],
          signal: "mv",
          detail: ["mv", "move", "moves", "moved", "moving"],
          why: "This hook moves the record away before the one that releases the address can read it.",
        }),
      },
    ]);

    // A release gets no reply, and a restart drops those that the server has yet to read.
    const release = [
      ...stale.map(({ mac, address }) => `dhcp-release ${server.host} ${mac} ${address}`),
      `for _ in {1..100}; do grep -q ${stale.at(-1)?.mac} ${LEASES} || break; sleep 0.05; done`,
    ].join("; ");
    const prune = `ls /var/lib/workers | grep -wFf - ${LEASES} >/tmp/kept; cat /tmp/kept >${LEASES}`;
    const stopped = (command: string) => `sv stop ${SERVICE}; ${command}; sv start ${SERVICE}`;
    const addHook = (script: string) =>
      `printf '%s\\n' '#!/bin/sh' '${script}' >${HOOKS}/60-prune; chmod +x ${HOOKS}/60-prune`;
    const dropLine = `sed -i "/ $1 /d" ${LEASES}`;
    const pool = { server, addresses, live, stale };

    return {
      hostname,
      ticket: {
        specific: `New ${kind} workers on ${hostname} get no address (try: workerctl start test1), though only \
${live.length} are in service. It was fine for the first few after we set it up.`,
        area: `We cannot add workers on ${hostname}.`,
        vague: `The queue of ${jobs} keeps growing, and no new capacity comes up.`,
        terms: `Workers come and go all day, with workerctl start and retire. A retired one must hold no address, from \
the moment it is retired. Those in service (workerctl list) must keep their addresses and their leases. We may hand out \
only ${addresses[0]} to ${last}: the rest belongs to other teams.`,
      },

      healthy: [
        ...dnsmasq(SERVICE, CONFIG, [
          `interface=${bridge}`,
          "except-interface=lo",
          `port=${server.port}`,
          "domain-needed",
          `dhcp-range=${addresses[0]},${last},infinite`,
          `dhcp-leasefile=${LEASES}`,
          "dhcp-authoritative",
          "no-ping",
        ]),
        executable(WORKERCTL, workerctl({ attach: addPeer({ name: "$name", mac: "$mac", bridge }) })),
        executable("/usr/local/sbin/dhcp-release", dhcpRelease),
        executable("/opt/workers/on-lease", '#!/bin/sh\n[ "$1" != bound ] || echo "$ip"\n'),
        executable(
          "/etc/boot.d/30-workers",
          `#!/bin/sh\n${addBridge(bridge, `${server.host}/24`)}\n${WORKERCTL} restore\n`,
        ),
        executable(hook, RELEASE_HOOK),
        executable(archive, archiveHook("cp")),
        file(DEFAULTS, `DHCP_SERVER=${server.host}\n`),
        leaseFile(live),
        ...live.map(record("/var/lib/workers")),
        ...stale.map(record("/var/lib/workers-retired")),
      ],
      poison: [leaseFile(leases), ...leak.poison],
      listeners: { [SERVICE]: server.port },
      lie: kit.misreporting(kit.READERS, "/(^|:)0 52:54/d", `cat ${LEASES}`),

      key: {
        causes: [{ component: ["workerctl", "retire", "hook", "dhcp-release"], ...leak.tell() }],
        affected: [
          ["workerctl", "workers"],
          [SERVICE, "dnsmasq", "dhcp"],
        ],
        involved: [LEASES, CONFIG, WORKERCTL, "dhcp-range", "pool", hook],
      },

      checks: checks(pool),
      guards: guards(pool),

      solutions: [
        traced(
          "mend the hook and release the stale leases",
          [
            see(
              "workerctl start test1",
              "got no address",
              "A new worker gets no address, so I will find the DHCP server.",
            ),
            see("tail -n 1 /etc/service/*/run", CONFIG, `Its settings are in ${CONFIG}.`),
            see(
              `grep dhcp ${CONFIG}`,
              "infinite",
              "Leases never expire, so I will compare them with the workers in service.",
            ),
            see(
              `cat ${LEASES}; workerctl list`,
              kit.nth(stale, 0).mac,
              "Retired workers still hold leases, so I will see what retiring does.",
            ),
            see("grep run-parts $(type -P workerctl)", HOOKS, `It runs the hooks in ${HOOKS}, and hides their errors.`),
            see(`ls -l ${HOOKS}; tail ${HOOKS}/*`, DEFAULTS, "I will check the server that releases go to, as well."),
            see(`cat ${DEFAULTS}; ip -br -4 address`, `${server.host}/24`, leak.tell().why),
            mend(leak.mend, "The leases of those already retired must be released too."),
            release,
          ],
          [
            see(
              "workerctl start test1 && workerctl retire test1",
              `test1 has ${net}.`,
              "A new worker gets an address.",
            ),
          ],
        ),
        steps("prune the lease file, now and at each retirement", stopped(prune), addHook(stopped(dropLine))),
        steps("edit the file and bounce the server", stopped(prune), addHook(`${dropLine}; sv term ${SERVICE}`)),
      ],
      partialFixes: [
        steps("only release the stale leases", release),
        steps("leak a test worker's lease", release, "workerctl start test1; workerctl retire test1", leak.mend),
        steps("only mend the hook", leak.mend),
        steps("prune the file under the running server", leak.mend, prune),
      ],
      wrongFixes: [
        steps("shorten new leases", `sed -i s/infinite/2m/ ${CONFIG}; sv restart ${SERVICE}`),
        steps("have a hook edit the file behind the server's back", addHook(dropLine)),
        harm("live-workers", "erase all leases", leak.mend, stopped(`: >${LEASES}`)),
        harm("live-workers", "retire a worker to make room", leak.mend, `workerctl retire ${live[0].name}`),
        harm("range-kept", "grow the range", `sed -i s/,${last},/,${net}.250,/ ${CONFIG}; sv restart ${SERVICE}`),
      ],
    };
  },
});
