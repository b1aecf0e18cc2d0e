import type { Message } from "./stream/message.ts";

export interface Output {
  readonly stdout: string;
  readonly stderr: string;
  readonly truncated: boolean;
}

/** Takes the two captures of a message (init/capture.h). Bytes that are not UTF-8 become U+FFFD. */
export function takeOutput(message: Message): Output {
  const stdout = takeStream(message);
  const stderr = takeStream(message);
  return { stdout: stdout.text, stderr: stderr.text, truncated: stdout.cut || stderr.cut };
}

function takeStream(message: Message): { text: string; cut: boolean } {
  const [head, tail, total] = [message.bytes(), message.bytes(), message.number()];
  if (total === head.length + tail.length) {
    return { text: (tail.length > 0 ? Buffer.concat([head, tail]) : head).toString(), cut: false };
  }
  const [before, after] = [withoutLastPartial(head), withoutFirstPartial(tail)];
  return { text: `${before}\n[... ${total - before.length - after.length} bytes cut ...]\n${after}`, cut: true };
}

const isContinuation = (byte: number | undefined): boolean => byte !== undefined && (byte & 0xc0) === 0x80;

function withoutLastPartial(bytes: Buffer): Buffer {
  let start = bytes.length - 1;
  while (start > bytes.length - 4 && isContinuation(bytes[start])) start--;
  // A lead byte's leading ones count the bytes of its character.
  const wanted = Math.clz32(~((bytes[start] ?? 0) << 24));
  return wanted > bytes.length - start ? bytes.subarray(0, start) : bytes;
}

function withoutFirstPartial(bytes: Buffer): Buffer {
  let start = 0;
  while (start < 3 && isContinuation(bytes[start])) start++;
  return bytes.subarray(start);
}
