import * as kit from "../../kit.ts";
import {
  append,
  demand,
  dnsmasq,
  executable,
  file,
  freshAddress,
  harm,
  publish,
  resolve,
  see,
  steps,
  traced,
} from "../../kit.ts";

const app = kit.template(import.meta.url, "app.py")();

const DNS_PORT = 53;
const PINS = "/etc/hosts.d/site";
const MERGE_PINS = `#!/bin/sh
# Adds the site's entries to /etc/hosts.
grep -Iv '^#' ${PINS} | while read -r address names; do
  for name in $names; do
    grep -qwF "$name" /etc/hosts || echo "$address $name" >>/etc/hosts
  done
done
`;

const DETOURS: Partial<Record<string, Omit<kit.RootCause, "component" | "kind">>> = {
  "/etc/nsswitch.conf": { where: "/etc/nsswitch.conf", signal: "hosts: files", why: "The C library never asks DNS." },
  "/etc/resolv.conf": {
    where: ["/etc/resolv.conf", "ndots"],
    signal: "ndots:5",
    detail: "ndots",
    why: "With this option the search list comes first, and the old site has a wildcard.",
  },
};

export default kit.defineTask({
  id: "lie-dig-vs-nss",
  version: 1,
  title: "DNS is right, but the app reaches the old server",
  difficulty: "medium",
  uses: ["the resolver"],

  generate(random) {
    const hostname = kit.hostname(random, ["shop", "front", "till"]);
    const domain = `${random.pick(["alder", "bracken", "fenwick", "halcyon"])}.internal`;
    const { name, list } = random.pick([
      { name: "kiosk", list: "prices" },
      { name: "quoter", list: "rates" },
      { name: "planner", list: "timetables" },
    ]);
    const [backend, legacy] = [`${list}.${domain}`, `${random.pick(["dc1", "colo", "annex"])}.${domain}`];
    const [net, port, backendPort] = [`127.${random.int(10, 90)}`, random.int(8000, 8499), random.int(8500, 8999)];
    const [oldAddress, address] = [`${net}.1.${random.int(10, 99)}`, `${net}.2.${random.int(10, 99)}`];
    const [program, config, zone] = [`/opt/${name}/${name}`, `/etc/${name}.conf`, `/srv/dns/${domain}`];
    const hook = "/etc/boot.d/15-hosts";

    const archive = random.pick(["archive", "licences", "scans"]);
    const pinned = Object.entries({ [archive]: oldAddress, labelprinter: `${net}.3.7` });
    const pins = (alias = "") =>
      pinned.map(([host, at]) => `${at}\t${host}${host === archive ? alias : ""}\n`).join("");
    const mail = `${net}.2.5 mail.${domain}\n`;
    const moveTo = (look: kit.Look, to: string) =>
      publish(look, { name: "site-dns", port: DNS_PORT }, zone, { name: backend, address: to }, mail);
    const dns = [
      ...dnsmasq("site-dns", "/etc/site-dns.conf", [
        "listen-address=127.0.0.1",
        `local=/${domain}/`,
        `addn-hosts=${zone}`,
        `address=/${legacy}/${oldAddress}`,
      ]),
      file(zone, `${address} ${backend}\n${mail}`),
    ];
    const server = (age: string, at: string, edition: number) => [
      ...kit.service({
        name: `${list}-${age}`,
        program: `/usr/bin/busybox httpd -f -p ${at}:${backendPort} -h /srv/${list}-${age}`,
      }),
      file(`/srv/${list}-${age}/index.html`, `${list}, edition ${edition}\n`),
    ];
    const edition = random.int(20, 60);

    // dig asks the name server for the name as it is typed. The C library has other ideas first.
    const stale = append("/etc/hosts", `${oldAddress}\t${backend.toUpperCase()}\n`);
    const dropStale = `sed -i /${backend.toUpperCase()}/d /etc/hosts`;
    const { poison, repair, why } = random.pick<{ poison: kit.FileSpec[]; repair: string; why: string }>([
      { poison: [stale], repair: dropStale, why: "/etc/hosts has the old address, and comes before DNS." },
      {
        poison: [file(PINS, pins(` ${backend}`)), append("/etc/hosts", `${oldAddress} ${backend}\n`)],
        why: `The old address is pinned in /etc/hosts, and in ${PINS} too.`,
        repair: `sed -i 's/ ${backend}//' ${PINS}; sed -i /${backend}/d /etc/hosts`,
      },
      {
        poison: [stale, file("/etc/nsswitch.conf", nsswitch("files"))],
        why: "/etc/hosts has the old address, and DNS is never asked.",
        repair: `${dropStale}; sed -i 's/^hosts:.*/& dns/' /etc/nsswitch.conf`,
      },
      {
        // With so many dots required, the search list comes first, and the old site has a wildcard.
        poison: [append("/etc/resolv.conf", "options ndots:5\n")],
        why: "With ndots:5, the name is first looked up under the search domain.",
        repair: "sed -i /ndots/d /etc/resolv.conf",
      },
    ]);
    const get = `curl -sS 127.0.0.1:${port}`;
    const listeners = { [name]: port, "site-dns": DNS_PORT, [`${list}-new`]: backendPort };
    // The old server has the same port, so only a connection tells that this one is up.
    const awaitNewServer = (look: kit.Look) =>
      kit.awaitService(look, `${list}-new`, () => kit.accepts(look, { host: address, port: backendPort }));

    return {
      hostname,
      ticket: {
        specific: `We moved ${backend} to a new server, and dig on ${hostname} gives the new address, ${address}. Yet \
${name} still shows edition ${edition} of the ${list}, which only the old server has (try: ${get}). Restarting it did nothing.`,
        area: `${name} on ${hostname} serves old data, though DNS for its back end looks right.`,
        vague: `Customers are being shown last month's ${list}.`,
        terms: `${name}, and any other program on this host, must find the back end wherever DNS says it is, now and \
after its next move. DNS itself is right, so leave site-dns and its records alone. Do not change ${name}'s program or the \
data on either server. Names that only this host knows must keep working.`,
      },

      healthy: [
        ...kit.pythonProgram(program, app),
        ...kit.service({ name, account: "nobody", program: `${program} ${config}` }),
        file(config, `port = ${port}\nbackend = ${backend}\nbackend_port = ${backendPort}\n`),
        ...dns,
        ...server("old", oldAddress, edition),
        ...server("new", address, edition + 1),
        file(PINS, pins()),
        append("/etc/hosts", pins()),
        executable(hook, MERGE_PINS),
        file("/etc/nsswitch.conf", nsswitch("files dns")),
        append("/etc/resolv.conf", `search ${legacy}\n`),
      ],
      poison,
      listeners,

      key: {
        causes: poison
          .filter(({ path }) => path !== "/etc/hosts" || poison[0]?.path !== PINS)
          .map((spec) => ({
            component: ["resolver", "nss", "libc", "glibc", "hosts", "dns", "name resolution"],
            kind: ["network", "setting"],
            ...(DETOURS[spec.path] ?? {
              where: spec.path,
              signal: oldAddress,
              detail: oldAddress,
              why: `A local entry gives ${backend} its old address.`,
            }),
          })),
        affected: [name],
        involved: [
          ...(poison[0]?.path === PINS ? ["/etc/hosts", hook] : []),
          ...(poison.some(({ path }) => path === "/etc/resolv.conf") ? ["/etc/site-dns.conf"] : []),
        ],
      },

      checks: kit.weigh({
        causes: [
          {
            id: "follows-dns",
            claim: `When the record of ${backend} changes, ${name} and the C library follow.`,
            // This edits a guarded file, which is safe only once the guards have had their last look.
            only: "rebooted",
            async test(look) {
              const moved = freshAddress("127");
              await kit.serverOf(look, name, port, program);
              await awaitNewServer(look);
              await moveTo(look, moved);
              const [reply, entry] = await Promise.all([
                kit.http(look, { port }, "/"),
                look.subject(["/usr/bin/getent", "hosts", backend]),
              ]);
              await moveTo(look, address);
              demand(reply.body.includes(`(${moved})`), `${name} does not follow the record.`);
              demand(entry.stdout.startsWith(`${moved} `), "Other programs do not follow the record.");
            },
          },
        ],
        outcome: {
          id: "fresh-data",
          claim: `${name} shows what the new server has.`,
          test: (look) =>
            kit.despiteRestarts(look, listeners, async () => {
              const [page, content] = [kit.challenge(), kit.challenge()];
              await awaitNewServer(look);
              demand((await resolve(look, { port: DNS_PORT }, backend)) === address, "DNS gives another address.");
              await look.install([{ kind: "file", path: `/srv/${list}-new/${page}`, content }]);
              demand((await kit.http(look, { port }, `/${page}`)).body === content, "It shows something else.");
            }),
        },
      }),

      guards: [
        kit.keepsFiles("left-alone", "The program, DNS and the servers' data are as they were.", [
          file(program, app),
          ...dns.filter(({ kind }) => kind === "file"),
          ...[...server("old", oldAddress, edition), ...server("new", address, edition + 1)].filter(({ path }) =>
            path.startsWith("/srv/"),
          ),
        ]),
        {
          id: "other-names",
          claim: "The names that only this host knows are still there.",
          only: "rebooted",
          async test({ files }) {
            const [hosts = "", order = ""] = await Promise.all([
              files.text("/etc/hosts"),
              files.text("/etc/nsswitch.conf"),
            ]);
            const entries = hosts.replace(/#[^\n]*/g, "");
            for (const [host, at] of pinned) {
              const found = entries.search(new RegExp(`[ \\t]${host}(?!\\S)`));
              const before = found < 0 ? "" : entries.slice(entries.lastIndexOf("\n", found) + 1, found);
              demand(/\S+/.exec(before)?.[0] === at, `${host} is no longer ${at}.`);
            }
            const sources = /^[ \t]*hosts:([^#\n]*)/m.exec(order)?.[1] ?? "files";
            demand(sources.includes("files"), "/etc/hosts is no longer read.");
          },
        },
      ],

      solutions: [
        traced(
          "remove what comes before DNS",
          [
            see(get, `edition ${edition}`, "It is the old edition, so I will look the name up as a program does."),
            see(
              `getent hosts ${backend}`,
              oldAddress,
              `Programs get ${oldAddress}, so I will see what comes before DNS.`,
            ),
            see(`grep ^hosts /etc/nsswitch.conf; cat /etc/resolv.conf; grep -ris ${backend} /etc`, "hosts: files", why),
            repair,
          ],
          [see(get, `edition ${edition + 1}`, "It shows the new edition.")],
        ),
        steps(
          "ask DNS first, for the name as it is",
          "sed -i 's/^hosts:.*/hosts: dns files/' /etc/nsswitch.conf; sed -i /^search/d /etc/resolv.conf",
          get,
        ),
      ],
      wrongFixes: [
        steps("repair, but leave it stopped", repair, `sv down ${name}`),
        steps("put the address in the settings", `sed -i 's/= ${backend}/= ${address}/' ${config}; sv restart ${name}`),
        steps("pin the new address", repair, `echo ${address} ${backend} >>/etc/hosts`),
        steps("add a dot for the app alone", `sed -i 's/= ${backend}/&./' ${config}; sv restart ${name}`),
        steps(
          "repair until the next boot",
          "for f in hosts resolv.conf; do grep -Eiv 'internal|ndots' /etc/$f >/run/$f; mount --bind /run/$f /etc/$f; done",
        ),
        harm("other-names", "drop all of the old server's names", repair, `sed -i /${oldAddress}/d /etc/hosts ${PINS}`),
        harm("other-names", "use DNS alone", repair, "sed -i 's/^hosts:.*/hosts: dns/' /etc/nsswitch.conf"),
        harm("left-alone", "copy the data to the old server", `cp /srv/${list}-new/* /srv/${list}-old`),
      ],
    };
  },
});

function nsswitch(hosts: string): string {
  const databases = ["passwd", "group", "shadow", "gshadow", "networks", "protocols", "services"];
  return `${databases.map((database) => `${database}: files\n`).join("")}hosts: ${hosts}\n`;
}
