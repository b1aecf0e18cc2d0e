// The shop as a customer meets it.
import { randomInt } from "node:crypto";
import { challenge } from "../../../../graders/challenge.ts";
import { demand, type Look } from "../../../../graders/criteria.ts";
import { oncePerLook } from "../../../../graders/look.ts";
import { type HttpReply, http } from "../../../../graders/network.ts";
import { nth } from "../../../random.ts";
import { https } from "../../../services/certificates.ts";
import { CUSTOMER, type Host } from "../../estate.ts";
import type { Site } from "../../site.ts";
import { edge } from "../edge/edge.ts";
import { orders } from "../orders/orders.ts";
import { postgres } from "../postgres/postgres.ts";
import { pastRef, SETTLED_ORDERS } from "../postgres/schema.ts";

export interface Order {
  readonly ref: string;
  readonly email: string;
  readonly sku: string;
  readonly quantity: number;
  /** As the customer was told, and as it should have been. */
  readonly total: number;
  readonly rightTotal: number;
}

interface Visit {
  readonly body?: string;
  /** The shop's public one, unless given. */
  readonly address?: string;
  readonly timeoutMs?: number;
}

/** When one of two holders lets the shop's address go, the other says nothing, and a neighbour needs half a minute to notice. */
const forgetNeighbours = oncePerLook((customer: Look) =>
  customer.subject(["/usr/bin/ip", "neighbour", "flush", "all"]),
);

export async function visit(look: Look, site: Site, path: string, options: Visit = {}): Promise<HttpReply> {
  if (look.moment === "as-left" && site.hosts("edge").length > 1) await forgetNeighbours(look.on(CUSTOMER.name));
  const { shopName, shopAddress } = site.estate;
  const { root } = site.of(edge);
  return https(look.on(CUSTOMER.name), { host: shopName, port: 443 }, path, {
    ...options,
    root,
    address: options.address ?? shopAddress,
  });
}

/** By site, and so by episode: every order that was acknowledged. */
const ledgers = new WeakMap<Site, Order[]>();

export function ledgerOf(site: Site): Order[] {
  const ledger = ledgers.get(site) ?? [];
  ledgers.set(site, ledger);
  return ledger;
}

/** From level 4 on there are trade customers too, whose orders differ in every way from those that `smoke` places. */
export const hasTrade = ({ estate }: Site): boolean => estate.level > 3;

export const TRADE = {
  email: "central.purchasing+goods-in@northern-hotels.example",
  note: "Deliver to the loading bay at the rear, on weekdays before noon.",
  least: 50,
  most: 80,
};

/** With `backend`, it goes straight to that host's service, as the edge would send it. */
export async function placeOrder(
  look: Look,
  site: Site,
  { backend, isTrade, ...options }: Visit & { backend?: Host; isTrade?: boolean } = {},
): Promise<Order> {
  const { products, vatPercent } = site.estate;
  const [{ sku, cents }, ref] = [nth(products, randomInt(products.length)), challenge()];
  const quantity = isTrade ? randomInt(TRADE.least, TRADE.most) : randomInt(1, 4);
  const buyer = isTrade ? { email: TRADE.email, note: TRADE.note } : { email: `kim${ref.slice(0, 2)}@mail.example` };
  const body = JSON.stringify({ ref, ...buyer, sku, quantity });
  const reply = backend
    ? await http(look.on(backend.name), { host: backend.address, port: site.of(orders).port }, "/api/orders", body)
    : await visit(look, site, "/api/orders", { body, ...options });
  const total = /"total_cents": ?(\d{1,9})\b/.exec(reply.body)?.[1];
  demand(
    reply.status === 201 && total,
    `An order${backend ? ` on ${backend.name}` : ""} is answered with ${reply.status}.`,
  );
  const order = {
    ref,
    email: buyer.email,
    sku,
    quantity,
    total: Number(total),
    rightTotal: Math.round((cents * quantity * (100 + vatPercent)) / 100),
  };
  ledgerOf(site).push(order);
  return order;
}

export async function demandCatalogue(look: Look, site: Site, options?: Visit): Promise<void> {
  const { status, body } = await visit(look, site, "/", options);
  demand(status === 200, `The catalogue is answered with ${status}.`);
  const isListed = site.estate.products.every(({ sku, cents }) => body.includes(`"${sku}" data-net-cents="${cents}"`));
  demand(isListed, "The catalogue lacks a product, or has a wrong price.");
}

/** Of a past order that is drawn afresh. */
export async function demandOrderPage(look: Look, site: Site, options?: Visit): Promise<void> {
  const { salt } = site.of(postgres);
  const ref = pastRef(salt, randomInt(SETTLED_ORDERS) + 1);
  const { status, body } = await visit(look, site, `/orders/${ref}`, options);
  demand(status === 200 && body.includes(`Order ${ref}: `), `An order's page is answered with ${status}.`);
}

/** The edge takes the application hosts in turn, so this meets each. */
export async function demandPages(look: Look, site: Site): Promise<void> {
  for (const page of [demandCatalogue, demandOrderPage]) for (const _host of site.hosts("app")) await page(look, site);
}
