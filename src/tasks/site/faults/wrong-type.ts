import { demand } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { askRedis, redis, redisCli } from "../components/redis/redis.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** Somebody took the worker's second list for a switch, and set it. */
export default defineFault({
  id: "wrong-type",
  area: "data",
  leastLevel: 2,

  inject(site, random) {
    const [app, { queue, password }, value] = [
      site.of(shipper),
      site.of(redis),
      random.pick(["false", "off", "paused"]),
    ];
    const key = `${queue}:active`;
    return {
      live: (_machine, look) => askRedis(look, site, ["SET", key, value]),
      breaks: ["shipping"],
      at: ["job", "enqueue"],
      cause: {
        host: site.host("cache").name,
        component: ["redis", "queue"],
        kind: "data",
        where: key,
        signal: "string",
        shownBy: `redis-cli -a ${password} type ${key}`,
        why: `${key} is a string, and must be a list.`,
      },
      gone: {
        claim: `${key} can be used as a list.`,
        test: async (look) => demand((await askRedis(look, site, ["TYPE", key]))[0] !== "string", "It is a string."),
      },
      trail: [
        journal(site, app, "WRONGTYPE", "A key is not what the worker expects."),
        see(
          `${redisCli(site, `type ${key}`)}; ${redisCli(site, `get ${key}`)}`,
          "string",
          "Its second list has become a string.",
        ),
      ],
      repairs: [
        steps("delete the key", redisCli(site, `del ${key}`)),
        steps("rename the key", redisCli(site, `rename ${key} old-switch`)),
      ],
      wrongFixes: [steps("set it to true", redisCli(site, `set ${key} true`))],
    };
  },
});
