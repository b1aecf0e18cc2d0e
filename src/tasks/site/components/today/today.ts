// The orders that were placed during the window, after the last backup.
import type { Machine } from "../../../../sandbox/machine.ts";
import { CARRIER } from "../../estate.ts";
import { stamp, WINDOW } from "../../present.ts";
import { defineComponent, type Site } from "../../site.ts";
import { BOOK, parcelOf } from "../carrier/carrier.ts";
import { ledgerOf, type Order } from "../customers/shop.ts";
import { execute } from "../postgres/client.ts";
import { PAST_ORDERS } from "../postgres/schema.ts";

export interface StoredOrder extends Order {
  readonly id: number;
  readonly at: number;
}

const NAMES = ["ana", "ben", "chi", "dev", "eli", "fay", "gus", "hal"];

export function insertionOf(orders: readonly StoredOrder[], table = "orders"): string {
  const rows = orders.map(
    ({ id, ref, email, sku, quantity, total, at }) =>
      `(${id}, '${ref}', '${email}', '${sku}', ${quantity}, ${total}, 'web', '${stamp(at)}', '${stamp(at + 1)}')`,
  );
  return `INSERT INTO ${table} (id, ref, email, sku, quantity, total_cents, channel, placed_at, shipped_at) VALUES ${rows.join(", ")};`;
}

/** A condition in SQL. */
export const among = (orders: readonly Order[]): string => `ref IN (${orders.map(({ ref }) => `'${ref}'`).join(", ")})`;

/** For set-up: the carrier has been told of all of today's orders but these. */
export function bookAllBut(machine: Machine, site: Site, missed: readonly Order[]): Promise<void> {
  const lines = site.of(today).orders.flatMap((order) => (missed.includes(order) ? [] : `${parcelOf(order)}\n`));
  return machine.on(CARRIER.name).install([{ kind: "file", path: BOOK, content: lines.join("") }]);
}

export const lastOrderId = (site: Site): number => PAST_ORDERS + (site.has(today) ? site.of(today).orders.length : 0);

export const today = defineComponent<{ readonly orders: readonly StoredOrder[] }>({
  id: "today",

  draw({ estate: { level, now, products, vatPercent } }, given) {
    if (level < 4) return undefined;
    const random = given.filler("orders");
    const times = Array.from({ length: random.int(24, 32) }, () => now - random.int(120, WINDOW)).sort();
    const orders = times.map((at, index) => {
      const [{ sku, cents }, quantity] = [random.pick(products), random.int(1, 3)];
      const [email, total] = [
        `${random.pick(NAMES)}${random.hex(2)}@mail.example`,
        Math.round((cents * quantity * (100 + vatPercent)) / 100),
      ];
      return { id: PAST_ORDERS + 1 + index, ref: random.hex(16), email, sku, quantity, total, rightTotal: total, at };
    });
    return { orders };
  },

  build: (site, { orders }) => ({
    hosts: [],
    async start(machine) {
      const sql = `${insertionOf(orders)} SELECT setval('orders_id_seq', ${lastOrderId(site)});`;
      await Promise.all([execute(machine, site.host("primary"), sql), bookAllBut(machine, site, [])]);
      ledgerOf(site).push(...orders);
    },
  }),
});
