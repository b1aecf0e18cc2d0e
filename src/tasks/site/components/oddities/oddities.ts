// Changes by hand that look guilty and are not.
import { append, executable, type FileSpec } from "../../../files/files.ts";
import { mask, unit } from "../../../files/units.ts";
import type { Random } from "../../../random.ts";
import { gatewayOf, type Host } from "../../estate.ts";
import { atLinkUp, dropInOf, hostsEntry, overridesOf, syslogRule, tuningIn } from "../../hand-edits.ts";
import { editedWithin } from "../../present.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import type { Application, Environment } from "../application.ts";
import { baseImage, kept } from "../base-image/base-image.ts";
import { orders } from "../orders/orders.ts";
import { AUTO_CONF } from "../postgres/postgres.ts";
import { databaseHosts } from "../postgres/promises.ts";
import { pricing } from "../pricing/pricing.ts";
import { LOCAL_CONFIG } from "../redis/redis.ts";
import { shipper } from "../shipper/shipper.ts";
import { storefront } from "../storefront/storefront.ts";

interface Oddity {
  readonly host: Host;
  readonly files: readonly FileSpec[];
  readonly note: string;
}

const COUNTS = { 1: 2, 2: 5, 3: 8, 4: 12, 5: 14 };

/** A note names its setting, or it would also excuse a fault beside it. */
const nameIn = (line: string): string => line.replace(/[ =].*/, "");

const STOCK: readonly ((site: Site, random: Random) => Oddity)[] = [
  ...[orders, shipper].map((component) => (site: Site, random: Random) => {
    const app = site.of<Application>(component);
    const host = random.pick(app.hosts);
    const env = random.pick<Environment>([
      { PGAPPNAME: `${app.user.name}-${host.name}` },
      { PGCONNECT_TIMEOUT: 3 },
      { PGHOST: site.host("primary").address },
    ]);
    return {
      host,
      files: overridesOf(site, app, env, random),
      note: `${app.unit} has its own ${Object.keys(env).join()} on ${host.name}.`,
    };
  }),
  ...[pricing, storefront].map((component) => (site: Site, random: Random) => {
    const { unit, hosts } = site.of<Application>(component);
    const [host, line] = [
      random.pick(hosts),
      random.pick(["Nice=5", "UMask=0027", "PrivateTmp=yes", "TimeoutStopSec=5", "ProtectHome=yes"]),
    ];
    return {
      host,
      files: [dropInOf(site, { unit }, `[Service]\n${line}\n`, random)],
      note: `${host.name} is trying out ${line} for ${unit}.`,
    };
  }),
  (site, random) => {
    const [host, name] = [random.pick(site.hosts("app")), random.pick(["mail", "ldap", "db-old"])];
    const entry = hostsEntry(`${site.estate.prefix}.0.${random.int(15, 30)}`, `${name}.${site.estate.zone}`);
    return { host, files: [entry], note: `${host.name} has ${name} in /etc/hosts, for a script of finance's.` };
  },
  (site, random) => {
    const host = random.pick(site.estate.hosts);
    const route = random.pick([
      `blackhole ${site.estate.prefix}.0.0/24`,
      `172.20.0.0/16 via ${gatewayOf(host) ?? host.address} mtu 1380`,
    ]);
    return {
      host,
      files: [atLinkUp(site, [`ip route replace ${route}`], random)],
      note: `${host.name} has a route for the network that we left.`,
    };
  },
  (site, random) => {
    const [host, line] = [
      random.pick(databaseHosts(site)),
      random.pick([
        "log_temp_files = '0'",
        "random_page_cost = '1.1'",
        "idle_in_transaction_session_timeout = '10min'",
      ]),
    ];
    return {
      host,
      files: [append(AUTO_CONF, `${line}\n`)],
      note: `PostgreSQL on ${host.name} has had ${nameIn(line)} tuned with ALTER SYSTEM.`,
    };
  },
  (site, random) => {
    const line = random.pick(["maxmemory 48mb", "maxclients 500", "slowlog-log-slower-than 2000"]);
    return {
      host: site.host("cache"),
      files: [append(LOCAL_CONFIG, `${line}\n`)],
      note: `Redis has its own ${nameIn(line)} in ${LOCAL_CONFIG}.`,
    };
  },
  (site, random) => {
    const [host, name] = [
      random.pick(site.estate.hosts),
      random.pick(["apt-daily.timer", "man-db.timer", "logrotate.timer"]),
    ];
    return { host, files: [mask(name)], note: `${name} is masked on ${host.name}.` };
  },
  (site, random) => {
    const host = random.pick(site.estate.hosts);
    const rule = syslogRule(
      site,
      `if $programname == "${random.pick(["CRON", "dbus-daemon", "dhclient"])}" then stop`,
      random,
    );
    return { host, files: [rule], note: `${host.name} keeps one chatty program out of the central logs.` };
  },
  (site, random) => {
    const [host, name] = [random.pick(site.hosts("app")), random.pick(["feed-export", "stock-sync"])];
    const files = [
      unit(
        name,
        `[Unit]\nDescription=Export for the marketplace\n\n[Service]\nType=oneshot\nExecStart=/usr/local/sbin/${name}\n`,
      ),
      executable(
        `/usr/local/sbin/${name}`,
        `#!/bin/sh\nexec rsync -a /var/tmp/feed/ rsync://${site.estate.prefix}.0.31/feed/\n`,
      ),
    ];
    return { host, files, note: `${name} on ${host.name} is off until the marketplace contract is signed.` };
  },
  (site, random) => {
    const [host, line] = [
      random.pick(site.estate.hosts),
      random.pick(["conf.all.accept_redirects = 0", "conf.eth0.send_redirects = 0", "tcp_fin_timeout = 20"]),
    ];
    const files = [tuningIn(site, "/etc/sysctl.d", `net.ipv4.${line}\n`, random)];
    return { host, files, note: `${host.name} has net.ipv4.${nameIn(line)} set as the audit asked.` };
  },
  (site, random) => {
    const [host, line] = [
      random.pick(site.estate.hosts),
      random.pick(["MaxLevelWall=emerg", "MaxRetentionSec=1month"]),
    ];
    const files = [tuningIn(site, "/etc/systemd/journald.conf.d", `[Journal]\n${line}\n`, random)];
    return { host, files, note: `The journal on ${host.name} has its own ${nameIn(line)}.` };
  },
  (site, random) => {
    const host = random.pick(site.estate.hosts);
    const rule = `tcp dport ${random.pick([25, 111, 11_211])} reject with tcp reset`;
    const table = `table ip egress { chain out { type filter hook output priority 0; ${rule}; }; }`;
    return {
      host,
      files: [atLinkUp(site, [`nft '${table}'`], random)],
      note: `${host.name} refuses one port on the way out.`,
    };
  },
  (site, random) => {
    const { unit, hosts } = site.of(orders);
    const [host, line] = [random.pick(hosts), random.pick(["LimitNOFILE=512", "RestartSec=200ms", "LimitFSIZE=64M"])];
    return {
      host,
      files: [dropInOf(site, { unit }, `[Service]\n${line}\n`, random)],
      note: `${unit} has ${line} on ${host.name}.`,
    };
  },
];

export const oddities = defineComponent<{ readonly all: readonly Oddity[] }>({
  id: "hand-edits",

  draw(site, given) {
    const random = given.filler("stock");
    const { level, now } = site.estate;
    const all = random.sample(STOCK, COUNTS[level]).map((make) => {
      const oddity = make(site, random);
      const mtime = random.oneIn(3) ? undefined : now - random.int(0, editedWithin(level));
      const isKept = site.has(baseImage) && oddity.files.every(({ kind }) => kind === "file") && random.oneIn(3);
      return {
        ...oddity,
        files: oddity.files.map((spec) => ({ ...(isKept ? kept(site, spec) : spec), mtime })),
        note: random.oneIn(3) ? "" : oddity.note,
      };
    });
    return { all };
  },

  build: (site, { all }) => ({
    hosts: site.estate.hosts,
    files: (host) => all.flatMap((one) => (one.host === host ? one.files : [])),
    oddities: all.map(({ note }) => note).filter(Boolean),
  }),
});

/** Some service goes to the database by its address, and so would not notice a fault in its name. */
export const hasOwnDatabaseAddress = (site: Site): boolean =>
  site.of(oddities).all.some(({ files }) => files.some(({ content }) => String(content).includes("PGHOST=")));
