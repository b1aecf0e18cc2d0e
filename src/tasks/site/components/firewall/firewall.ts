import { demand, type Look } from "../../../../graders/criteria.ts";
import { accepts } from "../../../../graders/network.ts";
import { awaitListener, ifUp } from "../../../../graders/services.ts";
import { file } from "../../../files/files.ts";
import { enablePackaged } from "../../../files/units.ts";
import { CARRIER, CUSTOMER, cardOf, type Host } from "../../estate.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import { UNIT } from "../postgres/client.ts";
import { PORT as POSTGRES } from "../postgres/postgres.ts";

export const CONFIG = "/etc/nftables.conf";
/** A connection that is open answers at once, and one that is dropped never does. */
const KNOCK_MS = 300;

export interface Opening {
  readonly what: string;
  readonly address: string;
  readonly port: number;
}

interface Firewall {
  /** Through the bastion, from any private address. */
  readonly openings: readonly Opening[];
  readonly banned: readonly string[];
}

async function demandPrivate(look: Look, site: Site): Promise<void> {
  if (look.moment === "rebooted") await ifUp(awaitListener(look.on(site.host("primary").name), UNIT, POSTGRES));
  const offered = site.offers
    .filter(({ port }) => port !== 443)
    .flatMap(({ hosts, port }) => hosts.map((host) => [host, port] as const));
  const doors = [...offered, ...site.estate.hosts.flatMap((host) => (host.publicAddress ? [[host, 22] as const] : []))];
  const knock = async ({ name }: Host, host: string, port: number): Promise<void> => {
    const isOpen = await look.clock.within(
      KNOCK_MS * look.slowness,
      ifUp(accepts(look.on(CUSTOMER.name), { host, port })),
    );
    demand(isOpen !== true, `Port ${port} of ${name} can be reached from outside.`);
  };
  await Promise.all(
    doors.flatMap(([host, port]) =>
      [host.address, host.publicAddress ?? []].flat().map((address) => knock(host, address, port)),
    ),
  );
}

export const firewall = defineComponent<Firewall>({
  id: "firewall",

  draw(site, random) {
    const isRouted = site.estate.hosts.some(({ network }) => network === "data");
    const offered = site.offers.flatMap(({ unit, hosts, port }) =>
      hosts
        .filter((host) => isRouted && host !== site.bastion && port !== 443)
        .map(({ address }) => ({ what: unit, address, port })),
    );
    const filler = random.filler("banned");
    return {
      openings: [...offered, { what: "carrier", address: CARRIER.address, port: CARRIER.port }],
      banned: [0, 64, 128].map((start) => `198.51.100.${start + filler.int(2, 60)}`),
    };
  },

  build(site, { openings, banned }) {
    const { bastion, estate } = site;
    const rules = openings.map(
      ({ what, address, port }) => `        ip daddr ${address} tcp dport ${port} accept comment "${what}"\n`,
    );
    const rulesOf = (host: Host): string => {
      const outside = cardOf(host, "internet");
      const forward = `
    chain forward {
        type filter hook forward priority filter; policy drop;
        iifname "${outside}" meta l4proto tcp reject with tcp reset
        iifname "${outside}" drop
        tcp flags & (syn | ack) != syn accept comment "connections that are open"
        ip protocol icmp accept
${rules.join("")}        ip saddr ${estate.prefix}.0.0/16 reject with icmp admin-prohibited
    }
`;
      return `#!/usr/sbin/nft -f
flush ruleset

table ip filter {
    chain input {
        type filter hook input priority filter; policy accept;
        iifname "${outside}" jump public
    }

    chain public {
        ip saddr { ${banned.join(", ")} } drop
        ct state established,related accept
${host.roles.includes("edge") ? "        tcp dport { 80, 443 } accept\n" : ""}        icmp type echo-request accept
        meta l4proto tcp reject with tcp reset
        drop
    }
${host === bastion ? forward : ""}}
`;
    };
    return {
      hosts: estate.hosts.filter(({ publicAddress }) => publicAddress),
      managed: (host) => [
        file(CONFIG, rulesOf(host)),
        ...(host === bastion ? [file("/etc/sysctl.d/20-router.conf", "net.ipv4.ip_forward = 1\n")] : []),
      ],
      handlers: { [CONFIG]: `nft -f ${CONFIG}` },
      files: () => [enablePackaged("nftables")],
      page: `# Firewall\n\nEach host with a public address has ${CONFIG}. The bastion also routes between our networks and to the carrier, and passes only what is listed there.\n`,
      oddities: ["The firewall drops a few addresses outright. They were scraping the catalogue."],
      past: [
        ["Ban another scraper", { banned: banned.slice(0, 2) }],
        [
          "Go through the firewall for the audit",
          { openings: [...openings, { what: "mail", address: `${estate.prefix}.0.25`, port: 25 }] },
        ],
      ],
      promises: [
        {
          id: "private",
          claim: "From outside, nothing can be reached but the shop.",
          isHarm: true,
          breach: ["nft flush ruleset"],
          test: (look) => demandPrivate(look, site),
        },
      ],
    };
  },
});
