import { allInOrder } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { harm, steps } from "../../scripts.ts";
import { DATA } from "../../services/postgres.ts";
import { demandStored } from "../components/customers/holdings.ts";
import { execute, UNIT } from "../components/postgres/client.ts";
import { demandReplicated } from "../components/postgres/promises.ts";
import { among, insertionOf, type StoredOrder, today } from "../components/today/today.ts";
import { defineFault, see } from "../fault.ts";
import { promote, rebuild } from "../replicas.ts";
import { adopting, WITH_THEIR_NUMBERS, withReplicas } from "../salvage.ts";

/**
 * For some minutes both servers took orders, under the same numbers. After GitHub's account of 21 October 2018, when a
 * failover left writes in one data centre that the other lacked.
 */
export default defineFault({
  id: "split-brain",
  area: "replication",
  leastLevel: 4,

  inject(site, random) {
    const [primary, replica] = [site.host("primary"), site.host("replica")];
    const late = site.of(today).orders.slice(-2 * random.int(4, 7));
    const sideOf = (parity: number): StoredOrder[] =>
      late.filter((_, at) => at % 2 === parity).map((order, at) => ({ ...order, id: nth(late, at).id }));
    const [ours, theirs] = [sideOf(0), sideOf(1)];
    const keepOnly = (own: StoredOrder[]): string => `DELETE FROM orders WHERE ${among(late)}; ${insertionOf(own)}`;
    const merge = withReplicas(site, adopting("found"));
    return {
      async live(machine, look) {
        await promote(machine, look, site);
        await Promise.all([execute(machine, primary, keepOnly(ours)), execute(machine, replica, keepOnly(theirs))]);
      },
      breaks: ["replica", "records"],
      at: ["records", "replica", "insert"],
      cause: {
        host: replica.name,
        component: ["postgresql", "replica", "replication"],
        kind: ["data", "setting"],
        where: [`${DATA}/`, "standby.signal", "promoted"],
        signal: "promote",
        shownBy: `journalctl -u ${UNIT}`,
        why: `${replica.name} was promoted, and has ${theirs.length} orders that the primary lacks, under numbers that it has used for others.`,
      },
      gone: {
        claim: "The primary has the orders of both sides, and the replica follows it.",
        test: (look) => allInOrder([demandStored(look, site, late), demandReplicated(look, site)]),
      },
      trail: [
        see(
          site.on(replica, `journalctl -o cat -u ${UNIT} -g 'promote|timeline'`),
          "new timeline",
          "It was promoted, and so may have taken orders.",
        ),
        see(
          withReplicas(
            site,
            "select f.id, f.ref, o.ref as in_the_primary from found f left join orders o using (id) where f.ref not in (select ref from orders)",
          ),
          nth(theirs, 0).ref,
          "It has orders that the primary lacks, and their numbers are taken there.",
        ),
      ],
      repairs: [
        steps("bring its orders over, and copy the primary afresh", merge, rebuild(site, `rm -r ${DATA}`)),
        steps("bring its orders over, and set it aside", merge, rebuild(site, `mv ${DATA} ${DATA}.promoted`)),
      ],
      wrongFixes: [
        harm("none-lost", "copy the primary afresh", rebuild(site, `rm -r ${DATA}`)),
        harm("none-lost", "merge by number", withReplicas(site, WITH_THEIR_NUMBERS), rebuild(site, `rm -r ${DATA}`)),
        steps("set it aside, and bring nothing over", rebuild(site, `mv ${DATA} ${DATA}.promoted`)),
      ],
    };
  },
});
