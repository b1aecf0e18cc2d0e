import { endianness } from "node:os";
import { demand } from "../../graders/criteria.ts";
import { accepts } from "../../graders/network.ts";
import { until } from "../../graders/until.ts";
import type { Probes } from "../../sandbox/machine.ts";

export const NFT = "/usr/sbin/nft";

const MOST_TABLE_BYTES = 8 << 20;
const TCP_SYN_SENT = "02";

/** Inside one machine a handshake is the kernel's work alone, and is over in microseconds however busy the service is. */
const DROP_EVIDENCE_MS = 200;

export interface Destination {
  /** An IPv4 address of the machine's. */
  readonly host: string;
  readonly port: number;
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
  const earlier = await unanswered(probes, destination);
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
      if (earlier.includes(socket)) continue;
      const since = firstSeen.get(socket) ?? performance.now();
      if (askedAt - since > DROP_EVIDENCE_MS * probes.slowness) return "dropped";
      firstSeen.set(socket, since);
    }
    return undefined;
  });
}

/** The inodes of the sockets whose SYN has had no answer. */
async function unanswered({ proc }: Probes, { host, port }: Destination): Promise<string[]> {
  const octets = Buffer.from(host.split(".").map(Number));
  if (endianness() === "LE") octets.reverse();
  const remote = `${octets.toString("hex")}:${port.toString(16).padStart(4, "0")}`.toUpperCase();
  const rows = ((await proc.text("1/net/tcp", MOST_TABLE_BYTES)) ?? "")
    .split("\n")
    .map((row) => row.trim().split(/\s+/));
  return rows.flatMap((row) => (row[2] === remote && row[3] === TCP_SYN_SENT ? (row[9] ?? []) : []));
}
