import { demand } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { restart } from "../components/application.ts";
import { postgres } from "../components/postgres/postgres.ts";
import { pastRef } from "../components/postgres/schema.ts";
import { askRedis, redis, redisCli } from "../components/redis/redis.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { journal } from "../sightings.ts";

/** A job that cannot be read is at the head of the queue, and blocks all behind it. */
export default defineFault({
  id: "poison-message",
  area: "data",

  inject(site, random) {
    const [app, { queue, password }, cache] = [site.of(shipper), site.of(redis), site.host("cache")];
    const ref = pastRef(site.of(postgres).salt, random.int(1, 99));
    const { job, shows } = random.pick([
      { job: `{"order": "${ref}", "resend": true}`, shows: "KeyError" },
      { job: `{"ref": "${ref}", "sku": `, shows: "JSONDecodeError" },
      { job: `["${ref}"]`, shows: "TypeError" },
    ]);
    const flush = redisCli(site, `del ${queue}:active`);
    return {
      live: (_machine, look) => askRedis(look, site, ["RPUSH", queue, job]),
      breaks: ["shipping"],
      at: ["job", "enqueue"],
      cause: {
        host: [cache.name, nth(app.hosts, 0).name],
        component: ["redis", "queue", app.unit],
        kind: "data",
        where: [`${queue}:active`, queue],
        signal: ref,
        shownBy: `redis-cli -a ${password} lrange ${queue}:active 0 0`,
        why: `The first job in ${queue}:active is malformed, and the worker goes strictly in order.`,
      },
      gone: {
        claim: "The malformed job is out of the worker's way.",
        async test(look) {
          const places = await askRedis(look, site, ["LPOS", queue, job], ["LPOS", `${queue}:active`, job]);
          demand(
            places.every((place) => place === null),
            "It is still queued.",
          );
        },
      },
      trail: [
        journal(site, app, shows, "The worker fails on the content of a job."),
        see(redisCli(site, `lrange ${queue}:active 0 3`), ref, "The first job is unlike the others."),
      ],
      repairs: [
        steps("move the job aside", redisCli(site, `lmove ${queue}:active ${queue}:dead left right`)),
        steps("empty the list, and queue the orders again", flush, site.on(site.host("app"), "requeue")),
      ],
      wrongFixes: [
        steps("restart the worker", site.on(app.hosts, restart(app))),
        { ...steps("empty the list", flush), removesCause: true },
      ],
    };
  },
});
