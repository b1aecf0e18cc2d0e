import { describe, expect, test } from "vitest";
import { HttpError } from "../../src/protocol/http.ts";
import { NO_EPISODE } from "../../src/protocol/state.ts";
import { MOST_REQUEST_IDS, MOST_WAITING_REQUESTS } from "../../src/server/limits.ts";
import { Http, INCIDENT, REPAIR, useGym } from "../support/server.ts";

const serve = useGym({ defaults: INCIDENT });

describe("HTTP keeps state", () => {
  test("on the default episode, from reset to score to close", async () => {
    const http = new Http(await serve());
    expect(await http.state()).toEqual(NO_EPISODE);
    await http.reset();
    for (const command of REPAIR) await http.step(command);
    expect(await http.step("submit")).toMatchObject({ reward: 1, done: true });
    expect(await http.state()).toMatchObject({ step_count: REPAIR.length + 1, done: true });

    expect((await http.post("/close")).json).toEqual({ closed: true });
    expect((await http.post("/close")).json).toEqual({ closed: false });
    expect(await http.post("/step", { action: { command: "ls" } })).toMatchObject({
      status: 409,
      json: { code: "EXECUTION_ERROR", retryable: false, detail: expect.stringContaining("Reset first") },
    });
  });

  test("apart for each X-Session-Id", async () => {
    const server = await serve();
    const clients = [undefined, "a", "__proto__"].map((id) => new Http(server, id));
    await Promise.all(clients.map((http) => http.reset()));
    await Promise.all(clients.map((http, number) => http.step(`echo ${number} > /srv/mine`)));
    expect(await Promise.all(clients.map((http) => http.stdout("cat /srv/mine")))).toEqual(["0\n", "1\n", "2\n"]);
    expect(await new Http(server, "b").post("/step", { action: { command: "ls" } })).toMatchObject({
      status: 409,
      json: { message: expect.stringContaining('X-Session-Id "b"') },
    });
  });

  test("until /close, which cuts a running command short with an error", async () => {
    const http = new Http(await serve());
    await http.reset();
    const running = http.post("/step", { action: { command: "sleep 999" } });
    await http.request("/health");
    await http.post("/close");
    expect(await running).toMatchObject({ status: 409, json: { code: "EXECUTION_ERROR" } });
  });
});

test.each([
  ["no body", undefined, undefined],
  ["an empty body labelled JSON", "", "application/json"],
  ["null", "null", "application/json"],
  ["what `curl -d` sends", "{}", "application/x-www-form-urlencoded"],
  ["a dataset row", '{"prompt":[{"role":"user"}],"task":null,"__proto__":{"seed":"x"}}', "application/json"],
])("/reset takes %s", async (_name, body, type) => {
  const headers = type === undefined ? undefined : { "content-type": type };
  expect(await new Http(await serve()).request("/reset", { method: "POST", body, headers })).toMatchObject({
    status: 200,
    json: { reward: null, done: false },
  });
});

test("a timeout_s beside the action applies to it", async () => {
  const http = new Http(await serve());
  await http.reset();
  expect((await http.step("sleep 10", { timeout_s: 0.2 })).observation.timed_out).toBe(true);
});

describe("a repeated request_id", () => {
  const COUNT = "echo $((++runs))";

  test("gets the stored reply, also while the first request is running", async () => {
    const http = new Http(await serve());
    await http.reset();
    const send = () => http.stdout(`sleep 0.5; ${COUNT}`, { request_id: "r" });
    expect([...(await Promise.all([send(), send()])), await send()]).toEqual(["1\n", "1\n", "1\n"]);
    expect(await http.stdout(COUNT)).toBe("2\n");
  });

  test("gets the verdict again", async () => {
    const http = new Http(await serve());
    await http.reset();
    expect(await http.step("submit", { request_id: "r" })).toEqual(await http.step("submit", { request_id: "r" }));
  });

  test("does not reset twice", async () => {
    const http = new Http(await serve());
    await http.reset({ request_id: "r" });
    await http.step(COUNT);
    await http.reset({ request_id: "r" });
    expect(await http.stdout(COUNT)).toBe("2\n");
  });

  test("means nothing in another session, or in the next episode", async () => {
    const server = await serve();
    for (const http of [new Http(server, "a"), new Http(server, "b"), new Http(server, "b")]) {
      await http.reset();
      await http.step(COUNT, { request_id: "r" });
      expect((await http.state()).step_count).toBe(1);
    }
  });

  test("is refused on a different request", async () => {
    const http = new Http(await serve());
    await http.reset();
    await http.step(COUNT, { request_id: "r" });
    await expect(http.step("submit", { request_id: "r" })).rejects.toThrow(/422.*request_id: was already used/);
  });

  test("is tried afresh if the first was refused", async () => {
    const server = await serve({ maxEpisodes: 1 });
    const [first, second] = [new Http(server, "a"), new Http(server, "b")];
    await first.reset();
    await expect(second.reset({ request_id: "r" })).rejects.toThrow("CAPACITY_REACHED");
    await first.post("/close");
    await second.reset({ request_id: "r" });
  });

  test("runs nothing even when its reply had to be dropped", async () => {
    const http = new Http(await serve());
    await http.reset({ max_output_bytes: 2 ** 20 });
    const send = (request_id: string) => http.stdout(`${COUNT}; yes | head -c 900K`, { request_id });
    await send("old");
    const newest = await send("new");
    expect(await send("new")).toBe(newest);
    await expect(send("old")).rejects.toThrow(/409.*no longer stored/);
    expect(await http.stdout(COUNT)).toBe("3\n");
  });

  test("is remembered for a bounded number of requests", async () => {
    const http = new Http(await serve());
    await http.reset({ max_steps: 2 * MOST_REQUEST_IDS });
    const send = (id: number) => http.stdout(COUNT, { request_id: `${id}` });
    for (let id = 1; id <= MOST_REQUEST_IDS + 1; id++) await send(id);
    expect(await send(2)).toBe("2\n");
    expect(await send(1)).toBe(`${MOST_REQUEST_IDS + 2}\n`);
  });
});

describe("an error carries code, message, retryable and FastAPI's detail", () => {
  const post = (body: string, headers = {}) => ({ method: "POST", body, headers });

  test.each([
    ["/step", post('{"action":'), 422, "INVALID_JSON", /not JSON/],
    ["/step", post('{"command":"ls"}'), 422, "VALIDATION_ERROR", /^action: .*\{"action":\{"command"/],
    ["/step", post('{"action":{"cmd":"ls"}}'), 422, "VALIDATION_ERROR", /^command: .*"cmd"/],
    ["/step", post('{"action":{"command":"ls"},"request_id":[]}'), 422, "VALIDATION_ERROR", /^request_id: /],
    ["/reset", post("[]"), 422, "VALIDATION_ERROR", /expected object/],
    ["/reset", post('{"max_steps":0}'), 422, "VALIDATION_ERROR", /^max_steps: /],
    ["/reset", post("{}", { "x-session-id": "" }), 422, "VALIDATION_ERROR", /^X-Session-Id: /],
    ["/reset", post("{}", { "x-session-id": "x".repeat(129) }), 422, "VALIDATION_ERROR", /^X-Session-Id: /],
    ["/reset", post("{}", { "content-type": "nonsense" }), 422, "VALIDATION_ERROR", /Media Type/],
    ["/%zz", {}, 422, "VALIDATION_ERROR", /url/],
    ["/reset", {}, 405, "METHOD_NOT_ALLOWED", /takes POST/],
    ["/mcp", {}, 405, "METHOD_NOT_ALLOWED", /takes POST/],
    ["/ws", {}, 400, "SESSION_ERROR", /WebSocket/],
    ["/steps", post("{}"), 404, "NOT_FOUND", /POST \/steps/],
  ])("%s %j", async (path, init, status, code, message) => {
    const http = new Http(await serve());
    await http.reset();
    await http.step("kept=yes");
    const reply = await http.request(path, init);
    expect(reply.status).toBe(status);
    const error = HttpError.parse(reply.json);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message), retryable: false });
    expect(Array.isArray(error.detail)).toBe(status === 422);
    expect(await http.stdout("echo $kept")).toBe("yes\n");
  });

  test("when a body is far too large", async () => {
    expect(await new Http(await serve()).post("/step", "x".repeat(64 * 2 ** 20))).toMatchObject({
      status: 413,
      json: { code: "TOO_LARGE", message: expect.stringContaining("16777216") },
    });
  });

  test("when too many requests wait on one session", async () => {
    const http = new Http(await serve());
    await http.reset();
    const steps = Array.from({ length: MOST_WAITING_REQUESTS + 1 }, () =>
      http.post("/step", { action: { command: "sleep 999" } }),
    );
    const refused = await Promise.race(steps);
    expect(refused).toMatchObject({ status: 503, json: { code: "CAPACITY_REACHED", retryable: true } });
    expect(refused.headers.get("retry-after")).toBe("1");
    await http.post("/close");
    await Promise.all(steps);
  });
});
