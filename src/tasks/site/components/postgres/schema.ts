import { createHash } from "node:crypto";
import { nth } from "../../../random.ts";
import type { Estate } from "../../estate.ts";
import { DAY, HOUR } from "../../present.ts";

export const PAST_ORDERS = 4000;
/** No fault touches the first so many, so that any promise may draw from them. */
export const SETTLED_ORDERS = 3000;

export const MIGRATIONS = {
  "001_products":
    "CREATE TABLE products (sku text PRIMARY KEY, name text NOT NULL, net_cents integer NOT NULL, blurb text);",
  "002_orders": `CREATE TABLE orders (
  id bigserial PRIMARY KEY,
  ref text NOT NULL UNIQUE,
  email text NOT NULL,
  sku text NOT NULL,
  quantity integer NOT NULL CHECK (quantity > 0),
  total_cents integer NOT NULL,
  source text,
  placed_at timestamptz NOT NULL DEFAULT now()
);`,
  "003_shipping": "ALTER TABLE orders ADD COLUMN shipped_at timestamptz;",
  "004_orders_by_customer": "CREATE INDEX orders_email_idx ON orders (email);",
  "005_channels": "ALTER TABLE orders ADD COLUMN campaign text;\nALTER TABLE orders RENAME COLUMN source TO channel;",
};

const BLURBS = [
  "Made in small batches, so no two are quite alike.",
  "Back by request, in the finish that sold out last spring.",
  "Packed without plastic. Repairs are free for five years.",
  "The first thing that we ever sold, and still a favourite.",
  "A little heavier than it looks, and built to be used daily.",
  "Comes boxed with a card, and makes an easy present.",
  "Darkens with age. Wipe it clean, and keep it from the dishwasher.",
];

const GRANTS = {
  orders: "SELECT, INSERT, DELETE ON orders",
  storefront: "SELECT ON orders, products",
  shipper: "SELECT, UPDATE ON orders",
};

/** Of past order `n`, counted from 1. */
export const pastRef = (salt: string, n: number): string =>
  createHash("md5").update(`${salt}${n}`).digest("hex").slice(0, 16);

/** All that is in the database before the first customer of the day. */
export function seedSql(
  { products, vatPercent, now }: Estate,
  salt: string,
  passwords: Readonly<Record<string, string>>,
): string {
  const rows = products.map(({ sku, name, cents }) => `('${sku}', '${name}', ${cents}, '${nth(BLURBS, cents % 7)}')`);
  const applied = Object.keys(MIGRATIONS).map(
    (name, at, all) => `('${name}', to_timestamp(${now - (all.length - 1 - at) * 91 * DAY - HOUR}))`,
  );
  return `${Object.values(MIGRATIONS).join("\n")}
CREATE TABLE schema_migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
INSERT INTO schema_migrations VALUES ${applied.join(", ")};
INSERT INTO products VALUES ${rows.join(", ")};
INSERT INTO orders (ref, email, sku, quantity, total_cents, channel, placed_at, shipped_at)
SELECT left(hash, 16), (ARRAY['ana','ben','chi','dev','eli','fay','gus','hal'])[1 + n % 8] || substr(hash, 17, 2) || '@mail.example',
  (ARRAY['${products.map(({ sku }) => sku).join("','")}'])[item], quantity,
  ((ARRAY[${products.map(({ cents }) => cents).join()}])[item] * quantity * ${100 + vatPercent} + 50) / 100,
  CASE WHEN hash < '3' THEN 'phone' ELSE 'web' END, placed, placed + ascii(right(hash, 1)) * interval '1 s'
FROM generate_series(1, ${PAST_ORDERS}) n, md5('${salt}' || n) hash, get_byte(decode(hash, 'hex'), 15) luck,
  LATERAL (SELECT 1 + luck % ${products.length} item, 1 + luck / 100 quantity,
    to_timestamp(${now - 2 * HOUR} - (${PAST_ORDERS} - n) * 4300 - luck * 16) placed) drawn;
${Object.entries(passwords)
  .map(([role, password]) => `CREATE ROLE ${role} LOGIN PASSWORD '${password}';`)
  .join("\n")}
ALTER ROLE replicator REPLICATION;
ALTER ROLE orders CONNECTION LIMIT 12;
${Object.entries(GRANTS)
  .map(([role, what]) => `GRANT ${what} TO ${role};`)
  .join("\n")}
GRANT USAGE ON orders_id_seq TO orders;
ANALYZE orders (email, ref);
`;
}
