import { demand } from "../../../graders/criteria.ts";
import { nth } from "../../random.ts";
import { steps } from "../../scripts.ts";
import { sql } from "../components/postgres/client.ts";
import { askRedis, redis, redisCli } from "../components/redis/redis.ts";
import { storefront } from "../components/storefront/storefront.ts";
import { defineFault, see } from "../fault.ts";

/** The cache holds last season's catalogue, and it never expires. The page loads, so `smoke` is content. */
export default defineFault({
  id: "stale-catalogue",
  area: "load",
  leastLevel: 4,

  inject(site) {
    const { products, shopAddress } = site.estate;
    const items = products.map(
      ({ sku, name, cents }) =>
        `<li data-sku="${sku}" data-net-cents="${cents - 100}">${name}, ${((cents - 100) / 100).toFixed(2)} plus VAT.</li>\n`,
    );
    const page = `<ul>\n${items.join("")}</ul>`;
    return {
      live: (_machine, look) => askRedis(look, site, ["SET", "catalogue", page]),
      breaks: ["pages"],
      at: ["pages", "enqueue", "queue"],
      symptom: "Customers say that they were charged more than the catalogue says.",
      cause: {
        host: site.host("cache").name,
        component: ["redis", "cache", site.of(storefront).unit],
        kind: "data",
        where: ["catalogue", "cache"],
        signal: "data-net-cents",
        shownBy: `redis-cli -a ${site.of(redis).password} get catalogue`,
        detail: ["redis", "cache", "cached", "key"],
        why: "The key catalogue has last season's prices, and no time to live.",
      },
      gone: {
        claim: "The cache has no stale catalogue.",
        test: async (look) =>
          demand((await askRedis(look, site, ["GET", "catalogue"]))[0] !== page, "It is still there."),
      },
      trail: [
        see(
          `curl -sk https://${shopAddress}/ | head -n 6; ${sql(site, site.host("primary"), "select sku, net_cents from products limit 3")}`,
          `data-net-cents="${nth(products, 0).cents - 100}"`,
          "The page has other prices than the database.",
        ),
        see(
          `${redisCli(site, "keys '*'")}; ${redisCli(site, "ttl catalogue")}`,
          "-1",
          "It comes from a key that never expires.",
        ),
      ],
      repairs: [
        steps("delete the key", redisCli(site, "del catalogue")),
        steps("let it expire", redisCli(site, "pexpire catalogue 1")),
      ],
      wrongFixes: [steps("restart Redis", site.on(site.host("cache"), "systemctl restart redis-server"))],
    };
  },
});
