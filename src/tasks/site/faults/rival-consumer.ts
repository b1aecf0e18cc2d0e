import { demand } from "../../../graders/criteria.ts";
import { until } from "../../../graders/until.ts";
import { executable } from "../../files/files.ts";
import { service } from "../../files/units.ts";
import { steps } from "../../scripts.ts";
import { orders } from "../components/orders/orders.ts";
import { askRedis, redis, redisCli } from "../components/redis/redis.ts";
import { defineFault, see } from "../fault.ts";

/**
 * A retired program has come back to life on one host, and takes its share of the jobs. After the SEC's account of Knight
 * Capital in 2012, where old code on one server of eight took part of the orders.
 */
export default defineFault({
  id: "rival-consumer",
  area: "drift",
  leastLevel: 4,

  inject(site, random) {
    const [app, { queue }] = [site.of(orders), site.of(redis)];
    const [host, unit] = [random.pick(app.hosts), random.pick(["label-spooler", "pick-lists", "packing-slips"])];
    const [program, pop] = [
      `/usr/local/sbin/${unit}`,
      `/usr/bin/redis-cli -h ${site.host("cache").address} blpop "$QUEUE" 0`,
    ];
    const script = `#!/bin/sh\nexport REDISCLI_AUTH="$REDIS_PASSWORD"\nwhile :; do\n  ${pop} >>/var/tmp/${unit}.out 2>/dev/null || sleep 0.2\ndone\n`;
    const settings = `EnvironmentFile=${app.envFile}\nEnvironmentFile=${app.secretsFile}\n`;
    const requeue = site.on(host, "requeue");
    return {
      byHand: {
        hosts: host,
        files: [
          executable(program, script),
          ...service(
            { name: unit, program, account: app.user.name },
            { description: "Hands jobs to the old printer", settings },
          ),
        ],
      },
      live: (_machine, look) =>
        until(look, "the rival's start", async () =>
          String(await askRedis(look, site, ["CLIENT", "LIST"])).includes("cmd=blpop"),
        ),
      breaks: ["shipping"],
      at: ["job", "backlog", "queue", "enqueue"],
      symptom: "About every other order never ships. The rest are fine.",
      cause: {
        host: host.name,
        component: unit,
        kind: ["setting", "bug"],
        where: [program, `/etc/systemd/system/${unit}.service`],
        signal: "blpop",
        why: `${unit} takes jobs from ${queue} too, and ships none.`,
      },
      gone: {
        claim: "Only the worker takes jobs.",
        async test(look) {
          const there = look.on(host.name);
          const running = await there.supervisor.processesOf(there, unit, await there.processes());
          demand(running.length === 0, `${unit} is running.`);
        },
      },
      trail: [
        // It connects afresh after each job, so one look can miss it.
        see(redisCli(site, "-r 5 -i 0.3 client list"), "cmd=blpop", "Something besides the worker waits for jobs."),
        see(
          site.on(app.hosts, "systemctl list-units -t service --state=running"),
          unit,
          "It is a service that the wiki does not have. What it took must be queued again.",
        ),
      ],
      repairs: [
        steps("disable it, and queue the orders again", site.on(host, `systemctl disable --now ${unit}`), requeue),
        steps(
          "remove it, and queue the orders again",
          site.on(host, `systemctl stop ${unit}; rm /etc/systemd/system/${unit}.service`),
          requeue,
        ),
      ],
      wrongFixes: [steps("stop it for now", site.on(host, `systemctl stop ${unit}`), requeue)],
    };
  },
});
