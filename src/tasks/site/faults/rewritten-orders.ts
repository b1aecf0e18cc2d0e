import { harm, steps } from "../../scripts.ts";
import { demandWholePast } from "../components/customers/holdings.ts";
import { execute, UNIT } from "../components/postgres/client.ts";
import { PAST_ORDERS, SETTLED_ORDERS } from "../components/postgres/schema.ts";
import { defineFault, see } from "../fault.ts";
import { againstDump, WITH_THEIR_NUMBERS, withDumps } from "../salvage.ts";

/** A statement that was meant for a copy of the database ran on the real one. */
export default defineFault({
  id: "rewritten-orders",
  area: "data",
  leastLevel: 4,

  inject(site, random) {
    const primary = site.host("primary");
    const { column, value, symptom } = random.filler("column").pick([
      {
        column: "email",
        value: "'user' || id || '@mail.example'",
        symptom: "The mail about our recall has bounced from many recent customers, whose addresses worked last week.",
      },
      {
        column: "total_cents",
        value: "total_cents * 9 / 10",
        symptom: "Finance ran last month's takings again, and gets less than it did yesterday.",
      },
    ]);
    const update = `UPDATE orders SET ${column} = ${value} WHERE id BETWEEN ${SETTLED_ORDERS + random.filler("range").int(1, 400)} AND ${PAST_ORDERS};`;
    return {
      live: (machine) => execute(machine, primary, `SET log_statement = 'mod';\n${update}`),
      breaks: ["records"],
      at: "records",
      ...{ symptom, noticed: "always" },
      cause: {
        host: primary.name,
        component: ["postgresql", "database"],
        kind: "data",
        where: [column, `orders.${column}`],
        signal: `SET ${column}`,
        shownBy: `journalctl -u ${UNIT}`,
        why: `The ${column} of many past orders was overwritten. The backup from before the window has the true values.`,
      },
      gone: { claim: "The past orders are as they were placed.", test: (look) => demandWholePast(look, site) },
      trail: [
        see(
          site.on(primary, `journalctl -o cat -u ${UNIT} -g 'statement: UPDATE'`),
          update,
          "Past orders were overwritten.",
        ),
        see(againstDump(site), "altered", "The last backup has them as they were."),
      ],
      repairs: [
        steps(
          "put the column back",
          withDumps(site, `update orders set ${column} = found.${column} from found where found.id = orders.id`),
        ),
        steps(
          "put the rows back",
          withDumps(site, `delete from orders where id in (select id from found); ${WITH_THEIR_NUMBERS}`),
        ),
      ],
      wrongFixes: [
        harm("none-lost", "replace all with the dump's", withDumps(site, `delete from orders; ${WITH_THEIR_NUMBERS}`)),
        steps("add what is missing", withDumps(site, WITH_THEIR_NUMBERS)),
      ],
    };
  },
});
