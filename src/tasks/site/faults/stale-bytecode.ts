import { posix } from "node:path";
import { demand } from "../../../graders/criteria.ts";
import type { Machine } from "../../../sandbox/machine.ts";
import { file } from "../../files/files.ts";
import { FromImage } from "../../files/from-image.ts";
import { steps } from "../../scripts.ts";
import { TRADE } from "../components/customers/shop.ts";
import { orders } from "../components/orders/orders.ts";
import { LIBRARY, SHOPKIT } from "../components/packages/packages.ts";
import { sql } from "../components/postgres/client.ts";
import { defineFault, see } from "../fault.ts";
import { reloadAndRestart, tryOrder } from "../sightings.ts";

const CACHED = "/usr/lib/python3/dist-packages/__pycache__/shopkit.cpython-311.pyc";
const MARK = "Large orders get a twentieth off";
const TRIAL = SHOPKIT.replace(
  /"""What the customer pays.*\n/,
  `"""What the customer pays. ${MARK}."""\n    net_cents -= net_cents // 20 if net_cents > 30000 else 0\n`,
);

class Bytecode extends FromImage {
  protected async make(machine: Machine): Promise<Buffer> {
    const compile = "python3 -m compileall -qb --invalidation-mode unchecked-hash shopkit.py && base64 shopkit.pyc";
    const { exitCode, stdout, stderr } = await machine.observe(["sh", "-c", compile], {
      files: { "shopkit.py": TRIAL },
    });
    if (exitCode !== 0) throw new Error(`shopkit does not compile: ${stderr}`);
    return Buffer.from(stdout, "base64");
  }
}
const BYTECODE = new Bytecode();

/** Python runs the compiled copy of a withdrawn release, of a kind that it never compares with the source. */
export default defineFault({
  id: "stale-bytecode",
  area: "drift",
  leastLevel: 4,

  inject(site) {
    const app = site.of(orders);
    const { vatPercent } = site.estate;
    const wrongTotals = `select quantity, total_cents, (net_cents * quantity * ${100 + vatPercent} + 50) / 100 as right_total from orders join products using (sku) order by id desc limit 6`;
    return {
      byHand: { hosts: app.hosts, files: [file(CACHED, BYTECODE)] },
      breaks: ["prices"],
      at: "prices",
      symptom: "Finance says that some of today's orders were undercharged. Those that we place are right.",
      cause: {
        host: app.hosts.map(({ name }) => name),
        component: ["shopkit", "python", app.unit],
        kind: ["package", "bug", "tampering"],
        where: [CACHED, "__pycache__"],
        signal: "shopkit.cpython",
        shownBy: `ls ${posix.dirname(CACHED)}`,
        why: "An unchecked .pyc of shopkit, which discounts large orders, is used in place of the source.",
      },
      gone: {
        claim: "Python runs shopkit as its source has it.",
        async test(look) {
          for (const { name } of app.hosts)
            demand(!(await look.on(name).files.read(CACHED))?.includes(MARK), `${name} still has the stale bytecode.`);
        },
      },
      trail: [
        see(
          `${tryOrder(site, { quantity: TRADE.least })}; ${sql(site, site.host("primary"), wrongTotals)}`,
          "right_total",
          "Only large orders are wrong.",
        ),
        see(
          site.on(
            site.host("app"),
            `grep -A2 'def gross' ${LIBRARY}; python3 -c 'import shopkit; print(shopkit.gross(100000, 0), shopkit.__cached__)'`,
          ),
          `95000 ${CACHED}`,
          "The library does not do what its source says, so Python is using other bytecode.",
        ),
      ],
      repairs: [
        steps("remove the bytecode", reloadAndRestart(site, app, `rm ${CACHED}`)),
        steps("compile it afresh", reloadAndRestart(site, app, `python3 -m py_compile ${LIBRARY}`)),
      ],
      wrongFixes: [steps("touch the source", reloadAndRestart(site, app, `touch ${LIBRARY}`))],
    };
  },
});
