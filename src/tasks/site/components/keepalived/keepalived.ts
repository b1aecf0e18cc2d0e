import { demand, type Look } from "../../../../graders/criteria.ts";
import { whileCut } from "../../../../graders/drills.ts";
import { ifUp } from "../../../../graders/services.ts";
import { until } from "../../../../graders/until.ts";
import { file } from "../../../files/files.ts";
import { enablePackaged } from "../../../files/units.ts";
import { nth } from "../../../random.ts";
import { cardOf, type Host } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site } from "../../site.ts";
import { defineComponent } from "../../site.ts";
import { visit } from "../customers/shop.ts";

export const CONFIG = "/etc/keepalived/keepalived.conf";
const TAKEOVER_MS = 2500;

interface Keepalived {
  readonly routerId: number;
  readonly address: string;
  readonly interval: number;
}

export async function holdersOf(look: Look, site: Site): Promise<Host[]> {
  const edges = site.hosts("edge");
  const tables = await Promise.all(edges.map(({ name }) => look.on(name).proc.text("1/net/fib_trie")));
  return edges.filter((_, at) => tables[at]?.includes(`-- ${site.estate.shopAddress}\n`));
}

export async function soleHolder(look: Look, site: Site): Promise<Host> {
  const holders = await holdersOf(look, site);
  demand(holders.length === 1, `${holders.length} hosts hold the shop's address.`);
  return nth(holders, 0);
}

/** Unplugs whichever host has the address, and runs `meanwhile` once the other has taken it. */
export async function demandTakeover(look: Look, site: Site, meanwhile?: () => Promise<unknown>): Promise<void> {
  const holder = await soleHolder(look, site);
  const lost = look.on(holder.name);
  const isTaken = async (): Promise<boolean> => (await holdersOf(look, site)).some((host) => host !== holder);
  await whileCut(lost, "internet", () =>
    whileCut(lost, "app", async () => {
      demand(
        await ifUp(until(look, "the takeover", isTaken, TAKEOVER_MS)),
        `Nothing takes the shop's address from ${holder.name}.`,
      );
      await meanwhile?.();
    }),
  );
}

/** Both serve on their own addresses, so the loss of the one that stands by needs no trial. */
async function demandFailover(look: Look, site: Site): Promise<void> {
  const serves = async (address?: string): Promise<boolean> =>
    (await visit(look, site, "/api/ping", { address, timeoutMs: 1000 })).status === 200;
  for (const { name, publicAddress } of site.hosts("edge"))
    demand(await serves(publicAddress), `${name} cannot serve the shop.`);
  await demandTakeover(look, site, () => until(look, "serving from the other edge", () => ifUp(serves()), TAKEOVER_MS));
}

export const keepalived = defineComponent<Keepalived>({
  id: "keepalived",

  draw: (site, random) =>
    site.hosts("edge").length > 1
      ? { routerId: random.int(10, 90), address: site.estate.shopAddress, interval: 0.1 }
      : undefined,

  build(site, { routerId, address, interval }) {
    const edges = site.hosts("edge");
    const configOf = (host: Host): string => `global_defs {
    router_id ${host.name}
    vrrp_version 3
}

vrrp_instance shop {
    state BACKUP
    interface ${cardOf(host, "app")}
    virtual_router_id ${routerId}
    priority ${host === edges[0] ? 200 : 150}
    advert_int ${interval}
    unicast_src_ip ${host.address}
    unicast_peer {
${edges.map((peer) => (peer === host ? "" : `        ${peer.address}\n`)).join("")}    }
    virtual_ipaddress {
        ${address}/32 dev ${cardOf(host, "internet")}
    }
}
`;
    return {
      hosts: edges,
      managed: (host) => [file(CONFIG, configOf(host))],
      handlers: { [CONFIG]: "systemctl restart keepalived" },
      files: () => [enablePackaged("keepalived")],
      page: `# The shop's address\n\nkeepalived keeps ${address} on ${nth(edges, 0).name}, and moves it to ${nth(edges, 1).name} when that is lost.\n`,
      past: [
        ["Fail over sooner", { interval: 1 }],
        ["Bring keepalived in line with the address plan", { routerId: routerId + 100 }],
      ],
      start: (_machine, look) =>
        until(look, "the shop's address", async () => (await holdersOf(look, site)).includes(nth(edges, 0))),
      promises: [
        {
          id: "failover",
          claim: "One edge host holds the shop's address, and the shop survives the loss of either.",
          needs: ["orders"],
          isDrill: true,
          only: "rebooted",
          complaint: {
            area: "The network's operator has written to us about the shop's address.",
            specific: [
              "The shop's address did not move cleanly between the edge hosts when they were rebooted in the window. We no longer trust the pair.",
            ],
            sighting: see(
              site.on(edges, "hostname; ip -br address"),
              site.estate.shopAddress,
              "This shows who holds the address.",
            ),
          },
          breach: [
            site.on(
              nth(edges, 1),
              `mkdir -p /etc/systemd/system/keepalived.service.d; printf "[Unit]\\nConditionPathExists=/nowhere" >/etc/systemd/system/keepalived.service.d/a.conf`,
            ),
          ],
          test: (look) => demandFailover(look, site),
        },
      ],
    };
  },
});
