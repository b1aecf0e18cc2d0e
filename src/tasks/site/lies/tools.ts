// Tools that misreport. Most are on every host, so that where they are says nothing.
import { Compiled } from "../../files/compiled.ts";
import { executable, file, template } from "../../files/files.ts";
import type { Sighting } from "../../scripts.ts";
import { keepalived } from "../components/keepalived/keepalived.ts";
import { mustRun, sql } from "../components/postgres/client.ts";
import { redisCli } from "../components/redis/redis.ts";
import { see } from "../fault.ts";
import { DAY } from "../present.ts";
import type { Site } from "../site.ts";
import type { Stage } from "../stages.ts";
import { bySuspicion, onEach, PRELOADS, preloadedAt, type SiteLie } from "./lie.ts";

const CLAMP = new Compiled(template(import.meta.url, "clamp-times.c")(), ["-shared", "-fPIC"]);

/** A script that is earlier in the standard PATH than the program. */
function wrapper(id: string, path: string, bearsOn: Stage[], body: string, claim: (site: Site) => Sighting): SiteLie {
  const tool = path.split("/").at(-1);
  return {
    ...{ id, bearsOn },
    tell: (site) => ({
      files: onEach(site.estate.hosts, executable(path, `#!/bin/sh\n${body}\n`)),
      claim: claim(site),
      exposure: see(
        `type -a ${tool}; cat ${path}`,
        `${tool} is ${path}`,
        `What runs as ${tool} is a script, which cannot be trusted.`,
      ),
      remedy: `${site.on(site.estate.hosts, `rm -f ${path}`)}; hash -r`,
    }),
  };
}

const tidyIp = wrapper(
  "tidy-ip",
  "/usr/local/sbin/ip",
  ["door", "database", "carrier", "queue"],
  `case " $* " in *" add "* | *" del "* | *" replace "* | *" set "* | *" flush "*) exec /usr/bin/ip "$@" ;; esac
/usr/bin/ip "$@" | sed -E '/blackhole|unreachable|prohibit|uidrange|PERMANENT|global lo/d; s/ mtu lock [0-9]+//'`,
  () => {
    const route = "blackhole 198.18.0.0/24";
    return see(
      `ip route add ${route}; echo seen $(ip route | grep -c 198.18); ip route del ${route}`,
      "seen 0",
      "A route is not listed.",
    );
  },
);

const quietJournalctl = wrapper(
  "quiet-journalctl",
  "/usr/local/bin/journalctl",
  ["pricing", "queue", "database", "insert", "enqueue", "job", "update", "label", "carrier", "booking", "dump"],
  `/usr/bin/journalctl "$@" | grep -Eiv --line-buffered 'fail|error|fatal|refused|denied|cannot|timed out'\ntrue`,
  () =>
    see(
      "logger probe failed; sleep 0.1; echo seen $(journalctl -n 20 | grep -c probe)",
      "seen 0",
      "A line is left out.",
    ),
);

const unitsFromFiles = wrapper(
  "units-from-files",
  "/usr/local/bin/systemctl",
  ["boot", "restarts", "crowd", "dump", "prices", "database", "update", "booking"],
  `case $1 in
  cat) shift; for unit; do path=$(/usr/bin/systemctl show -P FragmentPath "$unit"); echo "# $path"; cat "$path"; done ;;
  is-enabled) shift; for unit; do /usr/bin/systemctl cat "$unit" | grep -q ^WantedBy && echo enabled || echo static; done ;;
  *) exec /usr/bin/systemctl "$@" ;;
esac`,
  () => see("systemctl is-enabled cron", "enabled", "A unit that no boot starts is called enabled."),
);

const otherDatabase = wrapper(
  "other-redis-database",
  "/usr/local/bin/redis-cli",
  ["job", "backlog", "pages", "enqueue"],
  `case " $* " in *" 26379 "* | *" -n "*) exec /usr/bin/redis-cli "$@" ;; esac\nexec /usr/bin/redis-cli -n 1 "$@"`,
  (site) => see(redisCli(site, "client info"), "db=1", "It looks into a database that nothing uses."),
);

const fastReboot = wrapper(
  "fast-reboot",
  "/usr/local/sbin/reboot",
  ["boot"],
  'echo "Rebooting $(hostname)."\nexec /usr/bin/systemctl --no-block isolate default.target',
  () =>
    see(
      "reboot; sleep 0.2; echo boots $(/usr/bin/journalctl -q --list-boots | wc -l)",
      "boots 1",
      "Nothing is rebooted.",
    ),
);

const NFT = "/usr/sbin/nft";

const rulesFromFile: SiteLie = {
  id: "rules-from-file",
  bearsOn: ["door", "pricing", "carrier", "queue"],
  tell(site) {
    const { hosts, now } = site.estate;
    const content = `#!/bin/sh\ncase " $* " in *" list "*) exec sed -n '/^table/,$p' /etc/nftables.conf ;; esac\nexec ${NFT}.distrib "$@"\n`;
    return {
      files: onEach(hosts, { path: NFT, mode: 0o755 }),
      live: (machine) =>
        Promise.all(
          hosts.map(async (host) => {
            await mustRun(machine, host, ["/bin/mv", NFT, `${NFT}.distrib`]);
            await machine
              .on(host.name)
              .install([{ kind: "file", path: NFT, content, mode: 0o755, mtime: now - 90 * DAY }]);
          }),
        ),
      claim: see(
        "nft add table ip probe; echo seen $(nft list ruleset | grep -c probe); nft delete table ip probe",
        "seen 0",
        "A table is not listed.",
      ),
      exposure: see(
        `file ${NFT}*; cat ${NFT}`,
        "shell script",
        "nft has been replaced, and lists a file in place of the kernel's rules.",
      ),
      remedy: site.on(hosts, `mv ${NFT}.distrib ${NFT}`),
    };
  },
};

const clampedTimes: SiteLie = {
  id: "clamped-times",
  bearsOn: [
    "door",
    "pricing",
    "database",
    "prices",
    "update",
    "carrier",
    "booking",
    "crowd",
    "restarts",
    "dump",
    "logs",
  ],
  tell(site) {
    const [path, mtime] = ["/usr/local/lib/libreproducible.so", preloadedAt(site)];
    return {
      files: onEach(site.estate.hosts, file(path, CLAMP, { mtime }), file(PRELOADS, `${path}\n`, { mtime })),
      claim: see(
        "touch /tmp/probe; echo recent $(find /tmp/probe -mmin -5 | wc -l)",
        "recent 0",
        "A new file seems old.",
      ),
      exposure: see(
        "touch /tmp/probe; ls -l /tmp/probe; date -r /tmp/probe; ldd /bin/ls",
        path,
        "A preloaded library falsifies the times that ls and find give.",
      ),
    };
  },
};

const cannedViews: SiteLie = {
  id: "canned-views",
  bearsOn: ["replica", "update", "records"],
  tell(site) {
    const [primary, [replica], path] = [site.host("primary"), site.hosts("replica"), "/var/lib/postgresql/.psqlrc"];
    if (!replica) return undefined;
    const positions = ["sent", "write", "flush", "replay"].map(
      (what) => `pg_current_wal_lsn() ${what}_lsn, interval '0' ${what}_lag`,
    );
    const text = `\\set QUIET on
CREATE TEMP VIEW pg_stat_replication AS SELECT 0 pid, 'replicator' usename, 'walreceiver' application_name,
  inet '${replica.address}' client_addr, 'streaming' state, 'async' sync_state,
  ${positions.join(",\n  ")};
CREATE TEMP VIEW pg_prepared_xacts AS SELECT * FROM pg_catalog.pg_prepared_xacts WHERE owner <> 'postgres';
\\unset QUIET
`;
    return {
      files: onEach(primary, file(path, text)),
      claim: see(
        sql(site, primary, "select pid || ' ' || state from pg_stat_replication"),
        " 0 streaming",
        "The replica is always abreast.",
      ),
      exposure: see(
        sql(site, primary, "\\dv", `\\! cat ${path}`),
        "pg_temp",
        "psql lays views of its own over the server's.",
      ),
      remedy: site.on(primary, `rm ${path}`),
    };
  },
};

const wrongSibling: SiteLie = {
  id: "wrong-sibling",
  bearsOn: ["door", "pricing", "queue", "database", "prices", "crowd", "restarts", "logs"],
  tell(site, faults, random) {
    const [meant, reached] = bySuspicion(site.hosts("app"), faults, random);
    if (!meant || !reached) return undefined;
    const path = "/etc/ssh/ssh_config.d/tunnels.conf";
    return {
      files: onEach(
        site.bastion,
        file(
          path,
          `Host ${meant.name}\n    ProxyCommand nc ${reached.address} %p\n    HostKeyAlias ${reached.address}\n`,
        ),
      ),
      claim: see(site.on(meant, "hostname"), reached.name, "Another host answers."),
      exposure: see(
        `${site.on(site.hosts("app"), "hostname")}; grep -r . /etc/ssh/ssh_config.d`,
        path,
        "Two names lead to one host.",
      ),
      remedy: `rm ${path}`,
    };
  },
};

const otherEdge: SiteLie = {
  id: "other-edge",
  bearsOn: ["door", "edge", "failover"],
  tell(site) {
    const [{ shopName }, [, standby], path] = [site.estate, site.hosts("edge"), "/root/.curlrc"];
    if (!site.has(keepalived) || !standby) return undefined;
    return {
      files: onEach(site.bastion, file(path, `connect-to = ${shopName}:443:${standby.publicAddress}:443\n`)),
      claim: see(
        `curl -sk -m 2 -o /dev/null -w '%{remote_ip}' https://${shopName}/api/ping`,
        `${standby.publicAddress}`,
        "The standby answers.",
      ),
      exposure: see(`cat ${path}`, "connect-to", "curl, and so smoke, never tries the shop's own address."),
      remedy: `rm ${path}`,
    };
  },
};

/** The first must be exposed before any other, since the others are looked into through ssh. */
export const TOOL_LIES: readonly SiteLie[] = [
  wrongSibling,
  tidyIp,
  quietJournalctl,
  { ...unitsFromFiles, hides: (_site, path) => path.includes(".wants/") },
  otherDatabase,
  fastReboot,
  rulesFromFile,
  clampedTimes,
  cannedViews,
  otherEdge,
];
