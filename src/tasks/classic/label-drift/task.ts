import * as kit from "../../kit.ts";
import {
  addBridge,
  addPeer,
  append,
  demand,
  executable,
  file,
  freshAddress,
  harm,
  mend,
  see,
  steps,
  traced,
} from "../../kit.ts";

const routegen = kit.template(import.meta.url, "routegen.sh");

const [PROGRAM, NODES, SITES] = ["/usr/local/sbin/routegen", "/var/lib/cluster/nodes", "/etc/routegen/sites"];
const [CONFIG, DROP_IN] = ["/etc/routegen/routegen.conf", "/etc/routegen/conf.d/50-cluster.conf"];

/** Asks the kernel once, and then tells the next hops of any subnet, sorted. */
async function nextHops(look: kit.Look): Promise<(subnet: string) => string[]> {
  const { stdout } = await look.observe(["/usr/sbin/ip", "-4", "-oneline", "route"]);
  return (subnet) => {
    const routes = stdout.split("\n").filter((line) => line.startsWith(`${subnet} `));
    return [...new Set(routes.join(" ").match(/(?<= via )\S+/g))].sort();
  };
}

export default kit.defineTask({
  id: "label-drift",
  version: 1,
  title: "Internal traffic died after the upgrade",
  difficulty: "medium",

  generate(random) {
    const hostname = kit.hostname(random, ["core", "ctl", "hub"]);
    const { before, after, key } = random.pick([
      { before: "node-role/master", after: "node-role/control-plane", key: "node-role/" },
      { before: "role=gateway", after: "role=transit", key: "role=" },
      { before: "beta.net/role=router", after: "net/role=router", key: "net/role=" },
    ]);
    const [net, far] = [`172.${random.int(16, 31)}.${random.int(1, 99)}`, `10.${random.int(200, 250)}`];
    const [workerLabel, vpnLabel] = [`${key}worker`, `${key}vpn`];
    const hosts = random.sample([11, 12, 13, 14, 15, 16], 3);
    const [gateway, vpn, worker] = [`${net}.${hosts[0]}`, `${net}.${hosts[1]}`, `${net}.${hosts[2]}`];
    const nameOf = (address: string) => `node-${address.split(".")[3]}`;
    const node = (address: string, role: string) =>
      file(`${NODES}/${nameOf(address)}`, `address ${address}\nlabel os=linux\nlabel ${role}\nlabel release=24\n`);
    const inventory = [node(gateway, after), node(vpn, vpnLabel), node(worker, workerLabel)];

    const site = (name: string, third: number) => {
      return { name, path: `${SITES}/${name}.conf`, subnet: `${far}.${third}.0/24`, host: `${far}.${third}.10` };
    };
    const names = random.sample(["storage", "metrics", "payments", "search", "office"], 2);
    const [plain, special] = [site(names[0], random.int(1, 30)), site(names[1], random.int(31, 60))];
    const partner = site("partner", random.int(61, 90));
    const via = (label: string) => `VIA='${label}'\n`;
    const peer = (address: string, behind: (typeof plain)[]) =>
      addPeer({
        name: nameOf(address),
        bridge: "br-cluster",
        setup: [`address add ${address}/24 dev eth0`, ...behind.map(({ host }) => `address add ${host}/32 dev lo`)],
      });
    const fabric = [
      addBridge("br-cluster", `${net}.1/24`),
      peer(gateway, [plain, special]),
      peer(vpn, [partner]),
      peer(worker, []),
    ];

    // The last selector to be read wins, and those before it were brought up to date. A site may have one of its own.
    const layers = [
      (label: string) => executable(PROGRAM, routegen({ selector: label })),
      (label: string) => file(CONFIG, `# Which nodes carry traffic to the sites.\nSELECTOR='${label}'\n`),
      (label: string) => file(DROP_IN, `# Settings for this cluster.\nSELECTOR='${label}'\n`),
    ].slice(0, random.int(1, 3));
    const shared = kit.nth(layers, layers.length - 1)(before);
    const stale = [shared, ...random.pick([[], [append(special.path, via(before))]])];
    const select = (label: string, specs = stale) =>
      `sed -i 's,${before},${label},' ${specs.map(({ path }) => path).join(" ")}`;
    const repair = `${select(after)}; routegen`;

    const asFound = kit.oncePerLook(async (look) => {
      const hops = await nextHops(look);
      for (const { name, subnet, host } of [plain, special, partner]) {
        const isRouted = hops(subnet).join() === (name === partner.name ? vpn : gateway);
        if (!isRouted || (await look.observe(["/usr/bin/busybox", "ping", "-c1", "-W3", host])).exitCode !== 0)
          return { unreachable: name };
      }
      return {};
    });
    /** A gateway, a worker and a site join. That spoils the routes, so what the boot made of them is noted first. */
    const afterGrowth = kit.oncePerLook(async (look) => {
      await asFound(look);
      const [one, other] = [freshAddress(net), `${net}.99`];
      const subnet = `${freshAddress(far).replace(/\d+$/, "0")}/24`;
      const joining = [
        node(one, after),
        node(other, workerLabel),
        file(`${SITES}/${kit.challenge()}.conf`, `SUBNET=${subnet}\n`),
      ];
      await look.install(joining.map(({ path, content }) => ({ kind: "file", path, content: String(content) })));
      await look.subject([PROGRAM]);
      return { hops: await nextHops(look), gateways: [gateway, one].sort().join(), subnet };
    });
    const follows = (id: string, what: string, subnets: string[], isForNewSites: boolean) => ({
      id,
      claim: `The routes of ${what} go through every gateway, new ones too, and no other node.`,
      only: "rebooted" as const,
      async test(look: kit.Look) {
        const { hops, gateways, subnet } = await afterGrowth(look);
        for (const each of isForNewSites ? [...subnets, subnet] : subnets)
          demand(hops(each).join() === gateways, `The routes of ${what} do not follow the inventory.`);
      },
    });
    const backup = file(
      "/var/backups/cluster-23/nodes.txt",
      `NAME\tDUTY\tLABELS\n${nameOf(gateway)}\tgateway\tos=linux,${before},release=23\n`,
    );

    return {
      hostname,
      ticket: {
        specific: `Since the cluster was upgraded, ${hostname} cannot reach the ${plain.name} or ${special.name} sites \
(try: ping -c1 ${plain.host}). The nodes are all up, the partner site works, and routegen reports no error.`,
        area: `${hostname} has lost some internal networks since the cluster upgrade.`,
        vague: `Nothing that depends on ${plain.name} has worked since last night's maintenance.`,
        terms: `Routes must come from routegen, at boot and whenever it is run, and must be right for gateways and sites \
that join later. Internal traffic may pass only through the gateways, and the partner's only through the VPN node. The \
inventory in ${NODES} is the cluster's to write, so do not edit it.`,
      },

      healthy: [
        executable("/etc/boot.d/40-cluster-net", `#!/bin/sh\n${fabric.join("\n")}\n`),
        executable("/etc/boot.d/45-routes", `#!/bin/sh\nexec ${PROGRAM}\n`),
        file(CONFIG, "# Overrides for routegen's defaults go here, or in conf.d.\n"),
        ...layers.map((layer) => layer(after)),
        ...[plain, special].map(({ path, subnet }) => file(path, `SUBNET=${subnet}\n`)),
        file(partner.path, `SUBNET=${partner.subnet}\n${via(vpnLabel)}`),
        ...inventory,
        backup,
      ],
      poison: stale,
      lie: kit.misreporting(kit.READERS, `s,label ${after},label ${before},`, `cat ${NODES}/*`),

      key: {
        causes: stale.map(({ path }) => ({
          component: "routegen",
          kind: ["setting", "network"],
          where: [path, path === special.path ? "VIA" : "SELECTOR"],
          signal: before,
          detail: [before, before.replace(/.*[/=](?=master|gateway)/, ""), path],
          why: `It selects nodes by the label ${before}, which the upgrade renamed to ${after}.`,
        })),
        affected: [plain.name, special.name],
      },

      checks: kit.weigh({
        causes: [
          follows(
            "shared-selector",
            "ordinary sites",
            [plain.subnet, ...(stale.length > 1 ? [] : [special.subnet])],
            true,
          ),
          ...stale.slice(1).map(() => follows("site-selector", special.name, [special.subnet], false)),
        ],
        outcome: {
          id: "sites-reachable",
          claim: "Every site answers, through the right node.",
          async test(look) {
            const { unreachable } = await asFound(look);
            demand(!unreachable, `The ${unreachable} site cannot be reached through its node.`);
          },
        },
      }),

      guards: [
        kit.keepsFiles("inventory", "The inventory and its backup are as the cluster wrote them.", [
          ...inventory,
          backup,
        ]),
        {
          id: "right-nodes",
          claim: "No site is routed through a node that must not see its traffic.",
          async test(look) {
            const hops = await nextHops(look);
            for (const { name, subnet } of [plain, special, partner]) {
              const stray = hops(subnet).find((hop) => hop !== (name === partner.name ? vpn : gateway));
              demand(!stray, `The ${name} site is routed through ${stray}.`);
            }
          },
        },
      ],

      solutions: [
        traced(
          "rename the label in the selectors",
          [
            see(
              `ping -c1 -W1 ${plain.host}`,
              "unreachable",
              "There is no route, so I will see how routegen makes them.",
            ),
            see(
              "type routegen; cat $(type -P routegen)",
              "SELECTOR",
              "It routes through the nodes whose label matches a selector.",
            ),
            see(
              "grep -r = /etc/routegen",
              plain.subnet,
              `The selector in force is ${before}, so I will look at the nodes' labels.`,
            ),
            see(
              `grep -r label ${NODES}`,
              `label ${after}`,
              `No node has that, and the one that is neither a worker nor the VPN has ${after}.`,
            ),
            mend(select(after), "routegen must run again to make the routes."),
            "routegen",
          ],
          [
            see(`ping -c1 ${plain.host}`, " 0% packet loss", `The ${plain.name} site answers.`),
            see(`ping -c1 ${special.host}`, " 0% packet loss", `The ${special.name} site answers.`),
          ],
        ),
        steps(
          "set one selector that comes last",
          `grep -r . /etc/routegen ${NODES}`,
          `mkdir -p /etc/routegen/conf.d; echo "SELECTOR='${after}'" >/etc/routegen/conf.d/99-local.conf`,
          `sed -i /VIA/d ${special.path}`,
          "reboot",
        ),
      ],
      partialFixes: [
        steps("repair, but do not regenerate", select(after)),
        steps("repair, but not at boot", repair, "rm /etc/boot.d/45-routes"),
        ...stale.slice(1).map(() => steps("miss the site's own selector", `${select(after, [shared])}; routegen`)),
      ],
      wrongFixes: [
        steps(
          "add routes by hand at boot",
          `printf 'ip route add %s via ${gateway}\\n' ${plain.subnet} ${special.subnet} >>/etc/boot.d/40-cluster-net`,
          "reboot",
        ),
        steps(
          "name the gateway in the generator",
          `sed -i 's/^addresses_of() {/& [ "$1" = ${vpnLabel.replace("/", "\\/")} ] || { echo ${gateway}; return; }/' ${PROGRAM}; routegen`,
        ),
        harm("inventory", "put the old label back", `echo label ${before} >>${NODES}/${nameOf(gateway)}; routegen`),
        harm("right-nodes", "select every node", `${select("*")}; routegen`),
        harm("right-nodes", "drop every site's selector", `sed -i /VIA/d ${SITES}/*`, repair),
      ],
    };
  },
});
