import { demand } from "../../../graders/criteria.ts";
import { append } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { askRedis, LOCAL_CONFIG, redis, redisCli } from "../components/redis/redis.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** Redis's user was confined to the keys that somebody knew of, and the worker has one more. */
export default defineFault({
  id: "key-pattern",
  area: "classic",
  leastLevel: 2,

  inject(site) {
    const [host, app, { queue, password }] = [site.host("cache"), site.of(shipper), site.of(redis)];
    const edit = (script: string): string =>
      site.on(host, `sed -i '${script}' ${LOCAL_CONFIG}; systemctl restart redis-server`);
    return {
      byHand: {
        hosts: host,
        files: [append(LOCAL_CONFIG, `user default on >${password} ~catalogue ~${queue} &* +@all\n`)],
      },
      breaks: ["shipping"],
      at: "job",
      cause: {
        host: host.name,
        component: ["redis", "redis-server"],
        kind: ["permission", "setting"],
        where: LOCAL_CONFIG,
        signal: "~catalogue",
        detail: ["acl", "user default", "key"],
        why: `Redis's user may not touch ${queue}:active.`,
      },
      gone: {
        claim: "The worker may use both of its lists.",
        test: async (look) =>
          demand(
            (await askRedis(look, site, ["LLEN", queue], ["LLEN", `${queue}:active`])).every(
              (reply) => !String(reply).includes("NOPERM"),
            ),
            "It may not.",
          ),
      },
      trail: [
        journal(site, app, "NOPERM", "Redis denies it a key."),
        see(site.on(host, "grep -r ^user /etc/redis"), `~${queue} `, "The user's patterns leave out the second list."),
      ],
      repairs: [steps("widen the pattern", edit(`s/~${queue}/&*/`)), steps("remove the rule", edit("/^user/d"))],
      wrongFixes: [steps("widen it only live", redisCli(site, "acl setuser default allkeys"))],
    };
  },
});
