import { expect, onTestFinished, test } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { Http, INCIDENT, Peer, REPAIR, useGym } from "../support/server.ts";

const serve = useGym();

const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
const TOO_DEEP = "more than 100 deep";

test("a frame may nest 100 deep and no more, and the episode goes on", async () => {
  const peer = await Peer.playing(await serve());
  const step = (depth: number) =>
    peer.socket.send(`{"type":"step","data":{"command":"true","metadata":{"a":${nested(depth - 3)}}}}`);
  for (const depth of [101, 1_000_000]) {
    step(depth);
    expect(await peer.read("error")).toMatchObject({
      code: "INVALID_JSON",
      message: expect.stringContaining(TOO_DEEP),
    });
  }
  step(100);
  expect(await peer.read("observation")).toMatchObject({ observation: { step: 1 } });
});

test("brackets in a string, or side by side, are no nesting", async () => {
  const peer = await Peer.playing(await serve());
  const text = `\\"${"[".repeat(500)}\\`;
  const action = { command: `printf %s '${text}'`, metadata: { last: "\\", wide: Array(500).fill([]), text } };
  expect(await peer.ask("step", action, "observation")).toMatchObject({ observation: { stdout: text } });
});

test.each([
  ["/reset", "*/*"],
  ["/step", "*/*"],
  ["/rootgym/tasks", "*/*"],
  ["/mcp", "application/json"],
  ["/mcp", "application/json, text/event-stream"],
])("%s refuses a deep body (%s)", async (path, accept) => {
  const headers = { "content-type": "application/json", accept };
  const { json } = await new Http(await serve()).request(path, {
    method: "POST",
    headers,
    body: `{"a":${nested(1e6)}}`,
  });
  expect(JSON.stringify(json)).toContain(TOO_DEEP);
});

test.each([97, 98, 100_000])("an answer with %i levels in it does not cost a repair its score", async (depth) => {
  const env = new RemoteEnv((await serve()).url);
  onTestFinished(() => env.close());
  await env.reset(INCIDENT);
  for (const command of REPAIR) await env.step({ command });
  expect((await env.step({ command: "submit", answer: { causes: JSON.parse(nested(depth)) } })).reward).toBe(1);
});
