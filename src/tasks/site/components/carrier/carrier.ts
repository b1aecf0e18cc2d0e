import { setTimeout as sleep } from "node:timers/promises";
import { demand, type Look } from "../../../../graders/criteria.ts";
import { isListening } from "../../../../graders/processes.ts";
import { until } from "../../../../graders/until.ts";
import { template } from "../../../files/files.ts";
import { pythonProgram } from "../../../services/python/python.ts";
import { CARRIER } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import { ledgerOf, placeOrder } from "../customers/shop.ts";
import { mustRun } from "../postgres/client.ts";
import { shipper } from "../shipper/shipper.ts";

const SOURCE = template(import.meta.url, "carrier.py")();
const [PROGRAM, BOOK] = ["/opt/carrier", "/var/lib/parcels"];
/** With no parcel booked for this long, the worker is taken to be stuck. */
const STALL_MS = 1200;

async function demandAllShipped(look: Look, site: Site): Promise<void> {
  await placeOrder(look, site);
  let waiting = ledgerOf(site).map(({ ref, sku, quantity }) => `${ref} ${sku} ${quantity}`);
  for (let movedAt = look.clock.now(); waiting.length > 0; await sleep(15 * look.slowness)) {
    const isStalled = look.clock.now() > movedAt + STALL_MS * look.slowness;
    const booked = new Set((await look.on(CARRIER.name).files.text(BOOK))?.split("\n"));
    const left = waiting.filter((line) => !booked.has(line));
    if (left.length < waiting.length) [waiting, movedAt] = [left, look.clock.now()];
    else demand(!isStalled, "The carrier has not been told of every order.");
  }
}

export const carrier = defineComponent<object>({
  id: "carrier",
  draw: () => ({}),

  build(site) {
    const { unit, hosts, token } = site.of(shipper);
    const links = [{ network: "carrier", address: `${CARRIER.address}/27`, routes: { default: CARRIER.gateway } }];
    return {
      hosts: [],
      outside: [
        { hostname: CARRIER.name, isOutside: true, links, healthy: pythonProgram(PROGRAM, SOURCE), poison: [] },
      ],
      async start(machine, look) {
        await mustRun(machine, CARRIER, [
          "/bin/sh",
          "-c",
          `setsid -f ${PROGRAM} ${CARRIER.port} ${token} ${BOOK} >/dev/null 2>&1`,
        ]);
        await until(look, "the carrier's start", () => isListening(look.on(CARRIER.name), CARRIER.port));
      },
      promises: [
        {
          id: "shipping",
          claim: "Every order that was accepted is booked with the carrier within seconds.",
          needs: ["orders"],
          complaint: {
            area: "The warehouse has nothing to do.",
            specific: [
              "Orders are accepted, but the carrier has had no parcel from us since the window.",
              'Customers\' orders stay at "waiting", and the van has left empty.',
            ],
            sighting: see("smoke", "STILL WAITING", "A test order is accepted, and does not ship."),
          },
          breach: [site.on(hosts, `systemctl kill -s STOP ${unit}`)],
          test: (look) => demandAllShipped(look, site),
        },
      ],
    };
  },
});
