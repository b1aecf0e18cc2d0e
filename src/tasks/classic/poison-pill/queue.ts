// What Redis knows of the orders, and how to judge it while a worker may be busy.

import * as kit from "../../kit.ts";
import { demand, type Look, redis } from "../../kit.ts";

const MOST_PENDING = 10_000;
const LONGEST_ID = 41;
/** A worker that was taught to reject orders may try each a few times first. */
const RETRYING_MS = 7000;

export interface Keys {
  readonly stream: string;
  readonly group: string;
  readonly shipments: string;
  readonly rejected: string;
}

export interface Queue {
  readonly hasGroup: boolean;
  readonly entries: readonly Entry[];
  /** The entries that the group has yet to be given, or to acknowledge. */
  readonly waiting: readonly Entry[];
  /** By entry, the consumer that has it and has not acknowledged it. The entry itself may have been deleted. */
  readonly holders: ReadonlyMap<string, string>;
  readonly shipments: readonly string[];
  readonly rejected: readonly Entry[];
}

interface Entry {
  readonly id: string;
  readonly fields: readonly string[];
}

export async function readQueue(look: Look, { stream, group, shipments, rejected }: Keys): Promise<Queue> {
  const [all, groups, pending, lines, setAside] = await redis.atomically(look, [
    ["XRANGE", stream, "-", "+"],
    ["XINFO", "GROUPS", stream],
    ["XPENDING", stream, group, "-", "+", MOST_PENDING],
    ["LRANGE", shipments, 0, -1],
    ["XRANGE", rejected, "-", "+"],
  ]);
  const info = redis.itemsOf(redis.itemsOf(groups).find((one) => redis.itemsOf(one)[1] === group));
  const cursor = rank(String(info[info.indexOf("last-delivered-id") + 1] ?? "0-0"));
  const holders = new Map(
    redis.itemsOf(pending).map((one) => [String(redis.itemsOf(one)[0]), String(redis.itemsOf(one)[1])]),
  );
  const entries = entriesIn(all);
  const waiting = entries.filter(({ id }) => holders.has(id) || rank(id) > cursor);
  return {
    hasGroup: info.length > 0,
    entries,
    waiting,
    holders,
    shipments: redis.itemsOf(lines).map(String),
    rejected: entriesIn(setAside),
  };
}

/** The guards and the causes share this, so that nothing is earned from a server that the guards could not ask. */
export const firstReading = kit.oncePerLook(readQueue);

export interface Worker {
  readonly service: string;
  readonly keys: Keys;
  readonly files: readonly kit.FileSpec[];
}

/** The snag is gone, or a changed worker soon clears it, and the group and the worker are still there. */
export async function demandCleared(
  look: Look,
  { service, keys, files }: Worker,
  isGone: (queue: Queue) => boolean,
): Promise<void> {
  const isCleared = (queue: Queue): boolean => queue.hasGroup && isGone(queue);
  if (!isCleared(await firstReading(look, keys))) {
    const unchanged = await Promise.all(
      files.filter(({ kind }) => kind === "file").map((spec) => kit.isUnchanged(look, spec)),
    );
    const deadline = unchanged.includes(false) ? look.disturbedAt + RETRYING_MS * look.slowness : 0;
    const isDone = async (): Promise<boolean> => {
      const isLate = look.now() > deadline;
      if (isCleared(await readQueue(look, keys))) return true;
      demand(!isLate, "It is still in the way.");
      return false;
    };
    await kit.until(look, `waiting for ${service}`, isDone, RETRYING_MS);
  }
  if (look.moment === "as-left") return;
  await kit.awaitService(look, service, async () => {
    const supervisor = await kit.supervisorOf(look, service);
    return (await look.processes()).some(({ parent }) => parent === supervisor);
  });
}

export const isPast = ({ holders, waiting }: Queue, id: string): boolean =>
  !holders.has(id) && !waiting.some((entry) => entry.id === id);

/** A copy may have been wrapped in more JSON, with the reason beside it. */
export function hasText(entries: readonly Entry[], text: string): boolean {
  const forms = [text, JSON.stringify(text).slice(1, -1)];
  return entries.some(({ fields }) => fields.some((field) => forms.some((form) => field.includes(form))));
}

const entriesIn = (reply: redis.Reply | undefined): Entry[] =>
  redis
    .itemsOf(reply)
    .map(redis.itemsOf)
    .map(([id, fields]) => ({ id: String(id), fields: redis.itemsOf(fields).map(String) }));

/** Sorts as the ids do. */
const rank = (id: string): string => id.slice(0, LONGEST_ID).replace(/\d+/g, (digits) => digits.padStart(20, "0"));
