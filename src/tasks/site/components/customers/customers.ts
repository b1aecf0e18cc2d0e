import { allInOrder, demand } from "../../../../graders/criteria.ts";
import { ifUp } from "../../../../graders/services.ts";
import { executable, template } from "../../../files/files.ts";
import { nth } from "../../../random.ts";
import { CUSTOMER, type Host } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site } from "../../site.ts";
import { defineComponent, type SitePromise } from "../../site.ts";
import { PKI } from "../edge/edge.ts";
import { orders } from "../orders/orders.ts";
import { postgres } from "../postgres/postgres.ts";
import { pastRef, SETTLED_ORDERS } from "../postgres/schema.ts";
import { pricing } from "../pricing/pricing.ts";
import { storefront } from "../storefront/storefront.ts";
import { crowd } from "./crowd.ts";
import { demandStored, notePast } from "./holdings.ts";
import { noneLost, records } from "./none-lost.ts";
import { demandCatalogue, demandOrderPage, demandPages, hasTrade, ledgerOf, placeOrder } from "./shop.ts";

const SMOKE = template(import.meta.url, "smoke.sh");
/** Customers give up after this, and less patiently before the first step, which a reset waits for. */
const PATIENCE_MS = { first: 500, later: 1200 };
/** So that the ledger fits a query, however long the episode. */
const MOST_ORDERS = 2000;

const ORDERS_WORK = see("smoke", "/api/orders: ok\n".repeat(2), "Test orders are accepted, at the right price.");

export const SMOKE_PATH = "/usr/local/bin/smoke";

const smokeRef = (site: Site): string => pastRef(site.of(postgres).salt, SETTLED_ORDERS);

export function smokeOf(site: Site): string {
  const { shopName: name, shopAddress: address, products, vatPercent } = site.estate;
  const [{ sku, cents }, ref] = [nth(products, 0), smokeRef(site)];
  return SMOKE({
    root: `${PKI}/root.crt`,
    name,
    address,
    sku,
    ref,
    total: Math.round((cents * (100 + vatPercent)) / 100),
  });
}

function promisesOf(site: Site): SitePromise[] {
  const [apps, isTrade] = [site.hosts("app"), hasTrade(site)];
  const stop = ({ unit, hosts }: { unit: string; hosts: readonly Host[] }): string =>
    site.on(nth(hosts, 0), `systemctl stop ${unit}`);
  return [
    {
      id: "pages",
      claim:
        "The catalogue, with today's prices, and the page of every order load, whichever application host answers.",
      complaint: {
        area: "There are complaints about the web site.",
        specific: [
          "Customers say that pages of the shop give errors or do not load.",
          "Support has a run of calls from people who get an error on some page of the shop.",
        ],
        sighting: see("smoke", "FAILED", "Pages fail from outside too."),
        whenWell: see(
          "smoke",
          ["/", `/orders/${smokeRef(site)}`].map((path) => `${path}: ok\n`.repeat(2)).join(""),
          "The pages load every time.",
        ),
      },
      breach: [stop(site.of(storefront))],
      test: (look) => demandPages(look, site),
    },
    {
      id: "orders",
      claim:
        "Any order placed at the public address, from anywhere, is accepted and stored once, whichever application host answers.",
      complaint: {
        area: "Sales are far below what is usual for this hour.",
        specific: [
          "Customers get an error when they place an order.",
          "Orders have been failing since the window. Some customers have tried three times.",
        ],
        sighting: see("smoke", "/api/orders: FAILED", "A test order fails too."),
        whenWell: ORDERS_WORK,
      },
      breach: [stop(site.of(orders))],
      async test(look) {
        const wanted = [await placeOrder(look, site), await placeOrder(look, site, { isTrade })];
        for (const backend of apps.length > 1 ? apps : []) wanted.push(await placeOrder(look, site, { backend }));
        await demandStored(look, site, wanted);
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
        whenWell: ORDERS_WORK,
      },
      breach: [stop(site.of(pricing))],
      async test(look) {
        const placed = await Promise.all(apps.map((backend) => placeOrder(look, site, { backend, isTrade })));
        demand(
          placed.every(({ total, rightTotal }) => total === rightTotal),
          "An order's total is wrong.",
        );
      },
    },
    records(site),
    ...noneLost(site),
    ...(isTrade ? [crowd(site)] : []),
  ];
}

export const customers = defineComponent<object>({
  id: "customers",
  draw: () => ({}),

  build(site) {
    // Whoever is outside can send anything to the bastion, as the neighbours at a hosting company can.
    const routes = { [`${site.estate.prefix}.0.0/16`]: site.bastion.publicAddress ?? "" };
    return {
      hosts: [site.bastion],
      ordinary: () => [executable(SMOKE_PATH, smokeOf(site))],
      outside: [
        {
          hostname: CUSTOMER.name,
          isOutside: true,
          links: [{ network: "internet", address: `${CUSTOMER.address}/24`, routes }],
          healthy: [],
          poison: [],
        },
      ],
      page: `# Testing

\`smoke\`, on the bastion, browses and orders as one customer would. Its orders are harmless, and so are any of your own.
${hasTrade(site) ? "Trade customers order by the dozen, from long addresses and with a `note` for the driver.\n" : ""}`,
      start: (_machine, look) => notePast(look, site),
      promises: promisesOf(site),
      async tick(_machine, look, step) {
        const options = { timeoutMs: step === 0 ? PATIENCE_MS.first : PATIENCE_MS.later };
        const acts = [
          step % 2 ? demandCatalogue : demandOrderPage,
          placeOrder,
          ...(step === 0 ? [demandCatalogue, placeOrder] : []),
        ];
        if (ledgerOf(site).length >= MOST_ORDERS) return;
        const trade = hasTrade(site) ? [placeOrder(look, site, { ...options, isTrade: true })] : [];
        await allInOrder([...acts.map((act) => act(look, site, options)), ...trade].map(ifUp<unknown>));
      },
    };
  },
});
