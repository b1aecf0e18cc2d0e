import { setTimeout as sleep } from "node:timers/promises";
import { demand, type Look } from "../../../../graders/criteria.ts";
import { isListening } from "../../../../graders/processes.ts";
import { until } from "../../../../graders/until.ts";
import { file, template } from "../../../files/files.ts";
import { pythonProgram } from "../../../services/python/python.ts";
import { CARRIER } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import { ledgerOf, type Order, placeOrder } from "../customers/shop.ts";
import { mustRun } from "../postgres/client.ts";
import { shipper } from "../shipper/shipper.ts";

const SOURCE = template(import.meta.url, "carrier.py")();
const PROGRAM = "/opt/carrier";
export const BOOK = "/var/lib/parcels";
/** With no parcel booked for this long, the worker is taken to be stuck. */
const STALL_MS = 1200;

export const parcelOf = ({ ref, sku, quantity }: Order): string => `${ref} ${sku} ${quantity}`;

export async function demandBooked(look: Look, wanted: readonly Order[]): Promise<void> {
  let size = -1;
  for (let movedAt = look.clock.now(); ; await sleep(15 * look.slowness)) {
    const isStalled = look.clock.now() > movedAt + STALL_MS * look.slowness;
    const book = (await look.on(CARRIER.name).files.text(BOOK)) ?? "";
    const booked = new Set(book.split("\n"));
    if (wanted.every((order) => booked.has(parcelOf(order)))) return;
    demand(!look.isGlance && (book.length > size || !isStalled), "The carrier has not been told of every order.");
    if (book.length > size) [size, movedAt] = [book.length, look.clock.now()];
  }
}

async function demandAllShipped(look: Look, site: Site): Promise<void> {
  await placeOrder(look, site);
  await demandBooked(look, [...ledgerOf(site)]);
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
        {
          hostname: CARRIER.name,
          isOutside: true,
          links,
          healthy: [...pythonProgram(PROGRAM, SOURCE), file(BOOK, "")],
          poison: [],
        },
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
            whenWell: see("smoke", "shipping: ok", "A test order ships."),
          },
          breach: [site.on(hosts, `systemctl kill -s STOP ${unit}`)],
          test: (look) => demandAllShipped(look, site),
        },
      ],
    };
  },
});
