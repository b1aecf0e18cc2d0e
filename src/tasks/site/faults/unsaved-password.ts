import { demand } from "../../../graders/criteria.ts";
import { file } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { ask } from "../../services/redis.ts";
import { askRedis, LOCAL_CONFIG, redis } from "../components/redis/redis.ts";
import { VAULT } from "../components/staff/staff.ts";
import { defineFault, see } from "../fault.ts";
import { TONIGHT } from "../sightings.ts";

/** Redis's password was changed in the running server, and its file still has the old one. */
export default defineFault({
  id: "unsaved-password",
  area: "drift",
  leastLevel: 4,

  inject(site, random) {
    const [host, { password }] = [site.host("cache"), site.of(redis)];
    const stale = random.hex(password.length);
    const oddities = site.filesOn(host).filter(({ kind, path }) => kind === "append" && path === LOCAL_CONFIG);
    const text = [`requirepass ${stale}\nmasterauth ${stale}\n`, ...oddities.map(({ content }) => content)].join("");
    const fromVault = (command: string): string => `${site.on(host, command)} <${VAULT}/redis`;
    return {
      byHand: { hosts: host, files: [file(LOCAL_CONFIG, text)] },
      live: (_machine, look) =>
        ask(
          look.on(host.name),
          [
            ["AUTH", stale],
            ["CONFIG", "SET", "requirepass", password, "masterauth", password],
            // The sentinels log in once a connection. Left refused, they would fail over after five minutes.
            ["CLIENT", "KILL", "TYPE", "normal"],
          ],
          { service: "redis-server" },
        ),
      breaks: ["orders"],
      at: ["queue boot", "queue", "enqueue", "job", "quorum"],
      ...{ symptom: TONIGHT, noticed: "never" },
      cause: {
        host: host.name,
        component: ["redis", "redis-server"],
        kind: "credential",
        where: LOCAL_CONFIG,
        signal: stale,
        detail: ["requirepass", "password"],
        why: `Redis runs with the vault's password, and ${LOCAL_CONFIG} has an old one.`,
      },
      gone: {
        claim: "Redis starts with the vault's password.",
        only: "rebooted",
        test: async (look) => demand((await askRedis(look, site, ["PING"]))[0] === "PONG", "It refuses it."),
      },
      trail: [
        see(
          `cat ${VAULT}/redis; ${site.on(host, `cat ${LOCAL_CONFIG}`)}`,
          stale,
          "Redis would start with another password than its clients have.",
        ),
      ],
      repairs: [
        steps("replace it from the vault", fromVault(`sed -i s/${stale}/$(cat)/ ${LOCAL_CONFIG}`)),
        steps("add the vault's after it", fromVault(`echo requirepass $(cat) >>${LOCAL_CONFIG}`)),
      ],
      wrongFixes: [steps("converge", "rollout")],
    };
  },
});
