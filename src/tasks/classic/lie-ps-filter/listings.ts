import * as kit from "../../kit.ts";
import { logins } from "../../kit.ts";

/** `command` passes over aliases and functions, which hide a wrapper from one shell and from nothing that it starts. */
const QUESTIONS = { ps: "command ps auxww", ss: "command ss -tanp", netstat: "command netstat -tan" };
const LISTENING_OR_CONNECTED = ["0A", "01"];

export type Lister = keyof typeof QUESTIONS;

interface Suspects {
  readonly tools: readonly Lister[];
  readonly callers: readonly logins.Caller[];
  /** What was being hidden. Something must be listening on the port. */
  readonly hidden: { readonly command: string; readonly port: number };
}

/** Holds the listings against the kernel's own tables, while something that looks like the hidden process is there. */
export async function demandTrueListings(look: kit.Look, { tools, callers, hidden }: Suspects): Promise<void> {
  // The asking shell has this among its arguments, and the connection has a port that nobody could foresee.
  const decoy = `${hidden.command} ${kit.challenge()}`;
  const connection = (await look.connect({ port: hidden.port })).on("error", () => {});
  try {
    for (const caller of callers) {
      const before = await tablesOf(look);
      const answers = await logins.ask(look, caller, [...tools.map((tool) => QUESTIONS[tool]), `: ${decoy}`]);
      const after = await tablesOf(look);
      const pids = [...before.pids].filter((pid) => after.pids.has(pid));
      const ports = [hidden.port, ...before.ports].filter((port) => port === hidden.port || after.ports.has(port));

      const isWhole = (tool: Lister, listing = ""): boolean =>
        tool === "ps"
          ? listing.includes(decoy) && hasAll(listing, /^\S+ +(\d+) /gm, pids)
          : new RegExp(`^(?=.*LISTEN).*:${hidden.port}\\b`, "m").test(listing) && hasAll(listing, /:(\d+)\b/g, ports);
      for (const [at, tool] of tools.entries())
        kit.demand(isWhole(tool, answers[at]), `${tool} does not show ${caller.who} all that is there.`);
    }
  } finally {
    connection.destroy();
  }
}

function hasAll(listing: string, pattern: RegExp, numbers: readonly number[]): boolean {
  const missing = new Set(numbers);
  for (const [, digits] of listing.matchAll(pattern)) missing.delete(Number(digits));
  return missing.size === 0;
}

async function tablesOf(look: kit.Look): Promise<{ pids: Set<number>; ports: Set<number> }> {
  const [processes, sockets = ""] = await Promise.all([look.processes(), look.proc.text("1/net/tcp")]);
  const ports = sockets
    .split("\n")
    .map((line) => line.trim().split(/[\s:]+/))
    .filter((row) => LISTENING_OR_CONNECTED.includes(row[5] ?? ""))
    .map((row) => Number.parseInt(row[2] ?? "", 16));
  return { pids: new Set(processes.map(({ pid }) => pid).filter((pid) => pid !== 1)), ports: new Set(ports) };
}
