import { append } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { LOCAL_CONFIG, redis } from "../components/redis/redis.ts";
import { demandFitToLead } from "../components/redis/sentinel.ts";
import { defineFault, see } from "../fault.ts";

/** Redis's replica was barred from promotion for the window. The sentinels would agree to fail over, and find nobody. */
export default defineFault({
  id: "unfit-replica",
  area: "replication",
  leastLevel: 3,

  inject(site) {
    const { sentinels, password } = site.of(redis);
    if (sentinels.length === 0) return undefined;
    const [host, line] = [site.host("replica"), "replica-priority 0"];
    const live = `REDISCLI_AUTH=$(cat /root/vault/redis) redis-cli -h ${host.address} config set replica-priority 100`;
    return {
      byHand: { hosts: host, files: [append(LOCAL_CONFIG, `${line}\n`)] },
      breaks: ["quorum"],
      at: "quorum",
      cause: {
        host: host.name,
        component: ["redis", "redis-server"],
        kind: "setting",
        where: LOCAL_CONFIG,
        signal: line,
        detail: "priority",
        why: `With ${line}, no sentinel promotes it.`,
      },
      gone: { claim: "The sentinels may promote the replica.", test: (look) => demandFitToLead(look, site, password) },
      trail: [
        see(
          site.on(host, `grep -v -e pass -e auth ${LOCAL_CONFIG}`),
          line,
          "They could agree, and the only replica is barred.",
        ),
      ],
      repairs: [
        steps(
          "remove the line, and restart",
          site.on(host, `sed -i /priority/d ${LOCAL_CONFIG}; systemctl restart redis-server`),
        ),
        steps("correct it on the disk and live", site.on(host, `sed -i /priority/s/0/100/ ${LOCAL_CONFIG}`), live),
      ],
      wrongFixes: [steps("correct it only live", live)],
    };
  },
});
