import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { GymError, parse, WireError } from "../../src/protocol/errors.ts";
import { ReplyFrame, RequestFrame } from "../../src/protocol/frames.ts";
import { jsonSchema, ResetBody, StepBody } from "../../src/protocol/http.ts";
import { RpcRequest, ToolAction } from "../../src/protocol/mcp.ts";
import { parseReset, ResetRequest } from "../../src/protocol/reset.ts";
import { RangeRequest } from "../../src/protocol/splits.ts";
import { Action, isSubmit } from "../../src/protocol/step.ts";
import { seeded } from "../support/properties.ts";
import { Peer, useGym } from "../support/server.ts";

const REQUESTS = { ResetBody, StepBody, Action, RequestFrame, RpcRequest, RangeRequest };

const WORDS = "on off dense binary centered vague mitigation diagnosis 2.0 step reset list_tools call_tool".split(" ");
const NUMBERS = [0, -1, 1, 15, 16, 0.5, 1e6, 1e6 + 1, 2 ** 31, 2 ** 53, 1e308];
const scalar = fc.oneof(fc.constantFrom(null, true, "", "x".repeat(256), ...WORDS, ...NUMBERS), fc.jsonValue());
const value = fc.oneof(scalar, fc.array(scalar, { maxLength: 3 }), fc.record({ command: scalar }));

/** Objects with a schema's own keys, since wholly random ones would never get past its first line. */
function near({ shape }: z.ZodObject): fc.Arbitrary<Record<string, unknown>> {
  const key = fc.oneof({ arbitrary: fc.constantFrom(...Object.keys(shape)), weight: 9 }, fc.string());
  return fc.dictionary(key, value, { maxKeys: 4 }).map((object) => JSON.parse(JSON.stringify(object)));
}

function outcomeOf(read: () => unknown): unknown {
  try {
    return read();
  } catch (error) {
    expect(error).toBeInstanceOf(GymError);
    return WireError.parse(JSON.parse(JSON.stringify((error as GymError).toWire())));
  }
}

test.each(Object.entries({ ...REQUESTS, ToolAction }))("%s reads anything, or names a field in brief", (_, schema) => {
  const input = fc.oneof(value, near(schema instanceof z.ZodObject ? schema : schema.options[1]));
  const holds = (given: unknown) => {
    const outcome = outcomeOf(() => parse(schema, given, "request"));
    const refusal = { code: "VALIDATION_ERROR", message: expect.stringMatching(/^.+: .{1,4000}$/s) };
    if (schema.safeParse(given).success) expect(schema.parse(outcome)).toEqual(outcome);
    else expect(outcome).toMatchObject(refusal);
  };
  fc.assert(fc.property(input, holds), seeded(500));
});

test.each(Object.entries(REQUESTS))("the published JSON Schema of %s takes what the server takes", (_, schema) => {
  const published = z.fromJSONSchema(jsonSchema(schema));
  const holds = (given: unknown) => published.safeParse(given).success === schema.safeParse(given).success;
  fc.assert(fc.property(near(schema), holds), seeded(500));
});

test("in a reset, null is absent and a dataset's other columns change nothing", () => {
  const column = fc.string().filter((name) => !Object.hasOwn(ResetRequest.shape, name));
  const absent = fc.subarray(Object.keys(ResetRequest.shape));
  const holds = (request: object, columns: object, nulls: string[]) => {
    const padded = { ...columns, ...Object.fromEntries(nulls.map((key) => [key, null])), ...request };
    expect(outcomeOf(() => parseReset(padded))).toEqual(outcomeOf(() => parseReset(request)));
  };
  fc.assert(fc.property(near(ResetRequest), fc.dictionary(column, value), absent, holds), seeded(500));
});

test("submit is known in any case and spacing, and never as part of another command", () => {
  const space = fc.string({ unit: fc.constantFrom(" ", "\t", "\n", "\r") });
  const word = fc.stringMatching(/^[a-z;|&_-]{1,6}$/);
  const holds = (before: string, submit: string, after: string, other: string) => {
    expect(isSubmit(before + submit + after)).toBe(true);
    expect([other + before + submit, submit + after + other].filter(isSubmit)).toEqual([]);
  };
  fc.assert(fc.property(space, fc.mixedCase(fc.constant("submit")), space, word, holds), seeded(500));
});

const serve = useGym();

test("a socket answers every frame once, blames none on the server, and keeps its episode", async () => {
  const server = await serve();
  const peer = await Peer.playing(server);
  await peer.step("kept=yes");
  // Nothing that would be obeyed: a random reset or command would rightly change the episode.
  const refused = (schema: z.ZodObject) => near(schema).filter((data) => !schema.safeParse(data).success);
  const frame = fc.oneof(
    value,
    fc.record({ type: fc.constant("reset"), data: refused(ResetRequest) }),
    fc.record({ type: fc.constant("step"), data: refused(Action) }),
    fc.record({ type: fc.constant("mcp"), data: near(RpcRequest) }),
  );
  const text = fc.oneof(
    fc.string(),
    frame.map((each) => JSON.stringify(each)),
  );
  const holds = async (sent: string) => {
    peer.socket.send(sent);
    const reply = ReplyFrame.parse(await peer.next());
    expect(["error", "mcp"]).toContain(reply.type);
    expect(JSON.stringify(reply)).not.toContain("INTERNAL_ERROR");
  };
  await fc.assert(fc.asyncProperty(text, holds), seeded(500));
  expect(await peer.stdout("echo $kept")).toBe("yes\n");
  expect(server.log).toEqual([]);
});
