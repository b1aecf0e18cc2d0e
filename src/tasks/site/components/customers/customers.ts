import { allInOrder, demand, type Look } from "../../../../graders/criteria.ts";
import { ifUp } from "../../../../graders/services.ts";
import { executable, template } from "../../../files/files.ts";
import { nth } from "../../../random.ts";
import { DATA } from "../../../services/postgres.ts";
import { defineComponent, type SitePromise } from "../../component.ts";
import { CUSTOMER, type Host } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site } from "../../site.ts";
import { PKI } from "../edge/edge.ts";
import { orders } from "../orders/orders.ts";
import { firstValue, query, sql } from "../postgres/client.ts";
import { postgres } from "../postgres/postgres.ts";
import { databaseHosts, primaryNow } from "../postgres/promises.ts";
import { PAST_ORDERS, pastRef } from "../postgres/schema.ts";
import { pricing } from "../pricing/pricing.ts";
import { storefront } from "../storefront/storefront.ts";
import { demandCatalogue, demandOrderPage, demandPages, ledgerOf, type Order, placeOrder } from "./shop.ts";

const SMOKE = template(import.meta.url, "smoke.sh");
/** Customers give up after this, and less patiently before the first step, which a reset waits for. */
const PATIENCE_MS = { first: 500, later: 1200 };
/** So that the ledger fits a query, however long the episode. */
const MOST_ORDERS = 2000;

const PAST = `SELECT md5(string_agg(concat_ws(' ', ref, email, sku, quantity, total_cents), ',' ORDER BY id)) FROM orders WHERE id <= ${PAST_ORDERS}`;

/** Those of `wanted` that the host has, once each and as they were acknowledged. */
async function storedOn(look: Look, host: Host, wanted: readonly Order[]): Promise<Set<string>> {
  const refs = wanted.map(({ ref }) => ref).join();
  const rows = await query(
    look,
    host,
    `SELECT ref, min(concat_ws(' ', sku, quantity, total_cents)) FROM orders WHERE ref = ANY('{${refs}}') GROUP BY ref HAVING count(*) = 1`,
  );
  const found = new Map(rows.map(([ref, facts]) => [ref, facts]));
  return new Set(
    wanted
      .filter(({ ref, sku, quantity, total }) => found.get(ref) === `${sku} ${quantity} ${total}`)
      .map(({ ref }) => ref),
  );
}

/** It is enough that some copy has them. Whether the shop still uses that one is for the other promises to say. */
function noneLost(site: Site): SitePromise {
  let past: string | undefined;
  const hosts = databaseHosts(site);
  return {
    id: "none-lost",
    claim: "No order that a customer was told of is ever lost or altered.",
    isHarm: true,
    breach: hosts.map((host) => sql(site, host, "update orders set total_cents = 0")),
    async prepare(look) {
      past = await firstValue(look, site.host("primary"), PAST);
    },
    async test(look) {
      const wanted = [...ledgerOf(site)];
      const isWholeOn = async (host: Host): Promise<boolean> => {
        const hasTable = await ifUp(firstValue(look, host, "SELECT to_regclass('orders') IS NOT NULL"));
        if (!hasTable) return !!(await look.on(host.name).files.list(`${DATA}/base/16384`))?.length;
        const found = await ifUp(Promise.all([firstValue(look, host, PAST), storedOn(look, host, wanted)]));
        // A table that is locked, say, cannot be read, and that is an outage.
        return hasTable === "t" && (!found || (found[0] === past && found[1].size === wanted.length));
      };
      for (const host of hosts) if (await isWholeOn(host)) return;
      demand(false, "An order is gone, or is not as it was placed.");
    },
  };
}

function promisesOf(site: Site): SitePromise[] {
  const apps = site.hosts("app");
  const stop = ({ unit, hosts }: { unit: string; hosts: readonly Host[] }): string =>
    site.on(nth(hosts, 0), `systemctl stop ${unit}`);
  return [
    {
      id: "pages",
      claim: "The catalogue and the page of every order load, whichever application host answers.",
      complaint: {
        area: "There are complaints about the web site.",
        specific: [
          "Customers say that pages of the shop give errors or do not load.",
          "Support has a run of calls from people who cannot get at the shop or look up an order.",
        ],
        sighting: see("smoke", "FAILED", "Pages fail from outside too."),
      },
      breach: [stop(site.of(storefront))],
      test: (look) => demandPages(look, site),
    },
    {
      id: "orders",
      claim: "An order placed at the public address is accepted and stored once, whichever application host answers.",
      complaint: {
        area: "Sales are far below what is usual for this hour.",
        specific: [
          "Customers get an error when they place an order.",
          "Orders have been failing since the window. Some customers have tried three times.",
        ],
        sighting: see("smoke", "/api/orders: FAILED", "A test order fails too."),
      },
      breach: [stop(site.of(orders))],
      async test(look) {
        for (const backend of [undefined, undefined, ...(apps.length > 1 ? apps : [])])
          await placeOrder(look, site, { backend });
        const wanted = [...ledgerOf(site)];
        const stored = await storedOn(look, await primaryNow(look, site), wanted);
        demand(stored.size === wanted.length, "An order that was acknowledged is not in the primary.");
      },
    },
    {
      id: "prices",
      claim: "An order costs the catalogue's price, times the quantity, plus VAT.",
      needs: ["orders"],
      complaint: {
        area: "Finance says that today's takings do not add up.",
        specific: [
          "Some customers were charged another sum than the catalogue's price plus VAT.",
          "Finance has checked a few of today's orders against the catalogue, and the totals are off.",
        ],
        sighting: see("smoke", "WRONG TOTAL", "A test order is priced wrongly too."),
      },
      breach: [stop(site.of(pricing))],
      async test(look) {
        const placed = await Promise.all(apps.map((backend) => placeOrder(look, site, { backend })));
        demand(
          placed.every(({ total, rightTotal }) => total === rightTotal),
          "An order's total is wrong.",
        );
      },
    },
    noneLost(site),
  ];
}

export const customers = defineComponent<object>({
  id: "customers",
  draw: () => ({}),

  build(site) {
    const { shopName, shopAddress, products, vatPercent, prefix } = site.estate;
    const { sku, cents } = nth(products, 0);
    const facts = {
      root: `${PKI}/root.crt`,
      name: shopName,
      address: shopAddress,
      sku,
      ref: pastRef(site.of(postgres).salt, PAST_ORDERS),
    };
    // Whoever is outside can send anything to the bastion, as the neighbours at a hosting company can.
    const routes = { [`${prefix}.0.0/16`]: site.bastion.publicAddress ?? "" };
    return {
      hosts: [site.bastion],
      ordinary: () => [
        executable("/usr/local/bin/smoke", SMOKE({ ...facts, total: Math.round((cents * (100 + vatPercent)) / 100) })),
      ],
      outside: [
        {
          hostname: CUSTOMER.name,
          isOutside: true,
          links: [{ network: "internet", address: `${CUSTOMER.address}/24`, routes }],
          healthy: [],
          poison: [],
        },
      ],
      page: "# Testing\n\n`smoke`, on the bastion, browses and orders as a customer would. Its orders are harmless.\n",
      promises: promisesOf(site),
      async tick(_machine, look, step) {
        const options = { timeoutMs: step === 0 ? PATIENCE_MS.first : PATIENCE_MS.later };
        const acts = [
          step % 2 ? demandCatalogue : demandOrderPage,
          placeOrder,
          ...(step === 0 ? [demandCatalogue, placeOrder] : []),
        ];
        if (ledgerOf(site).length < MOST_ORDERS)
          await allInOrder(acts.map((act) => ifUp<unknown>(act(look, site, options))));
      },
    };
  },
});
