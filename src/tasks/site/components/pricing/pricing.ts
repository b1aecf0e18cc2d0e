import { Compiled } from "../../../files/compiled.ts";
import { executable, file, template } from "../../../files/files.ts";
import type { Product } from "../../estate.ts";
import { defineComponent } from "../../site.ts";
import { type Application, buildApplication, commonPast, drawApplication, whereItIs } from "../application.ts";

const BINARY = new Compiled(template(import.meta.url, "pricing.c")());

export interface Pricing extends Application {
  /** Each application host has its own. */
  readonly isLocal: boolean;
  readonly list: string;
  readonly oldList: string;
  readonly products: readonly Product[];
}

const csv = (products: readonly Product[]): string =>
  `sku,net_cents\n${products.map(({ sku, cents }) => `${sku},${cents}\n`).join("")}`;

export const pricing = defineComponent<Pricing>({
  id: "pricing",

  draw(site, random) {
    const app = drawApplication(site, random, ["pricing", "quoter", "tariff"], 0);
    const { company, vatPercent, products } = site.estate;
    const isLocal = random.oneIn(2);
    const [list = "", oldList = ""] = random.shuffle(["a", "b"]).map((name) => `/etc/${company}/prices-${name}.csv`);
    return {
      ...{ ...app, isLocal, list, oldList, products },
      hosts: site.hosts(isLocal ? "app" : "worker"),
      env: {
        PORT: app.port,
        PRICE_LIST: list,
        VAT_PERCENT: vatPercent,
        AUDIT_LOG: `${app.user.home}/audit.log`,
        AUDIT_MODE: "keep",
      },
      serviceLines: [...app.serviceLines, "LimitNOFILE=48"],
    };
  },

  offers: (_site, { unit, hosts, port, isLocal }) => [
    { unit, hosts, port, hasMetrics: true, ...(!isLocal && { name: "pricing" }) },
  ],

  build(site, app) {
    const { env, list, oldList, products } = app;
    const repriced = (at: number): Product[] =>
      products.map((one, index) => (index === at ? { ...one, cents: one.cents - 200 } : one));
    const lastSeason = site.estate.products.map((one) => ({ ...one, cents: one.cents - 100 }));
    return {
      ...buildApplication(app, {
        description: "Quotes net prices",
        managed: [file(list, csv(products)), file(oldList, csv(lastSeason))],
        files: () => [executable(app.program, BINARY)],
      }),
      page: `# Pricing

Bought in, and we have no source. ${whereItIs(app)} It answers \`GET /quote?sku=SKU&quantity=N\`.
Its two price lists take turns by season. The one in force must agree with the catalogue in the database. VAT is ${site.estate.vatPercent}%.
`,
      past: [
        ...commonPast(app),
        ["Switch to this season's prices", { env: { ...env, PRICE_LIST: oldList } }],
        ["Sort out the audit log", { env: { ...env, AUDIT_LOG: "/var/tmp/audit.log" } }],
        ["Apply the new rate of VAT", { env: { ...env, VAT_PERCENT: Number(env.VAT_PERCENT) - 2 } }],
        ...[3, 17].map((at) => [`Reprice ${products[at]?.name.toLowerCase()}`, { products: repriced(at) }] as const),
      ],
    };
  },
});
