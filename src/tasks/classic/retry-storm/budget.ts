// Deadlines of seconds, and the retries that follow them, are too slow to try. So they are read, and only evidence counts.

import * as kit from "../../kit.ts";
import { demand, linesInForce, readMany } from "../../kit.ts";

const MOST_LINES = 5000;
const SECTIONS = /^(global|defaults|frontend|backend|listen|resolvers|peers|userlist|cache|ring|program|mailers)$/;
const UNIT_MS: Partial<Record<string, number>> = { us: 0.001, ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** How haproxy treats its calls to the API. */
export interface Hop {
  readonly deadlineMs: number;
  readonly retries: number;
  readonly retriesOn: readonly string[];
}

const PLAIN: Hop = { deadlineMs: Infinity, retries: 3, retriesOn: [] };

/** From the running API. A figure that it does not give is NaN, and no comparison with that holds. */
export async function apiBudget(look: kit.Look, port: number) {
  const { body } = await kit.http(look, { port }, "/internal/settings");
  const figure = (name: string) => Number(new RegExp(`^${name} = (.*)`, "m").exec(body)?.[1]?.replaceAll("_", ""));
  return { attempts: figure("attempts"), deadlineMs: figure("deadline_ms") };
}

/** One for each section with a server on that port, in the files that this haproxy was started with. */
export async function hopsTo(look: kit.Look, pid: number, port: number): Promise<Hop[]> {
  const argv = await kit.argumentsOf(look, pid);
  const paths = argv.filter((path, at) => argv[at - 1] === "-f" && path.startsWith("/"));
  const lines = (await readMany(look, "haproxy's settings", paths)).flatMap(({ text }) => linesInForce(text));
  demand(lines.length <= MOST_LINES, "haproxy's settings are too long to check.");

  const named = new Map<string, { hop: Hop }>();
  const leading = new Set<{ hop: Hop }>();
  let [defaults, section] = [{ hop: PLAIN }, { hop: PLAIN }];
  for (const line of lines) {
    const [keyword = "", ...words] = (line.split("#", 1)[0] ?? "").trim().split(/\s+/, 32);
    if (SECTIONS.test(keyword)) {
      const parent = words.at(-2) === "from" ? named.get(words.at(-1) ?? "") : undefined;
      section = { hop: parent?.hop ?? (keyword === "defaults" ? PLAIN : defaults.hop) };
      if (keyword === "defaults") defaults = section;
      if (keyword === "defaults" && words[0]) named.set(words[0], section);
    }
    if (keyword === "server" && words[1]?.endsWith(`:${port}`)) leading.add(section);
    section.hop = { ...section.hop, ...changeBy(keyword, words) };
  }
  return [...leading].map(({ hop }) => hop);
}

function changeBy(keyword: string, words: readonly string[]): Partial<Hop> {
  if (keyword === "retries") return { retries: Number(words[0]) };
  if (keyword === "retry-on") return { retriesOn: words };
  if (keyword === "timeout" && words[0] === "server") return { deadlineMs: millisecondsOf(words[1]) };
  if (keyword === "http-request" && words[0] === "set-timeout") return { deadlineMs: millisecondsOf(words[2]) };
  return {};
}

/** To haproxy, 0 is no deadline. Nor is one that cannot be read any evidence. */
function millisecondsOf(text = ""): number {
  const [, count, unit = "ms"] = /^(\d+)(us|ms|[smhd])?$/.exec(text) ?? [];
  return Number(count) * (UNIT_MS[unit] ?? 1) || Infinity;
}

/** How many calls one request comes to when the renderer never answers. */
export function callsWhenStalled(hop: Hop, api: Awaited<ReturnType<typeof apiBudget>>): number {
  const expiry = hop.deadlineMs <= api.attempts * api.deadlineMs ? "response-timeout" : "504";
  const isRetried = hop.retriesOn.includes(expiry) || hop.retriesOn.includes("all-retryable-errors");
  return api.attempts * (isRetried ? hop.retries + 1 : 1);
}
