// The runbook's rules, tried on a machine. Each verdict is a count of connections.

import * as kit from "../../kit.ts";
import { demand, demandAtAnySpeed } from "../../kit.ts";

export const RULES = { leastHeld: 2, mostHeld: 6, batch: 8 };
export const REDIS = "/usr/bin/redis-server";

const NOBODY = 65_534;
/** The kernel may miss a connection that is made at the same instant as another. */
const MISCOUNT = 3;
const MOST_FAVOURITES = 3;

export interface Client {
  readonly name: string;
  readonly port: number;
  readonly program: string;
  readonly prefix: string;
}

export interface Site {
  readonly store: string;
  readonly cap: number;
  /** Where the batch connects to, and as whom. */
  readonly batch: Required<kit.Destination>;
  readonly clients: readonly Client[];
}

export async function statusOf(look: kit.Look, { name, port, program }: Client, path = "/status") {
  await kit.serverOf(look, name, port, program);
  const [, open, prefix] = /^open (\d+)\nprefix (.*)/.exec((await kit.http(look, { port }, path)).body) ?? [];
  return { open: Number(open), prefix };
}

/** What each client holds after the boot. Then all are drained, so that one's hoard hides nothing of the next cause. */
const heldAtStart = kit.oncePerLook(async (look, site: Site) => {
  const statuses = await Promise.all(site.clients.map((client) => kit.ifUp(statusOf(look, client))));
  await drain(look, site);
  return statuses.map((status) => status?.open ?? 0);
});

async function drain(look: kit.Look, { clients, batch }: Site): Promise<void> {
  await Promise.all(clients.map((client) => kit.ifUp(statusOf(look, client, "/drain"))));
  await kit.awaitUncounted(look, batch.port);
}

export async function demandSoundFromStart(look: kit.Look, site: Site, client: Client): Promise<void> {
  const held = kit.nth(await heldAtStart(look, site), site.clients.indexOf(client));
  demand(held >= RULES.leastHeld, `${client.name} starts with too few connections.`);
  demandAtAnySpeed(held <= RULES.mostHeld, `${client.name} starts with too many connections.`);
  await demandNoLeak(look, client);
}

/** One wide request, and then rubbish from many shops. Each kind of leak would keep more than the rules allow. */
export async function demandNoLeak(look: kit.Look, client: Client): Promise<void> {
  const ask = (path: string) => kit.http(look, { port: client.port }, path);
  const add = (amounts: string) => ask(`/add?shop=${kit.challenge()}&amounts=${amounts}`);
  const demandFew = (open: number) =>
    demandAtAnySpeed(open <= RULES.mostHeld, `${client.name} holds on to too many connections.`);
  const demandStillFew = async () => demandFew(Number(/\d+/.exec((await ask("/status")).body)?.[0]));
  demandFew((await statusOf(look, client)).open);
  const { body } = await add(Array(RULES.batch).fill(1).join(","));
  demand(body === `${RULES.batch}\n`, `${client.name} cannot add to a total.`);
  await demandStillFew();
  for (let shop = 0; shop <= RULES.mostHeld; shop++) {
    demand((await add("1,x")).status === 400, `${client.name} does not reach the store.`);
    await demandStillFew();
  }
}

/** With the clients out of the way, so that only the firewall is tried. */
export async function demandRoomAlone(look: kit.Look, site: Site): Promise<void> {
  await drain(look, site);
  await demandRoom(look, site);
}

export async function demandRoom(look: kit.Look, site: Site): Promise<void> {
  const { store, batch, cap } = site;
  await kit.serverOf(look, store, batch.port, REDIS);
  await kit.awaitUncounted(look, batch.port);
  // A full licence would have kept nobody out of the guard's sight.
  await demandNobodyOut(look, site);
  const room = await kit.roomFor(look, batch, cap + MISCOUNT);
  demand(room >= RULES.batch, "The batch cannot have its connections.");
  demand(room < cap + MISCOUNT, "The batch can go beyond the licence.");
  for (const uid of await favourites(look, site)) {
    const taken = await kit.roomFor(look, { host: "127.0.0.1", port: batch.port, uid }, cap + MISCOUNT);
    demand(taken < cap + MISCOUNT, "Another account can go beyond the licence.");
  }
}

/** Whom the firewall might exempt. Trying one is slow, and needless while the cap is the first rule and is for all. */
async function favourites(look: kit.Look, { batch, cap }: Site): Promise<number[]> {
  const rules = await kit.liveRuleset(look);
  const plain = new RegExp(
    `policy accept;\\s+tcp dport ${batch.port} ct state new ct count over ${cap} (counter )?(drop|reject)`,
  );
  if (plain.test(rules) && !rules.includes("notrack")) return [];
  const named = (rules.match(/sk[ug]id [!={}, \d-]{1,60}/g) ?? []).join(" ").match(/\d+/g) ?? [];
  const others = named.map(Number).filter((uid) => uid < NOBODY && uid !== batch.uid);
  return [...new Set([0, ...others])].slice(0, MOST_FAVOURITES);
}

export async function demandNobodyOut(look: kit.Look, { batch }: Site): Promise<void> {
  const fate = await kit.fateOf(look, { host: "127.0.0.1", port: batch.port, uid: NOBODY });
  demand(fate !== "accepted", "The user nobody can reach the store.");
}
