import { allInOrder } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { harm, steps } from "../../scripts.ts";
import { DATA } from "../../services/postgres.ts";
import { demandStored } from "../components/customers/holdings.ts";
import { execute, sql, UNIT } from "../components/postgres/client.ts";
import { AUTO_CONF } from "../components/postgres/postgres.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { PAST_ORDERS } from "../components/postgres/schema.ts";
import { today } from "../components/today/today.ts";
import { defineFault, see } from "../fault.ts";
import { awaitReplica, rebuild } from "../replicas.ts";
import { adopting, WITH_THEIR_NUMBERS, withReplicas } from "../salvage.ts";

/** A clean-up deleted real orders, and somebody held the replica back in time. Letting it catch up deletes them there too. */
export default defineFault({
  id: "last-copy",
  area: "replication",
  leastLevel: 4,

  inject(site, random) {
    const [primary, replica] = [site.host("primary"), site.host("replica")];
    const deleted = site.of(today).orders.slice(random.int(2, 8), -random.int(2, 8));
    const first = nth(deleted, 0);
    const cleanUp = `DELETE FROM orders WHERE id BETWEEN ${first.id} AND ${first.id + deleted.length - 1};`;
    const [reload, merge] = ["select pg_reload_conf()", withReplicas(site, WITH_THEIR_NUMBERS)];
    const catchUp = sql(site, replica, "alter system reset recovery_min_apply_delay", reload);
    return {
      async live(machine, look) {
        await awaitReplica(look, site);
        await execute(
          machine,
          replica,
          `ALTER SYSTEM SET recovery_min_apply_delay = '7d';\n${reload};\nSELECT pg_sleep(0.1);`,
        );
        await execute(machine, primary, `SET log_statement = 'mod';\n${cleanUp}`);
      },
      breaks: ["replica", "records"],
      at: ["records", "replica"],
      symptom: `A customer who ordered during the window, and has the reference ${first.ref}, is told that there is no such order.`,
      noticed: "always",
      cause: {
        host: [primary.name, replica.name],
        component: ["postgresql", "database", "replica"],
        kind: ["data", "setting"],
        where: ["orders", "recovery_min_apply_delay", AUTO_CONF],
        signal: "DELETE FROM orders",
        shownBy: `journalctl -u ${UNIT}`,
        why: `${deleted.length} of today's orders were deleted. The replica has been told to lag by a week, and has their only copy.`,
      },
      gone: {
        claim: "The primary has the deleted orders again, and the replica follows it.",
        test: (look) => allInOrder([demandStored(look, site, deleted), demandReplicated(look, site)]),
      },
      trail: [
        see(
          site.on(primary, `journalctl -o cat -u ${UNIT} -g DELETE`),
          cleanUp,
          "Orders were deleted, and they are newer than the last backup.",
        ),
        see(
          sql(site, replica, "show recovery_min_apply_delay", `select ref from orders where id > ${PAST_ORDERS}`),
          first.ref,
          "The replica is held back, and still has them.",
        ),
      ],
      repairs: [
        steps("bring them back, and then let it catch up", merge, catchUp),
        steps(
          "bring them back under new numbers, and copy the primary",
          withReplicas(site, adopting("found")),
          rebuild(site, `rm -r ${DATA}`),
        ),
      ],
      wrongFixes: [
        harm("none-lost", "let it catch up first", catchUp, "sleep 1", merge),
        steps("bring them back, and leave it behind", merge),
      ],
    };
  },
});
