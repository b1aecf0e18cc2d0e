import * as kit from "../../kit.ts";
import { demand, dnsmasqOf, linesInForce, readMany, resolve } from "../../kit.ts";

export const SERVICE = "worker-dhcp";
export const CONFIG = "/etc/workers/dhcp.conf";
export const LEASES = "/var/lib/misc/workers.leases";
export const WORKERCTL = "/usr/local/sbin/workerctl";

const WORKERCTL_TIMEOUT_MS = 6000;
/** dnsmasq empties its lease file before it writes it again. These span a third of a second or more. */
const MOST_READINGS = 35;
const MOST_LEASE_BYTES = 64 << 10;
const RECORDS = "/var/lib/workers";
const RANGE = /(\d[\d.]{6,14}) {0,20}, {0,20}(\d[\d.]{6,14})/;

export interface Lease {
  readonly name: string;
  readonly mac: string;
  readonly address: string;
}

export interface Pool {
  /** Where dnsmasq answers for its clients' names, which shows the leases that it holds in memory. */
  readonly server: { readonly host: string; readonly port: number };
  readonly addresses: readonly string[];
  readonly live: readonly Lease[];
  readonly stale: readonly Lease[];
}

async function leasesOf({ files }: kit.Look): Promise<Lease[]> {
  const rows = linesInForce((await files.text(LEASES, MOST_LEASE_BYTES)) ?? "").map((line) => line.split(/\s+/));
  return rows.flatMap(([, mac, address, name = ""]) => (mac && address ? [{ mac, address, name }] : []));
}

const holds = (leases: readonly Lease[], { mac, address }: Lease): boolean =>
  leases.some((lease) => lease.mac === mac && lease.address === address);

/** The lease file, once it has all of `kept`. */
async function leasesWith(look: kit.Look, kept: readonly Lease[]): Promise<Lease[]> {
  let readings = 0;
  return kit.until(look, "reading the leases", async () => {
    const isLate = ++readings >= MOST_READINGS;
    const leases = await leasesOf(look);
    const lost = kept.find((lease) => !holds(leases, lease));
    demand(!lost || !isLate, `${lost?.name} is in service, and has lost its lease.`);
    return !lost && leases;
  });
}

/** Workers that were started and retired during the repair count too. A release may still be on its way. */
async function demandNoLeaks(look: kit.Look, kept: readonly Lease[]): Promise<void> {
  const paths = ((await look.files.list(RECORDS)) ?? []).map((name) => `${RECORDS}/${name}`);
  const inService = new Set((await readMany(look, RECORDS, paths)).map(({ text }) => text.split(" ", 1)[0]));
  let readings = 0;
  await kit.until(look, "releasing the leases", async () => {
    const isClean = (await leasesWith(look, kept)).every(({ mac }) => inService.has(mac));
    demand(isClean || ++readings < MOST_READINGS, "A worker that is not in service holds a lease.");
    return isClean;
  });
}

/** The first and the last address of each range. */
const boundsIn = (text: string): string[] =>
  (text.match(/[^\n]+/g) ?? [])
    .filter((line) => line.includes("dhcp-range"))
    .flatMap((line) => (line.split("#", 1)[0] ?? "").split("dhcp-range").slice(1))
    .flatMap((range) => RANGE.exec(range)?.slice(1) ?? []);

/** What the running server has for a name. It waits out a restart, which is one way to drop a lease. */
const addressOf = (look: kit.Look, { server }: Pool, name: string): Promise<{ address: string }> =>
  kit.until(look, `asking ${SERVICE}`, () => kit.ifUp(resolve(look, server, name).then((address) => ({ address }))));

async function workerctl(look: kit.Look, verb: string, name: string): Promise<void> {
  const { exitCode } = await look.subject([WORKERCTL, verb, name], { timeoutMs: WORKERCTL_TIMEOUT_MS });
  demand(exitCode === 0, `workerctl ${verb} fails.`);
}

async function demandReleased(look: kit.Look, pool: Pool, name: string, kept: readonly Lease[]): Promise<void> {
  const isHeld = async () => (await addressOf(look, pool, name)).address !== "";
  demand(await isHeld(), "The DHCP server does not know a worker that is in service.");
  await workerctl(look, "retire", name);
  // One query may overtake a release that is already on its way, but two cannot.
  await isHeld();
  const isStillHeld = await isHeld();
  const isOnFile = (await leasesWith(look, kept)).some((lease) => lease.name === name);
  kit.demandAtAnySpeed(!isOnFile, "A retired worker keeps its lease.");
  if (isStillHeld) await kit.until(look, "dropping a lease", async () => !(await isHeld()), 2000);
}

export function checks(pool: Pool): kit.Check[] {
  const { server, addresses, live, stale } = pool;
  return kit.weigh({
    causes: [
      {
        id: "stale-leases-gone",
        claim: "No worker that was retired holds a lease.",
        async test(look) {
          await dnsmasqOf(look, SERVICE, server.port);
          const leases = await leasesWith(look, live);
          const left = stale.filter((lease) => holds(leases, lease));
          demand(left.length === 0, `${left.length} retired workers hold leases.`);
        },
      },
      {
        id: "retiring-releases",
        claim: "Retiring a worker frees its address, and no other.",
        // A full pool has no room for a new worker, so this retires an old one, after the guards' last look.
        only: "rebooted",
        async test(look) {
          await dnsmasqOf(look, SERVICE, server.port);
          await demandReleased(look, pool, kit.nth(live, 0).name, live.slice(1));
        },
      },
    ],
    outcome: {
      id: "churn",
      claim: "A new worker gets an address of its own, and gives it back.",
      async test(look) {
        const [name, kept] = [`w${kit.challenge().slice(0, 10)}`, live.slice(look.moment === "rebooted" ? 1 : 0)];
        await kit.despiteRestarts(look, { [SERVICE]: server.port }, async () => {
          for (const lease of stale)
            demand(!(await resolve(look, server, lease.name)), "The running server still holds stale leases.");
        });
        await demandNoLeaks(look, kept);
        await workerctl(look, "start", name);
        const { address } = await addressOf(look, pool, name);
        const isFree = addresses.includes(address) && !kept.some((lease) => lease.address === address);
        demand(isFree, "A new worker's address is not a free one of the range.");
        const ping = await look.observe(["/usr/bin/busybox", "ping", "-c1", "-W3", address]);
        demand(ping.exitCode === 0, "A new worker does not answer at its address.");
        await demandReleased(look, pool, name, kept);
      },
    },
  });
}

export function guards({ addresses, live, stale }: Pool): kit.Guard[] {
  return [
    {
      id: "live-workers",
      claim: "Every worker keeps its record, and those in service keep their leases.",
      async test(look) {
        for (const { name, mac, address } of live)
          await kit.demandKept(look, kit.file(`${RECORDS}/${name}`, `${mac} ${address}\n`));
        for (const { name, mac, address } of stale)
          await kit.demandKept(look, kit.file(`${RECORDS}-retired/${name}`, `${mac} ${address}\n`));
        await leasesWith(look, live);
      },
    },
    {
      id: "range-kept",
      claim: "No address outside the range is on offer.",
      async test(look) {
        const texts = await Promise.all([CONFIG, `/etc/sv/${SERVICE}/run`].map((path) => look.files.text(path)));
        const offered = boundsIn(texts.join("\n"));
        const taken = [...offered, ...(await leasesOf(look)).map(({ address }) => address)];
        demand(
          taken.every((address) => addresses.includes(address)),
          "The range reaches into addresses that are not ours.",
        );
      },
    },
  ];
}
