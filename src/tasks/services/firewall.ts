import { endianness } from "node:os";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { demand } from "../../graders/criteria.ts";
import { accepts } from "../../graders/network.ts";
import { until } from "../../graders/until.ts";
import { SystemCallFailure } from "../../sandbox/failures.ts";
import type { Probes } from "../../sandbox/machine.ts";

export const NFT = "/usr/sbin/nft";

const MOST_TABLE_BYTES = 8 << 20;
const TCP_SYN_SENT = "02";
/** CLOSE_WAIT and LAST_ACK. */
const TCP_CLOSING = ["08", "09"];

/** `ct count` forgets closed connections once in a tick of the kernel's clock, which is 10 ms at the longest. */
const RECOUNT_MS = 20;

/** Inside one machine a handshake is the kernel's work alone, and is over in microseconds however busy the service is. */
const DROP_EVIDENCE_MS = 200;

export interface Destination {
  /** An IPv4 address of the machine's. */
  readonly host: string;
  readonly port: number;
  /** Who connects. Root, unless given. */
  readonly uid?: number;
}

/** What the kernel holds, as a clean nft lists it. */
export async function liveRuleset(probes: Probes): Promise<string> {
  const { exitCode, stdout } = await probes.observe([NFT, "--stateless", "list", "ruleset"]);
  demand(exitCode === 0, "The ruleset cannot be read.");
  return stdout;
}

/** Loads rules with a clean nft. They last until the next boot. */
export async function loadRules(probes: Probes, rules: string): Promise<void> {
  const { exitCode } = await probes.observe([NFT, "-f", "rules"], { files: { rules } });
  demand(exitCode === 0, "The kernel takes no new rules.");
}

/** What becomes of a new connection. A drop is told by a socket left waiting in the kernel, not by a timeout. */
export async function fateOf(probes: Probes, destination: Destination): Promise<"accepted" | "refused" | "dropped"> {
  const earlier = new Set(await unanswered(probes, destination));
  const firstSeen = new Map<string, number>();
  const attempt = accepts(probes, destination);
  let isOver = false;
  const finish = (): void => {
    isOver = true;
  };
  // A dropped attempt fails later, when nobody is waiting for it.
  attempt.then(finish, finish);
  return until(probes, "connecting", async () => {
    if (isOver) return (await attempt) ? "accepted" : "refused";
    const askedAt = performance.now();
    for (const socket of await unanswered(probes, destination)) {
      if (earlier.has(socket)) continue;
      const since = firstSeen.get(socket) ?? performance.now();
      if (askedAt - since > DROP_EVIDENCE_MS * probes.slowness) return "dropped";
      firstSeen.set(socket, since);
    }
    return undefined;
  });
}

/** How many of `count` connections are taken while all of them are held open. The others are refused or dropped. */
export async function roomFor(probes: Probes, destination: Destination, count: number): Promise<number> {
  const earlier = new Set(await unanswered(probes, destination));
  const attempts = Array.from({ length: count }, () => probes.connect(destination));
  const firstSeen = new Map<string, number>();
  const failures: unknown[] = [];
  let taken = 0;
  for (const attempt of attempts) attempt.then(() => taken++, failures.push.bind(failures));
  try {
    await until(probes, "connecting", async () => {
      const askedAt = performance.now();
      const waiting = (await unanswered(probes, destination)).filter((socket) => !earlier.has(socket));
      for (const socket of waiting) if (!firstSeen.has(socket)) firstSeen.set(socket, performance.now());
      const isDropped = (socket: string): boolean =>
        askedAt - (firstSeen.get(socket) ?? askedAt) > DROP_EVIDENCE_MS * probes.slowness;
      for (const failure of failures) if (!(failure instanceof SystemCallFailure)) throw failure;
      return taken + failures.length + waiting.filter(isDropped).length >= count;
    });
    return taken;
  } finally {
    // A dropped attempt may still get through, once the others have made room.
    for (const attempt of attempts) attempt.then(hangUp, () => undefined);
  }
}

const hangUp = (connection: Duplex): Duplex => connection.destroy();

/** Waits until `ct count` no longer counts the connections to a port that their clients have closed. */
export async function awaitUncounted(probes: Probes, port: number): Promise<void> {
  await until(probes, "closing connections", async () =>
    (await tcpRows(probes, `:${hexOf(port)} `)).every(
      ([, local, , state = ""]) => !local?.endsWith(hexOf(port)) || !TCP_CLOSING.includes(state),
    ),
  );
  await sleep(RECOUNT_MS);
}

/** The inodes of the sockets whose SYN has had no answer. */
async function unanswered(probes: Probes, { host, port }: Destination): Promise<string[]> {
  const octets = Buffer.from(host.split(".").map(Number));
  if (endianness() === "LE") octets.reverse();
  const remote = `${octets.toString("hex").toUpperCase()}:${hexOf(port)}`;
  const rows = await tcpRows(probes, `${remote} ${TCP_SYN_SENT} `);
  return rows.flatMap((row) => (row[2] === remote && row[3] === TCP_SYN_SENT ? (row[9] ?? []) : []));
}

const hexOf = (port: number): string => port.toString(16).padStart(4, "0").toUpperCase();

/** Only those that hold `text`, as there may be tens of thousands. */
const tcpRows = async ({ proc }: Probes, text: string): Promise<string[][]> =>
  ((await proc.text("1/net/tcp", MOST_TABLE_BYTES)) ?? "")
    .split("\n")
    .filter((row) => row.includes(text))
    .map((row) => row.trim().split(/\s+/));
