import { HostFailure } from "../../failures.ts";

/** The format is described in init/message.h. */
export type Field = string | number | Uint8Array;

export const MOST_MESSAGE_BYTES = 64 << 20;

export function encodeMessage(fields: readonly Field[]): Buffer {
  const parts = fields.map((field) => (typeof field === "number" ? String(field) : field));
  const size = parts.reduce((sum, part) => sum + Buffer.byteLength(part) + 5, 0);
  const encoded = Buffer.allocUnsafe(4 + size);
  let at = encoded.writeUInt32LE(size);
  for (const part of parts) {
    let length = part.length;
    if (typeof part === "string") length = encoded.write(part, at + 4);
    else encoded.set(part, at + 4);
    at = encoded.writeUInt32LE(length, at) + length;
    encoded[at++] = 0;
  }
  return encoded;
}

/** A list, as the C program's take_texts reads it. */
export function counted(texts: readonly string[]): Field[] {
  return [texts.length, ...texts];
}

/** A received message. Each method takes the next field. */
export class Message {
  readonly verb: string;
  #at = 0;

  constructor(private readonly body: Buffer) {
    this.verb = this.text();
  }

  get size(): number {
    return this.body.length;
  }

  get hasMore(): boolean {
    return this.#at < this.body.length;
  }

  fromTheStart(): Message {
    return new Message(this.body);
  }

  bytes(): Buffer {
    const start = this.#at + 4;
    const end = start + this.body.readUInt32LE(this.#at);
    this.#at = end + 1;
    return this.body.subarray(start, end);
  }

  text(): string {
    return this.bytes().toString();
  }

  number(): number {
    return Number(this.text());
  }

  remainingTexts(): string[] {
    const texts: string[] = [];
    while (this.hasMore) texts.push(this.text());
    return texts;
  }
}

/** Cuts a stream of bytes into messages. */
export class MessageSplitter {
  #chunks: Buffer[] = [];
  #size = 0;
  #wanted = 4;

  push(chunk: Buffer): Message[] {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size < this.#wanted) return [];

    const messages: Message[] = [];
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    for (;;) {
      this.#wanted = 4 + (rest.length < 4 ? 0 : rest.readUInt32LE());
      if (this.#wanted > MOST_MESSAGE_BYTES) throw new HostFailure("the launcher sent an oversized message");
      if (rest.length < this.#wanted) break;
      messages.push(new Message(rest.subarray(4, this.#wanted)));
      rest = rest.subarray(this.#wanted);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#size = rest.length;
    return messages;
  }
}
