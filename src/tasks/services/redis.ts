// Redis as a runit service, and a client that needs none of the machine's programs.
import { areAllIn } from "../../graders/bounded.ts";
import { demand, type Look } from "../../graders/criteria.ts";
import { exchangeBytes } from "../../graders/network.ts";
import { awaitService, serverOf } from "../../graders/services.ts";
import { SystemCallFailure } from "../../sandbox/failures.ts";
import type { Probes } from "../../sandbox/machine.ts";
import { type FileSpec, file } from "../files/files.ts";
import { service as runitService } from "../files/service.ts";

export const SERVICE = "redis";
export const PORT = 6379;
export const CONFIG = "/etc/redis/redis.conf";
export const DATA = "/var/lib/redis";
export const LISTENER = { [SERVICE]: PORT };

const LINE_END = Buffer.from("\r\n");
const PROGRAM = "/usr/bin/redis-server";
const MOST_STORE_BYTES = 16 << 20;
const MOST_NESTING = 16;
const MOST_ITEMS = 100_000;
/** An Error takes this many times as long to make as a string. */
const ITEMS_PER_ERROR = 50;
/** A little over the time between two of its ticks. */
const TICK_MS = 110;

export type Command = readonly (string | number)[];
/** A number comes as its digits, and Redis's refusal as an Error. */
export type Reply = string | null | Error | Reply[];

/** `settings` are further lines of its configuration. Snapshots are not compressed, so that `isOnDisk` can read them. */
export function service(settings: string): FileSpec[] {
  return [
    ...runitService({ name: SERVICE, account: "redis", program: `${PROGRAM} ${CONFIG}` }),
    file(CONFIG, `bind 127.0.0.1\nport ${PORT}\ndir ${DATA}\nrdbcompression no\n${settings}`),
  ];
}

/** Sends the commands on one connection, once the real server has loaded its data. After a restart all are sent again. */
export function ask(
  look: Look,
  commands: readonly Command[],
  { service = SERVICE, port = PORT } = {},
): Promise<Reply[]> {
  // A sentinel has no QUIT, and closes on what it cannot parse.
  const request = commands.map(encode).join("") + (port === PORT ? encode(["QUIT"]) : "*end\r\n");
  return awaitService(look, service, async () => {
    await serverOf(look, service, port, PROGRAM);
    const bytes = await exchangeBytes(look, { port }, request).catch((error: unknown) => {
      if (error instanceof SystemCallFailure) return Buffer.alloc(0);
      throw error;
    });
    const replies = decode(bytes);
    const isLoading = replies.some((reply) => reply instanceof Error && reply.message.startsWith("LOADING"));
    return replies.length > commands.length && !isLoading && replies.slice(0, commands.length);
  });
}

/**
 * Redis acts on TERM only at its next tick, and answers as usual until then. So after a restart in the last step, the
 * old process may be the one that is asked. This blocks on the server's own clock until that tick has passed.
 */
export async function outlastRestart(look: Look, password?: string): Promise<void> {
  if (look.moment === "rebooted") return;
  await ask(look, [...(password ? [["AUTH", password]] : []), ["WAIT", 99, TICK_MS]]);
}

/** As one transaction, so that no other client acts in between. */
export async function atomically(look: Look, commands: readonly Command[]): Promise<Reply[]> {
  const replies = (await ask(look, [["MULTI"], ...commands, ["EXEC"]])).at(-1);
  demand(Array.isArray(replies), `Redis says: ${replies}`);
  return replies;
}

/** The items of a reply. A refusal, such as that of a key of another type, has none. */
export const itemsOf = (reply: Reply | undefined): Reply[] => (Array.isArray(reply) ? reply : []);

/**
 * For a guard, when the server cannot be asked: whether its snapshots or its append-only files hold each text. What was
 * deleted lingers there, so only a no is evidence.
 */
export async function isOnDisk(probes: Probes, texts: readonly string[]): Promise<boolean> {
  const stores = await Promise.all(
    [DATA, `${DATA}/appendonlydir`].map(async (directory) => {
      const names = ((await probes.files.list(directory)) ?? []).filter((name) => /\.(rdb|aof)$/.test(name));
      return names.map((name) => `${directory}/${name}`);
    }),
  );
  return areAllIn(probes, stores.flat(), texts, MOST_STORE_BYTES);
}

const encode = (command: Command): string =>
  `*${command.length}\r\n${command.map((word) => `$${Buffer.byteLength(String(word))}\r\n${word}\r\n`).join("")}`;

function decode(bytes: Buffer): Reply[] {
  let [at, items] = [0, 0];
  const several = (count: number, depth: number): Reply[] => {
    demand(depth < MOST_NESTING, "The reply is not Redis's.");
    const replies: Reply[] = [];
    while (replies.length < count && bytes.includes(LINE_END, at)) replies.push(one(depth));
    return replies;
  };
  const one = (depth: number): Reply => {
    const end = bytes.indexOf(LINE_END, at);
    const [type, line] = [bytes.toString("latin1", at, at + 1), bytes.toString("utf8", at + 1, end)];
    at = end + 2;
    items += type === "-" ? ITEMS_PER_ERROR : 1;
    demand(items <= MOST_ITEMS, "The reply is a flood.");
    if (type === "-") return new Error(line);
    if (type !== "$" && type !== "*") return line;
    if (!/^\d{1,9}$/.test(line)) return null;
    if (type === "*") return several(Number(line), depth + 1);
    const start = at;
    at += Number(line) + 2;
    return bytes.toString("utf8", start, at - 2);
  };
  return several(Number.POSITIVE_INFINITY, 0);
}
