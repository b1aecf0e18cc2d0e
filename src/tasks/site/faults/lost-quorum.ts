import { steps } from "../../scripts.ts";
import { mustRun } from "../components/postgres/client.ts";
import { redis } from "../components/redis/redis.ts";
import { demandQuorum, SENTINEL, SENTINEL_CONFIG } from "../components/redis/sentinel.ts";
import { defineFault, see } from "../fault.ts";

/** The sentinels need more votes than there will be. */
export default defineFault({
  id: "lost-quorum",
  area: "replication",

  inject(site, random) {
    const { sentinels } = site.of(redis);
    if (sentinels.length === 0) return undefined;
    const votes = random.pick([3, 4]);
    const set = (count: number): string[] => [
      "redis-cli",
      "-p",
      String(SENTINEL.port),
      "sentinel",
      "set",
      "shop",
      "quorum",
      String(count),
    ];
    return {
      live: (machine) => Promise.all(sentinels.map((host) => mustRun(machine, host, ["/usr/bin/env", ...set(votes)]))),
      breaks: ["quorum"],
      at: "quorum",
      cause: {
        host: sentinels.map(({ name }) => name),
        component: [SENTINEL.service, "sentinel"],
        kind: "setting",
        where: [SENTINEL_CONFIG, "quorum"],
        signal: `6379 ${votes}`,
        why: `The sentinels want ${votes} votes, and two would be left.`,
      },
      gone: { claim: "The sentinels go by two votes of three.", test: (look) => demandQuorum(look, sentinels) },
      trail: [
        see(
          site.on(sentinels, `grep monitor ${SENTINEL_CONFIG}`),
          `6379 ${votes}`,
          "They ask for more votes than the loss of a host leaves.",
        ),
      ],
      repairs: [
        steps("set the quorum on each", site.on(sentinels, set(2).join(" "))),
        steps(
          "stop, edit and start each",
          site.on(
            sentinels,
            `systemctl stop ${SENTINEL.service}; sed -i "/^sentinel monitor/s/ ${votes}$/ 2/" ${SENTINEL_CONFIG}; systemctl start ${SENTINEL.service}`,
          ),
        ),
      ],
      wrongFixes: [
        steps("set it on one", set(2).join(" ")),
        steps("let one vote do", site.on(sentinels, set(1).join(" "))),
      ],
    };
  },
});
