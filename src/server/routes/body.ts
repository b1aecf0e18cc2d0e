import type { Readable } from "node:stream";
import { GymError, invalid, messageOf } from "../../protocol/errors.ts";

/**
 * A request's body as text. One over the limit is still read to its end, and thrown away: most clients hear no reply
 * until they have finished sending, so hanging up early would show them a broken pipe and not the cause.
 */
export async function readBody(stream: Readable, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes <= maxBytes) chunks.push(chunk);
    }
  } catch (error) {
    throw invalid("body", `was cut off: ${messageOf(error)}`);
  }
  if (bytes > maxBytes) throw new GymError("TOO_LARGE", `body: is ${bytes} bytes long, and the limit is ${maxBytes}`);
  return Buffer.concat(chunks).toString();
}
