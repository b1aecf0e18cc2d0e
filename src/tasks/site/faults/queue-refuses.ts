import { demand } from "../../../graders/criteria.ts";
import { append } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { askRedis, LOCAL_CONFIG, UNIT as REDIS_UNIT, redis, redisCli } from "../components/redis/redis.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** A line in Redis's local settings makes it refuse every write. */
export default defineFault({
  id: "queue-refuses",
  area: "drift",

  inject(site, random) {
    const [host, { queue }] = [site.host("cache"), site.of(redis)];
    const { line, shows, good } = random.pick([
      // Far below the half a megabyte that an empty Redis takes, or a first write might still fit.
      { line: "maxmemory 64kb", shows: "OOM", good: "maxmemory 64mb" },
      { line: "min-replicas-to-write 2", shows: "NOREPLICAS", good: "min-replicas-to-write 0" },
    ]);
    const set = redisCli(site, `config set ${good}`);
    return {
      byHand: { hosts: host, files: [append(LOCAL_CONFIG, `${line}\n`)] },
      breaks: ["orders"],
      at: "enqueue",
      cause: {
        host: host.name,
        component: ["redis", REDIS_UNIT],
        kind: ["setting", "limit"],
        where: LOCAL_CONFIG,
        signal: line,
        detail: line,
        why: `With ${line}, Redis takes no job.`,
      },
      gone: {
        claim: "Redis takes writes.",
        async test(look) {
          const [reply] = await askRedis(look, site, ["SET", `${queue}:ping`, 1, "PX", 1]);
          demand(reply === "OK", "Redis refuses a write.");
        },
      },
      trail: [
        journal(site, site.of(orders), shows, "Redis refuses the job."),
        see(site.on(host, `grep -v -e pass -e auth ${LOCAL_CONFIG}`), line, "The host's own settings have the cause."),
      ],
      repairs: [
        steps(
          "remove the line, and restart",
          site.on(host, `sed -i "/^${line}/d" ${LOCAL_CONFIG}; systemctl restart ${REDIS_UNIT}`),
        ),
        steps("correct it on the disk and live", site.on(host, `sed -i "s/^${line}/${good}/" ${LOCAL_CONFIG}`), set),
      ],
      wrongFixes: [steps("correct it only live", set)],
    };
  },
});
