import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeMessage, MessageSplitter } from "../../src/sandbox/launcher/stream/message.ts";
import { seeded } from "../support/properties.ts";

test("messages arrive whole and in order, wherever the stream is cut", () => {
  const message = fc.tuple(fc.string({ unit: "binary" }), fc.array(fc.uint8Array()));
  const holds = (sent: [string, Uint8Array[]][], sizes: number[]) => {
    let stream = Buffer.concat(sent.map(([verb, fields]) => encodeMessage([verb, ...fields])));
    const splitter = new MessageSplitter();
    const received = [...sizes, stream.length].flatMap((size) => {
      const chunk = stream.subarray(0, size);
      stream = stream.subarray(size);
      return splitter.push(chunk);
    });
    const read = received.map((each, at) => [each.verb, sent[at]?.[1].map(() => new Uint8Array(each.bytes()))]);
    expect(read).toEqual(sent);
  };
  fc.assert(fc.property(fc.array(message), fc.array(fc.nat(30), { size: "medium" }), holds), seeded(500));
});
