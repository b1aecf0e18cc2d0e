import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { serveCommand } from "../../src/cli/serve/command.ts";
import { ERROR_CODES } from "../../src/protocol/errors.ts";
import { Schemas } from "../../src/protocol/http.ts";
import { Limits } from "../../src/protocol/limits.ts";
import { ResetRequest } from "../../src/protocol/reset.ts";
import { State } from "../../src/protocol/state.ts";
import { Action, Observation } from "../../src/protocol/step.ts";
import { docsPage } from "../../src/server/routes/docs-page.ts";
import { EPISODE_ROUTES } from "../../src/server/routes/episodes.ts";
import { INFO_ROUTES } from "../../src/server/routes/info.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { Http, INCIDENT, Peer, useGym } from "../support/server.ts";

const serve = useGym();

test("/tasks lists the catalogue", async () => {
  expect((await new Http(await serve()).request("/tasks")).json).toEqual(TASKS.all.map(({ info }) => info));
});

test("/schema describes what is really sent and accepted", async () => {
  const server = await serve();
  const schemas = Schemas.parse((await new Http(server).request("/schema")).json);
  const fits = (name: keyof Schemas, value: unknown) => z.fromJSONSchema(schemas[name]).safeParse(value).success;
  const peer = await Peer.connect(server);
  const merged = [await peer.reset(), await peer.step("ls"), await peer.step("submit")].map(
    ({ observation, ...envelope }) => ({ ...observation, ...envelope }),
  );
  expect(merged.map((observation) => fits("observation", observation))).toEqual([true, true, true]);
  expect(merged.map((observation) => fits("reset_observation", observation))).toEqual([true, false, false]);
  expect(fits("state", await peer.state())).toBe(true);
  expect(
    [
      { command: "ls", metadata: {} },
      { command: "ls", cmd: "" },
    ].map((it) => fits("action", it)),
  ).toEqual([true, false]);
  expect([{ ...INCIDENT, prompt: "" }, { seed: "7" }].map((it) => fits("reset", it))).toEqual([true, false]);
});

test("each route in /openapi.json answers as it is described", async () => {
  const Content = z.object({ content: z.record(z.string(), z.object({ schema: z.looseObject({}) })) });
  const Operation = z.object({ responses: z.object({ 200: Content }) });
  const OpenApi = z.object({ paths: z.record(z.string(), z.record(z.string(), Operation)) });
  const server = await serve();
  const { paths } = OpenApi.parse((await new Http(server).request("/openapi.json")).json);
  expect(Object.keys(paths)).toEqual(expect.arrayContaining(["/reset", "/step", "/state", "/close", "/mcp", "/tasks"]));

  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, { responses }] of Object.entries(operations)) {
      const body = { ...INCIDENT, split: "validation", index: 0, action: { command: "ls" } };
      const response = await fetch(server.url + path, method === "post" ? { method, body: JSON.stringify(body) } : {});
      const [[type, { schema }]] = Object.entries(responses[200].content);
      expect([path, response.status, response.headers.get("content-type")]).toEqual([
        path,
        200,
        expect.stringContaining(type),
      ]);
      z.fromJSONSchema(schema).parse(await (type === "application/json" ? response.json() : response.text()));
    }
  }
});

describe("/docs", () => {
  test("shows routes, fields and tasks, and loads nothing from elsewhere", async () => {
    const response = await fetch(`${(await serve()).url}/docs`);
    expect(response.headers.get("content-security-policy")).toContain("default-src 'none'");
    const page = await response.text();
    for (const text of ["POST /step", "action.command", "observation.checks[].weight", INCIDENT.task]) {
      expect(page).toContain(text);
    }
    expect(page).not.toMatch(/<script|<link|src=|https?:/);
  });

  test("escapes what a task says of itself", () => {
    const markup = '<img src="x">';
    const page = docsPage([], [{ ...TASKS.get(INCIDENT.task).info, id: markup, title: markup, aliases: [markup] }]);
    expect(page).not.toContain("<img");
    expect(page).toContain("&#60;img src=&#34;x&#34;&#62;");
  });
});

test("docs/protocol.md names every route, field, error and flag", () => {
  const reference = readFileSync(new URL("../../docs/protocol.md", import.meta.url), "utf8");
  const names = [
    ...[...EPISODE_ROUTES, ...INFO_ROUTES].map(({ method, path }) => `${method} ${path}`),
    ...[ResetRequest, Action, Observation, State, Limits].flatMap(({ shape }) => Object.keys(shape)),
    ...Object.keys(ERROR_CODES),
    ...serveCommand.options.map(({ long }) => long),
  ];
  expect(names.filter((name) => !reference.includes(`\`${name}\``))).toEqual([]);
});
