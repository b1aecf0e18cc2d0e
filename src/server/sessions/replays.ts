import { createHash } from "node:crypto";
import { GymError, invalid } from "../../protocol/errors.ts";
import { MOST_REPLAY_BYTES, MOST_REQUEST_IDS } from "../limits.ts";

interface Entry {
  readonly fingerprint: string;
  /** Dropped when newer replies need the room. The entry stays, so that the request is still not run again. */
  reply: Promise<string> | undefined;
  /** Undefined while the request is running. */
  bytes: number | undefined;
}

/** One episode's replies by `request_id`, so that a retry never runs a command twice. */
export class Replays {
  readonly #entries = new Map<string, Entry>();
  #bytes = 0;

  /** Gives the reply as JSON text. A request that fails is not remembered: it ran nothing, or ended the episode. */
  async once(id: string, request: string, run: () => Promise<unknown>): Promise<string> {
    const fingerprint = createHash("sha256").update(request).digest("base64");
    const earlier = this.#entries.get(id);
    if (earlier) return replay(earlier, fingerprint);

    const reply = run().then((result) => JSON.stringify(result));
    const entry: Entry = { fingerprint, reply, bytes: undefined };
    this.#entries.set(id, entry);
    try {
      entry.bytes = Buffer.byteLength(await reply);
    } catch (error) {
      this.#entries.delete(id);
      throw error;
    }
    this.#bytes += entry.bytes;
    this.#makeRoomFor(entry);
    return reply;
  }

  /** Requests that are still running stay. */
  forget(): void {
    for (const [id, { bytes }] of this.#entries) if (bytes !== undefined) this.#entries.delete(id);
    this.#bytes = 0;
  }

  #makeRoomFor(newest: Entry): void {
    for (const [id, entry] of this.#entries) {
      const tooMany = this.#entries.size > MOST_REQUEST_IDS;
      if (entry === newest || (!tooMany && this.#bytes <= MOST_REPLAY_BYTES)) return;
      if (entry.bytes === undefined) continue;
      this.#bytes -= entry.bytes;
      entry.bytes = 0;
      entry.reply = undefined;
      if (tooMany) this.#entries.delete(id);
    }
  }
}

function replay(earlier: Entry, fingerprint: string): Promise<string> {
  if (earlier.fingerprint !== fingerprint) throw invalid("request_id", "was already used for a different request");
  if (earlier.reply) return earlier.reply;
  throw new GymError("EXECUTION_ERROR", "This request_id was already carried out, and its reply is no longer stored.");
}
