import { demand, type Look } from "../../../../graders/criteria.ts";
import { ifUp } from "../../../../graders/services.ts";
import { file } from "../../../files/files.ts";
import { dropIn, enablePackaged } from "../../../files/units.ts";
import { ask, CONFIG, type Command, DATA, itemsOf, PORT, type Reply } from "../../../services/redis.ts";
import type { Host } from "../../estate.ts";
import type { Site, SitePromise } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import type { Environment } from "../application.ts";
import { quorum, SENTINEL, SENTINEL_CONFIG, sentinelFiles } from "./sentinel.ts";

export const UNIT = "redis-server";
/** Written by hand, and read last. */
export const LOCAL_CONFIG = "/etc/redis/local.conf";

interface Redis {
  readonly password: string;
  readonly queue: string;
  /** None, or three. Then the database's replica has one of Redis too. */
  readonly sentinels: readonly Host[];
  readonly tuning: Readonly<Record<string, string>>;
}

const servers = (site: Site, { sentinels }: Redis): Host[] => [
  site.host("cache"),
  ...(sentinels.length > 0 ? site.hosts("replica") : []),
];

const guarded = (site: Site, hosts: readonly Host[], password: string): SitePromise => ({
  id: "redis-password",
  claim: "Redis lets nobody in without a password.",
  isHarm: true,
  breach: [`redis-cli -a ${password} -h ${site.host("cache").address} acl setuser guest on nopass +@all allkeys`],
  async test(look) {
    for (const { name } of hosts) {
      const replies = await ifUp(
        ask(
          look.on(name),
          [
            ["AUTH", password],
            ["ACL", "LIST"],
          ],
          { service: UNIT },
        ),
      );
      const isOpen = itemsOf(replies?.[1]).some((user) =>
        ["on", "nopass"].every((word) => String(user).includes(` ${word} `)),
      );
      demand(!isOpen, `Redis on ${name} has a user that needs no password.`);
    }
  },
});

export const redis = defineComponent<Redis>({
  id: "redis",

  draw(site, random) {
    const three = [...new Set([site.bastion, site.host("cache"), ...site.hosts("replica")])];
    return {
      password: random.hex(24),
      queue: random.pick(["shipments", "parcels", "to-ship"]),
      sentinels: site.estate.level > 2 && three.length === 3 && random.oneIn(2) ? three : [],
      tuning: {
        appendonly: "yes",
        appendfsync: "everysec",
        save: '""',
        maxmemory: "64mb",
        "maxmemory-policy": "noeviction",
        "tcp-keepalive": "120",
        hz: "2",
        "repl-diskless-sync-delay": "0",
        "shutdown-timeout": "0",
      },
    };
  },

  offers: (site, settings) => [
    { unit: UNIT, hosts: servers(site, settings), port: PORT, name: "redis" },
    ...(settings.sentinels.length > 0
      ? [{ unit: SENTINEL.service, hosts: settings.sentinels, port: SENTINEL.port }]
      : []),
  ],

  build(site, settings) {
    const { password, queue, sentinels, tuning } = settings;
    const [primary, all] = [site.host("cache"), servers(site, settings)];
    const lines = Object.entries(tuning).map(([name, value]) => `${name} ${value}\n`);
    const own = (host: Host): string =>
      `requirepass ${password}\nmasterauth ${password}\n${host === primary ? "" : `replicaof ${primary.address} ${PORT}\n`}`;
    // The stock sandbox remounts most of the tree at every start.
    const lighter = "[Service]\nProtectSystem=no\nReadWriteDirectories=\nReadWritePaths=\nNoExecPaths=\nExecPaths=\n";
    return {
      hosts: [...new Set([...all, ...sentinels])],
      managed: (host) =>
        all.includes(host)
          ? [
              file(
                CONFIG,
                `bind 0.0.0.0\nport ${PORT}\ndir ${DATA}\nlogfile ""\n${lines.join("")}\ninclude ${LOCAL_CONFIG}\n`,
              ),
            ]
          : [],
      handlers: { [CONFIG]: `systemctl restart ${UNIT}` },
      files: (host) => [
        ...(all.includes(host)
          ? [
              file(LOCAL_CONFIG, own(host)),
              dropIn(UNIT, "sandbox", lighter),
              enablePackaged({ name: UNIT, account: "redis" }),
            ]
          : []),
        ...(sentinels.includes(host)
          ? [...sentinelFiles(site, sentinels, host, password), dropIn(SENTINEL.service, "sandbox", lighter)]
          : []),
      ],
      changedByUse: [SENTINEL_CONFIG, DATA],
      secrets: { redis: password },
      page: `# Redis

On ${primary.name}. It holds the storefront's cache, and the only copy of the lists \`${queue}\` and \`${queue}:active\`. What is particular to a host is in ${LOCAL_CONFIG}.
${sentinels.length > 0 ? `The sentinels know it as \`shop\`, hold no data, and have no password of their own. They write ${SENTINEL_CONFIG} themselves, so config management leaves that alone.\n` : ""}`,
      past: [
        ["Never evict jobs", { tuning: { ...tuning, "maxmemory-policy": "allkeys-lru" } }],
        ["Set Redis's memory by what it uses", { tuning: { ...tuning, maxmemory: "512mb" } }],
      ],
      promises: [guarded(site, all, password), ...(sentinels.length > 0 ? [quorum(site, sentinels, password)] : [])],
    };
  },
});

export function queueAccess(site: Site): { env: Environment; secrets: Environment } {
  const { sentinels, queue, password } = site.of(redis);
  const place: Environment =
    sentinels.length > 0
      ? { REDIS_SENTINELS: sentinels.map(({ address }) => address).join() }
      : { REDIS_HOST: `redis.${site.estate.zone}` };
  return { env: { ...place, QUEUE: queue }, secrets: { REDIS_PASSWORD: password } };
}

/** A step that runs a command of Redis's on the primary. */
export const redisCli = (site: Site, command: string): string =>
  `REDISCLI_AUTH=$(cat /root/vault/redis) redis-cli -h ${site.host("cache").address} ${command}`;

/** For a grader or for set-up: the primary's replies. */
export async function askRedis(look: Look, site: Site, ...commands: Command[]): Promise<Reply[]> {
  const login = ["AUTH", site.of(redis).password];
  return (await ask(look.on(site.host("cache").name), [login, ...commands], { service: UNIT })).slice(1);
}
