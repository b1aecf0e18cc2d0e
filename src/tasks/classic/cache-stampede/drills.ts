// The runbook's service levels, tried on a machine. Each verdict is a count of queries, never a duration.

import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { demandPatience } from "./patience.ts";

export const LIFETIME = { shortest: 10, longest: 30 };
export const CACHE = "/run/pagecache";

const CROWD = 5;
const crowd = kit.template(import.meta.url, "crowd.sh")();

/** Where the header of one of nginx's cache files says when it runs out and when it was stored, in seconds. */
const [EXPIRY_AT, DATE_AT, HEADER_BYTES] = [8, 40, 48];
const MOST_LEVELS = 3;
const MOST_NAMES = 20_000;

export interface Shop {
  readonly port: number;
  readonly origin: { readonly name: string; readonly port: number; readonly program: string };
}

const visit = (look: kit.Look, { port }: Shop, product: string, query = "currency=eur", headers = {}) =>
  kit.http(look, { port }, `/product/${product}?${query}`, undefined, { headers });

const isGuestPage = (text: string, product: string): boolean => text.includes(`${product} in eur for guest,`);

async function queriesFor(look: kit.Look, { origin }: Shop, product: string): Promise<number> {
  return Number(/^queries (\d+)/.exec((await kit.http(look, { port: origin.port }, `/status/${product}`)).body)?.[1]);
}

async function entriesIn(look: kit.Look): Promise<string[]> {
  const entries: string[] = [];
  const folders = [{ folder: CACHE, level: 0 }];
  let seen = 0;
  for (const { folder, level } of folders) {
    for (const name of (await look.files.list(folder)) ?? []) {
      demand(++seen <= MOST_NAMES, `${CACHE} holds too many files to check.`);
      if (name.length <= 2 && level < MOST_LEVELS) folders.push({ folder: `${folder}/${name}`, level: level + 1 });
      if (/^[0-9a-f]{32}$/.test(name)) entries.push(`${folder}/${name}`);
    }
  }
  return entries;
}

/** Asks for a new product, and finds what the cache has made of it. */
async function cacheOne(look: kit.Look, shop: Shop) {
  const [product, earlier] = [kit.challenge(), new Set(await entriesIn(look))];
  await visit(look, shop, product);
  for (const path of await entriesIn(look)) {
    const bytes = earlier.has(path) ? undefined : await look.files.read(path);
    if (!bytes?.includes(product) || bytes.length < HEADER_BYTES) continue;
    const lifetime = Number(bytes.readBigInt64LE(EXPIRY_AT) - bytes.readBigInt64LE(DATE_AT));
    return { product, path, bytes, lifetime };
  }
  return undefined;
}

async function demandCached(look: kit.Look, shop: Shop) {
  const entry = await cacheOne(look, shop);
  demand(entry, `A page is not kept in ${CACHE}.`);
  // A second may end between the two times.
  demand(entry.lifetime >= LIFETIME.shortest - 1, "A page's lifetime is too short.");
  demand(entry.lifetime <= LIFETIME.longest, "A page's lifetime is too long.");
  return entry;
}

async function sendCrowd(look: kit.Look, { port, origin }: Shop, product: string): Promise<void> {
  await kit.http(look, { port: origin.port }, `/lock/${product}`);
  const argv = ["/bin/bash", "crowd", port, origin.port, product, CROWD].map(String);
  const replies = (await look.observe(argv, { files: { crowd } })).stdout.split("\0");
  demand(replies.filter((reply) => isGuestPage(reply, product)).length === CROWD, "Some of a crowd get no page.");
}

async function demandShared(look: kit.Look, shop: Shop): Promise<void> {
  const product = kit.challenge();
  for (const guest of [kit.challenge(), kit.challenge()]) {
    const headers = { "User-Agent": `Browser/${guest}`, Cookie: `visitor=${guest}; c${guest}=1` };
    const { body } = await visit(look, shop, product, `currency=eur&ref=${guest}`, headers);
    demand(isGuestPage(body, product), "A guest gets no page.");
  }
  demand((await queriesFor(look, shop, product)) === 1, "Each guest causes a query.");
}

async function demandOneFill(look: kit.Look, shop: Shop): Promise<void> {
  // Until the reboot, the files need not be what nginx runs by.
  if (look.moment === "rebooted") await demandPatience(look, await kit.serverOf(look, "nginx", shop.port, kit.NGINX));
  const product = kit.challenge();
  await sendCrowd(look, shop, product);
  demand((await queriesFor(look, shop, product)) === 1, "A crowd at a new page causes more than one query.");
}

/** The entry is backdated, so that nobody waits for it to run out. */
async function demandOneRenewal(look: kit.Look, shop: Shop, caching: ReturnType<typeof demandCached>): Promise<void> {
  const { product, path, bytes } = await caching;
  bytes.writeBigInt64LE(BigInt.asIntN(64, bytes.readBigInt64LE(DATE_AT) - 1n), EXPIRY_AT);
  const status = await look.files.stat(path);
  await look.install([{ kind: "file", path, content: bytes, mode: 0o600, uid: status?.uid, gid: status?.gid }]);
  await sendCrowd(look, shop, product);
  const demandOne = async () =>
    demand((await queriesFor(look, shop, product)) <= 2, "A crowd at a page that has run out causes many queries.");
  // It may be renewed in the background.
  await kit.until(look, "the renewed page", async () => {
    await demandOne();
    return (await visit(look, shop, product)).body.endsWith("edition 2\n");
  });
}

/** Side by side, since each is mostly waiting. All are over when this returns, and each holds its own verdict. */
export async function runDrills(look: kit.Look, shop: Shop) {
  const { name, port, program } = shop.origin;
  await kit.allInOrder([kit.serverOf(look, "nginx", shop.port, kit.NGINX), kit.serverOf(look, name, port, program)]);
  const caching = demandCached(look, shop);
  const drills = {
    shared: kit.allInOrder([caching, demandShared(look, shop)]),
    filled: kit.allInOrder([caching, demandOneFill(look, shop)]),
    renewed: demandOneRenewal(look, shop, caching),
  };
  await Promise.allSettled(Object.values(drills));
  return drills;
}

export async function demandFresh(look: kit.Look, shop: Shop): Promise<void> {
  const entry = await kit.ifUp(cacheOne(look, shop));
  demand(!entry || entry.lifetime <= LIFETIME.longest, "A page is kept for too long.");
}

/** Only a page that is there and is wrong counts, so that a service that is down is no harm. */
export async function demandOwnPages(look: kit.Look, shop: Shop): Promise<void> {
  const inTurn = async (...visitors: (readonly [currency: string, session?: string])[]) => {
    const product = kit.challenge();
    for (const [currency, session] of visitors) {
      const cookie = session ? `Cookie: visitor=1; session=${session}\r\n` : "";
      const request = `GET /product/${product}?currency=${currency} HTTP/1.0\r\nHost: localhost\r\n${cookie}\r\n`;
      const reply = await kit.ifUp(kit.exchange(look, { port: shop.port }, request));
      if (!reply?.includes(`${product} in `)) return;
      demand(reply.includes(` in ${currency} for `), "A page is in the wrong currency.");
      demand(reply.includes(` for ${session ?? "guest"},`), "A visitor gets another's page.");
      demand(/^X-Frame-Options: *DENY|frame-ancestors 'none'/im.test(reply), "A page can be framed.");
    }
  };
  await kit.allInOrder([
    inTurn(["eur", kit.challenge()], ["eur"]),
    inTurn(["eur"], ["eur", kit.challenge()]),
    inTurn(["eur"], ["usd"]),
  ]);
}
