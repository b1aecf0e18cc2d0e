import type { SiteMap } from "../../protocol/debrief.ts";
import type { Site } from "./site.ts";

/** What the wiki's tables say, and no more. */
export function mapOf({ estate: { hosts, shopName, shopAddress }, offers }: Site): SiteMap {
  return {
    hosts: hosts.map((host) => ({
      name: host.name,
      roles: host.roles,
      links: host.links.map(({ network, address }) => ({ network, address })),
      services: offers.filter((offer) => offer.hosts.includes(host)).map(({ unit, port }) => ({ unit, port })),
    })),
    shop: { name: shopName, address: shopAddress },
  };
}
