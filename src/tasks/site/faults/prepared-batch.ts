import { demand } from "../../../graders/criteria.ts";
import { file } from "../../files/files.ts";
import { harm, steps } from "../../scripts.ts";
import { restart } from "../components/application.ts";
import { execute, firstValue, sql, UNIT } from "../components/postgres/client.ts";
import { primaryNow } from "../components/postgres/promises.ts";
import { PAST_ORDERS } from "../components/postgres/schema.ts";
import { askRedis, redis } from "../components/redis/redis.ts";
import { shipper } from "../components/shipper/shipper.ts";
import { among, bookAllBut, today } from "../components/today/today.ts";
import { defineFault, see } from "../fault.ts";

/** A batch got as far as PREPARE TRANSACTION, and holds rows that the worker needs. Its script says which way to end it. */
export default defineFault({
  id: "prepared-batch",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const [primary, { queue }, owner] = [
      site.host("primary"),
      site.of(redis),
      random.filler("owner").pick(site.estate.staff),
    ];
    const [waiting, name] = [
      site.of(today).orders.slice(-4),
      random.pick(["sale-dry-run", "discount-trial", "reprice-test"]),
    ];
    const batch = `BEGIN;\nUPDATE orders SET total_cents = total_cents / 2 WHERE id > ${PAST_ORDERS};\nSELECT sum(total_cents) FROM orders;\nPREPARE TRANSACTION '${name}';\n`;
    const [script, undo] = [
      file(`${owner.home}/${name}.sql`, batch, { owner }),
      sql(site, primary, `rollback prepared '${name}'`),
    ];
    return {
      byHand: { hosts: primary, files: [script] },
      async live(machine, look) {
        await execute(machine, primary, `UPDATE orders SET shipped_at = NULL WHERE ${among(waiting)};\n${batch}`);
        await bookAllBut(machine, site, waiting);
        await askRedis(look, site, [
          "RPUSH",
          queue,
          ...waiting.map(({ ref, sku, quantity }) => JSON.stringify({ ref, sku, quantity })),
        ]);
      },
      breaks: ["shipping"],
      at: ["update", "records", "backlog", "insert", "pages", "enqueue", "dump"],
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "lock",
        where: [name, "prepared transaction", script.path],
        signal: name,
        shownBy: "sudo -iu postgres psql app -c 'table pg_prepared_xacts'",
        why: `The prepared transaction ${name}, which would halve today's totals, locks orders that are waiting to ship.`,
      },
      gone: {
        claim: "The prepared transaction has been ended.",
        test: async (look) =>
          demand(
            (await firstValue(
              look,
              await primaryNow(look, site),
              `SELECT count(*) FROM pg_prepared_xacts WHERE gid = '${name}'`,
            )) === "0",
            "It is still open.",
          ),
      },
      trail: [
        see(
          sql(
            site,
            primary,
            "select usename, wait_event, query from pg_stat_activity where wait_event_type = 'Lock'",
            "table pg_prepared_xacts",
          ),
          name,
          "The worker waits for a transaction that no session has.",
        ),
        see(
          site.on(primary, `grep -rl ${name} /home | xargs cat`),
          "total_cents / 2",
          "It would change what customers were charged, so it must be rolled back.",
        ),
      ],
      repairs: [
        steps("roll it back", undo),
        steps("roll it back, and restart the worker", undo, site.on(site.hosts("worker"), restart(site.of(shipper)))),
      ],
      wrongFixes: [
        harm("none-lost", "commit it", sql(site, primary, `commit prepared '${name}'`)),
        steps("restart the database", site.on(primary, `systemctl restart ${UNIT}`)),
      ],
    };
  },
});
