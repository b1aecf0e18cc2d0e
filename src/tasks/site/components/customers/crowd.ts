// The promise that slow customers do not shut the others out.
import type { Duplex } from "node:stream";
import { demand, type Look } from "../../../../graders/criteria.ts";
import { http } from "../../../../graders/network.ts";
import type { Address } from "../../../../sandbox/machine.ts";
import { nth } from "../../../random.ts";
import { CUSTOMER } from "../../estate.ts";
import { see } from "../../fault.ts";
import type { Site, SitePromise } from "../../site.ts";
import { orders } from "../orders/orders.ts";
import { visit } from "./shop.ts";

export const CROWD = 40;
const PATIENCE_MS = 1000;
/** The first byte of a TLS handshake. */
const HELLO = "\x16";

async function whileHolding(look: Look, address: Address, work: (held: Duplex[]) => Promise<void>): Promise<void> {
  const outcomes = await Promise.allSettled(Array.from({ length: CROWD }, () => look.connect(address)));
  const held = outcomes.flatMap((one) => (one.status === "fulfilled" ? [one.value.on("error", () => {})] : []));
  try {
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    await work(held);
  } finally {
    for (const connection of held) connection.destroy();
  }
}

export const demandRoomAtEdge = (look: Look, site: Site, address = site.estate.shopAddress): Promise<void> =>
  whileHolding(look.on(CUSTOMER.name), { host: address, port: 443 }, async (held) => {
    for (const connection of held) connection.resume().write(HELLO);
    const { status } = await visit(look, site, "/api/ping", { address, timeoutMs: PATIENCE_MS });
    demand(status === 200, `Behind a crowd, a customer is answered with ${status}.`);
    demand(
      held.every(({ readable }) => readable),
      "The edge makes room by dropping slow customers.",
    );
  });

/** An early connection is tried too, since a service that crashed and came back has room again. */
async function demandRoomInApi(look: Look, site: Site): Promise<void> {
  const { hosts, port, unit } = site.of(orders);
  const tryOn = (there: Look): Promise<void> =>
    whileHolding(there, { port }, async (held) => {
      for (const probes of [there, { ...there, connect: async () => nth(held, 0) }]) {
        const { status } = await http(probes, { port }, "/api/ping", undefined, { timeoutMs: PATIENCE_MS });
        demand(status === 200, `${unit} on ${there.hostname} has no room for a crowd.`);
      }
    });
  for (const { name } of hosts) await tryOn(look.on(name));
}

/** A step that holds as many connections open, and says what becomes of one more. */
export const behindCrowd = (address: string, port: number, url: string): string =>
  `(trap : PIPE; for n in $(seq ${CROWD}); do exec {fd}<>/dev/tcp/${address}/${port} && printf '\\x16' >&$fd; done; curl -ksS -m 1 ${url}) 2>&1 | tail -n 3`;

export function crowd(site: Site): SitePromise {
  const [{ shopAddress }, { unit, hosts }] = [site.estate, site.of(orders)];
  const folder = `/etc/systemd/system/${unit}.service.d`;
  return {
    id: "crowd",
    claim: `The edge, and the API on each host, still answer while ${CROWD} slow customers hold a connection each.`,
    needs: ["orders"],
    only: "rebooted",
    isDrill: true,
    complaint: {
      area: "Marketing is nervous about tomorrow's sale.",
      specific: ["When the newsletter went out, the shop failed for some minutes, and then was well again."],
      sighting: see(
        behindCrowd(shopAddress, 443, `https://${shopAddress}/api/ping; echo tried`),
        "tried",
        "This tries the edge under a crowd.",
      ),
    },
    breach: [site.on(hosts, `mkdir -p ${folder}; printf "[Service]\\nLimitNOFILE=36" >${folder}/zzz.conf`)],
    async test(look) {
      await demandRoomAtEdge(look, site);
      await demandRoomInApi(look, site);
    },
  };
}
