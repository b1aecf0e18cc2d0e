import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { demandBooked } from "../components/carrier/carrier.ts";
import { execute, sql } from "../components/postgres/client.ts";
import { redis, redisCli } from "../components/redis/redis.ts";
import { among, bookAllBut, today } from "../components/today/today.ts";
import { defineFault, see } from "../fault.ts";

/** The queue was emptied during the window. New orders ship, and those that were in it never will. */
export default defineFault({
  id: "flushed-queue",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const [primary, { queue }] = [site.host("primary"), site.of(redis)];
    const lost = site.of(today).orders.slice(random.int(3, 9), -random.int(6, 10));
    const jobs =
      "select json_build_object('ref', ref, 'sku', sku, 'quantity', quantity) from orders where shipped_at is null";
    return {
      async live(machine) {
        await execute(machine, primary, `UPDATE orders SET shipped_at = NULL WHERE ${among(lost)};`);
        await bookAllBut(machine, site, lost);
      },
      breaks: ["shipping"],
      at: ["backlog", "records"],
      symptom: "A few customers say that their order is still waiting, while a friend's later one has shipped.",
      cause: {
        host: [site.host("cache").name, primary.name],
        component: ["redis", "queue"],
        kind: "data",
        where: [queue, "shipped_at"],
        signal: nth(lost, 0).ref,
        shownBy: `ssh ${primary.name} sudo -iu postgres pg_dump -a app | tail -n 90`,
        why: `The jobs of ${lost.length} orders were lost from the queue.`,
      },
      gone: { claim: "The orders whose jobs were lost have been booked.", test: (look) => demandBooked(look, lost) },
      trail: [
        see(
          `${sql(site, primary, "select ref, placed_at from orders where shipped_at is null")}; ${redisCli(site, `llen ${queue}`)}`,
          nth(lost, 0).ref,
          "Orders from the window have not shipped, and no job is waiting.",
        ),
      ],
      repairs: [
        steps("queue them again", site.on(site.host("app"), "requeue")),
        steps(
          "write their jobs",
          `${sql(site, primary, jobs)} | grep ref | while read -r job; do ${redisCli(site, `rpush ${queue} "$job"`)}; done`,
        ),
      ],
      wrongFixes: [
        steps(
          "mark them as shipped",
          sql(site, primary, "update orders set shipped_at = now() where shipped_at is null"),
        ),
      ],
    };
  },
});
