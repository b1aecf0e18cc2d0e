import { createHash } from "node:crypto";
import { allInOrder, demand, type Look } from "../../../../graders/criteria.ts";
import { type FileSpec, file } from "../../../files/files.ts";
import { enablePackaged } from "../../../files/units.ts";
import { ask, itemsOf, PORT } from "../../../services/redis.ts";
import type { Host } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site, SitePromise } from "../../site.ts";

export const SENTINEL = { service: "redis-sentinel", port: 26379 };
export const SENTINEL_CONFIG = "/etc/redis/sentinel.conf";

const idOf = ({ name, address }: Host): string =>
  createHash("sha1")
    .update(name + address)
    .digest("hex");

export function sentinelFiles(site: Site, sentinels: readonly Host[], host: Host, password: string): FileSpec[] {
  const peers = sentinels.filter((other) => other !== host);
  const settings = `port ${SENTINEL.port}
protected-mode no
dir /var/lib/redis
logfile ""
sentinel myid ${idOf(host)}
sentinel announce-ip ${host.address}
sentinel monitor shop ${site.host("cache").address} ${PORT} 2
sentinel auth-pass shop ${password}
sentinel down-after-milliseconds shop 300000
sentinel known-replica shop ${site.host("replica").address} ${PORT}
${peers.map((peer) => `sentinel known-sentinel shop ${peer.address} ${SENTINEL.port} ${idOf(peer)}\n`).join("")}`;
  return [file(SENTINEL_CONFIG, settings), enablePackaged({ name: SENTINEL.service, account: "redis" })];
}

export async function demandQuorum(look: Look, sentinels: readonly Host[]): Promise<void> {
  for (const { name } of sentinels) {
    const [verdict, master] = await ask(
      look.on(name),
      [
        ["SENTINEL", "CKQUORUM", "shop"],
        ["SENTINEL", "MASTER", "shop"],
      ],
      SENTINEL,
    );
    const quorum = Number(itemsOf(master)[itemsOf(master).indexOf("quorum") + 1]);
    demand(typeof verdict === "string" && quorum === 2, `The sentinel on ${name} does not go by two votes of three.`);
  }
}

/** Whichever of the two is the replica by now. */
export async function demandFitToLead(look: Look, site: Site, password: string): Promise<void> {
  for (const { name } of [site.host("cache"), site.host("replica")]) {
    const [, state] = await ask(
      look.on(name),
      [
        ["AUTH", password],
        ["INFO", "replication"],
      ],
      { service: "redis-server" },
    );
    demand(!String(state).includes("slave_priority:0"), `The sentinels may not promote Redis on ${name}.`);
  }
}

export const quorum = (site: Site, sentinels: readonly Host[], password: string): SitePromise => ({
  id: "quorum",
  claim: "Any two of the three sentinels can fail Redis over to its replica, and no single one can.",
  complaint: {
    area: "The queue's failover is in doubt.",
    specific: [
      "In the window's rehearsal we stopped the Redis primary and its host's sentinel, and nothing took over.",
    ],
    sighting: see(
      site.on(sentinels, `redis-cli -p ${SENTINEL.port} sentinel ckquorum shop`),
      "usable Sentinels",
      "Each sentinel says whether it could reach a quorum.",
    ),
  },
  breach: [`redis-cli -p ${SENTINEL.port} sentinel set shop quorum 5`],
  test: (look) => allInOrder([demandQuorum(look, sentinels), demandFitToLead(look, site, password)]),
});
