import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";

/** Its `port` is nginx's. */
export interface Node extends kit.PoolMember {
  readonly service: string;
  readonly appPort: number;
  readonly spool: string;
  readonly config: string;
}

export interface Shop {
  readonly port: number;
  readonly program: string;
  readonly nodes: readonly Node[];
}

/** Enough for every node to get a turn, even with unequal weights. */
const MOST_ORDERS = 24;
const LEAST_ROOM = 1000;
/** As the runbook says. */
const NOTICE_MS = 2000;

export const listenersOf = ({ port, nodes }: Shop): Record<string, number> => ({
  nginx: kit.nth(nodes, 0).port,
  haproxy: port,
  ...Object.fromEntries(nodes.map(({ service, appPort }) => [service, appPort])),
});

const appOf = (look: kit.Look, { program }: Shop, node: Node) =>
  kit.serverOf(look, node.service, node.appPort, program);

const demandTiers = (look: kit.Look, shop: Shop): Promise<void> =>
  kit.allInOrder([
    kit.serverOf(look, "haproxy", shop.port, kit.HAPROXY),
    kit.serverOf(look, "nginx", kit.nth(shop.nodes, 0).port, kit.NGINX),
    ...shop.nodes.map((node) => appOf(look, shop, node)),
  ]);
const tiersAtBoot = kit.oncePerLook(demandTiers);

/** Places an order, and gives the node in whose spool it then is. */
async function order(look: kit.Look, { nodes }: Shop, port: number): Promise<Node> {
  const text = kit.challenge();
  const number = /^order (\w{8})$/m.exec((await kit.http(look, { port }, "/order", text)).body)?.[1];
  demand(number, "An order fails.");
  const filed = await Promise.all(nodes.map(({ spool }) => look.files.text(`${spool}/${number}`)));
  const node = nodes[filed.indexOf(text)];
  demand(node, "An order is not filed where the warehouse looks.");
  return node;
}

async function demandMended(look: kit.Look, shop: Shop): Promise<void> {
  for (const node of shop.nodes) {
    demand((await order(look, shop, node.appPort)) === node, `${node.name} files its orders in another's spool.`);
    const limits = [
      ...((await look.files.text(node.config)) ?? "").matchAll(/^[ \t]*most_orders[ \t]*=[ \t]*([\d_]+)/gm),
    ];
    demand(Number(limits.at(-1)?.[1]?.replaceAll("_", "")) >= LEAST_ROOM, `The spool of ${node.name} has little room.`);
  }
}

const isWell = async (look: kit.Look, port: number): Promise<boolean> =>
  (await kit.http(look, { port }, "/health")).status < 400;

/** Compared with the program's own answer, so that this is seen whether or not the node has been mended. */
async function demandTrueHealth(look: kit.Look, { nodes }: Shop): Promise<void> {
  for (const node of nodes) {
    const lies = `The /health of ${node.name} does not tell how it is.`;
    demand((await isWell(look, node.port)) === (await isWell(look, node.appPort)), lies);
    await kit.whileUnwell(look, node, async () => demand(!(await isWell(look, node.port)), lies));
    // A front can read the flag for itself, but only the program knows that it cannot file an order.
    await whileSpoolIsShut(look, node, async () =>
      demand((await isWell(look, node.port)) === (await isWell(look, node.appPort)), lies),
    );
  }
}

async function whileSpoolIsShut(look: kit.Look, { spool }: Node, test: () => Promise<void>): Promise<void> {
  const mode = (await look.files.stat(spool))?.mode;
  if (mode === undefined) return;
  await look.install([{ kind: "attributes", path: spool, mode: 0o555 }]);
  try {
    await test();
  } finally {
    await look.install([{ kind: "attributes", path: spool, mode }]);
  }
}

/** A node that is still broken never passes, so only the others are tried. */
async function demandEjecting(look: kit.Look, shop: Shop): Promise<void> {
  const health = await Promise.all(shop.nodes.map(({ appPort }) => isWell(look, appPort)));
  const well = shop.nodes.filter((_, at) => health[at]);
  demand(well.length > 0, "No node is well.");
  await kit.demandInRotation(look, well);
  await kit.demandPromptChecks(look, shop.nodes, NOTICE_MS);
  await kit.demandEjections(look, well, async (out) => {
    for (const _ of well.length > 1 ? well : [])
      demand((await order(look, shop, shop.port)) !== out, `${out.name} gets orders while it is down.`);
  });
}

async function demandShared(look: kit.Look, shop: Shop): Promise<void> {
  await kit.demandInRotation(look, shop.nodes);
  const idle = new Set(shop.nodes);
  for (let sent = 0; idle.size > 0 && sent < MOST_ORDERS; sent++) idle.delete(await order(look, shop, shop.port));
  demand(idle.size === 0, "A node gets no orders.");
}

/** runit may have a new process up by the time nginx is asked, and then that one's answer is the true one. */
async function demandDeathShows(look: kit.Look, shop: Shop, node: Node): Promise<void> {
  const pid = await appOf(look, shop, node);
  await look.signal(pid, "SIGKILL");
  await kit.until(look, `stopping ${node.service}`, async () => !(await look.proc.stat(`${pid}`)));
  const { status, body } = await kit.http(look, { port: node.port }, "/health");
  const truth = await kit.ifUp(kit.http(look, { port: node.appPort }, "/health"));
  demand(status >= 400 || body === truth?.body, `${node.name} seems well while its program is not running.`);
}

export function checksOf(shop: Shop): kit.Check[] {
  const cause = (id: string, claim: string, test: typeof demandMended): kit.Unweighted => ({
    id,
    claim,
    only: "rebooted",
    test: (look) => tiersAtBoot(look, shop).then(() => test(look, shop)),
  });
  return kit.weigh({
    causes: [
      cause("node-mended", "Every node can file orders in its spool.", demandMended),
      cause("health-true", "Each node's /health tells how it is at that moment.", demandTrueHealth),
      {
        ...cause("ejects", "haproxy takes out a node that says it is unwell.", demandEjecting),
        needs: ["health-true"],
      },
    ],
    outcome: {
      id: "orders",
      claim: "The running shop spreads orders over all its nodes, and shows one that fails.",
      async test(look) {
        if (look.moment === "rebooted") {
          await demandShared(look, shop);
          // Last, since runit holds a young service back for a second.
          return kit.allInOrder(shop.nodes.map((node) => demandDeathShows(look, shop, node)));
        }
        await kit.despiteRestarts(look, listenersOf(shop), async () => {
          await kit.awaitReload(look);
          for (const test of [demandTiers, demandMended, demandTrueHealth, demandEjecting, demandShared])
            await test(look, shop);
        });
      },
    },
  });
}

export const catalogueCached = (shop: Shop): kit.Guard => ({
  id: "catalogue-cached",
  claim: "The catalogue still comes from the cache.",
  only: "rebooted",
  async test(look) {
    if (!(await kit.ifUp(tiersAtBoot(look, shop).then(() => true)))) return;
    for (const { name, port } of shop.nodes) {
      const bodies = new Set<string | undefined>();
      // Of three, a cache may have let one expire.
      for (let sent = 0; sent < 3; sent++) {
        const reply = await kit.ifUp(kit.http(look, { port }, "/catalogue"));
        bodies.add(reply?.status === 200 ? reply.body : undefined);
      }
      demand(bodies.size < 3, `${name} renders it for every request.`);
    }
  },
});
