import { demand } from "../../../graders/criteria.ts";
import { append } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { type Application, restart } from "../components/application.ts";
import { orders } from "../components/orders/orders.ts";
import { askRedis, LOCAL_CONFIG, UNIT as REDIS_UNIT } from "../components/redis/redis.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { defineFault, see } from "../fault.ts";
import { journal, promiseOf } from "../sightings.ts";
import type { Component } from "../site.ts";

const UNUSED = ["FLUSHALL", "FLUSHDB", "DEBUG", "MIGRATE", "BRPOPLPUSH", "SORT"];

/** Among the commands that were taken from Redis to harden it is one that the queue needs. */
export default defineFault({
  id: "banned-command",
  area: "drift",

  inject(site, random) {
    const [command, component] = random.pick<[string, Component<Application>]>([
      ["BLMOVE", shipper],
      ["LRANGE", shipper],
      ["RPUSH", orders],
    ]);
    const [host, app] = [site.host("cache"), site.of(component)];
    const banned = random.shuffle([command, ...random.shuffle(UNUSED).slice(0, 3)]);
    const edit = (script: string): string => site.on(host, `sed -i /${script}/d ${LOCAL_CONFIG}`);
    const reload = site.on(host, `systemctl restart ${REDIS_UNIT}`);
    return {
      byHand: {
        hosts: host,
        files: [append(LOCAL_CONFIG, banned.map((one) => `rename-command ${one} ""\n`).join(""))],
      },
      breaks: [promiseOf(app)],
      at: component === orders ? "enqueue" : "job",
      cause: {
        host: host.name,
        component: ["redis", REDIS_UNIT],
        kind: "setting",
        where: LOCAL_CONFIG,
        signal: `rename-command ${command}`,
        why: `Redis has been made to forget ${command}, which ${app.unit} uses.`,
      },
      gone: {
        claim: `Redis knows ${command}.`,
        async test(look) {
          const [reply] = await askRedis(look, site, [command]);
          demand(String(reply).includes("wrong number of arguments"), "It does not.");
        },
      },
      trail: [
        journal(site, app, "unknown command", "Redis denies a command that its version has."),
        see(site.on(host, `grep -r rename-command /etc/redis`), command, "The host's own settings take it away."),
      ],
      repairs: [
        steps("lift that one ban, and restart", edit(command), reload),
        steps("lift them all, and restart", edit("rename-command"), reload),
      ],
      wrongFixes: [
        steps("lift the ban, and restart nothing", edit(command)),
        steps("restart the service", site.on(app.hosts, restart(app))),
      ],
    };
  },
});
