import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { renderCommand } from "../../src/inference/render.ts";
import { REPLY_FORMATS } from "../../src/protocol/prompt.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { type Answer, startEndpoint } from "../support/endpoint.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { Http, useGym } from "../support/server.ts";
import { run } from "./programs.ts";

const serve = useGym();

/** verifiers always asks for a stream. */
function streams(content: string): Answer {
  const choices = [{ index: 0, delta: { role: "assistant", content }, finish_reason: "stop" }];
  const chunk = { id: "reply", object: "chat.completion.chunk", created: 0, model: "scripted", choices };
  return (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  };
}

test("vf-eval pays a repair that never submits, and an idler less", async () => {
  const server = await serve();
  const { json } = await new Http(server).post("/rootgym/task", { split: "validation", index: 0 });
  const { task, seed } = (json as { task: { task: string; seed: number } }).task;
  const repair = TASKS.get(task).incident(seed).solutions[0]?.commands ?? [];
  const endpoint = await startEndpoint(...[...repair.map(renderCommand), "All done."].map(streams));
  const output = scratchDirectory();

  await run(
    [
      ...["vf-eval", "rootgym-verifiers", "--env.taskset.url", server.url, "--no-push", "--no-rich"],
      ...["-m", "scripted", "--client.base-url", endpoint.url, "--client.api-key-var", "SCRIPTED_KEY"],
      ...["-n", "1", "-r", "2", "-c", "1", "--output-dir", output],
    ],
    { SCRIPTED_KEY: "none" },
  );

  const file = readdirSync(output, { recursive: true, encoding: "utf8" }).find((name) => name.endsWith("traces.jsonl"));
  const lines = readFileSync(join(output, file ?? "traces.jsonl"), "utf8")
    .trim()
    .split("\n");
  expect(lines.map((line) => JSON.parse(line))).toMatchObject(
    [0.99, 0.5].map((score) => ({ ok: true, traces: [{ errors: [], rewards: { rootgym: { score } } }] })),
  );
  const [first] = endpoint.requests;
  expect(first?.body.tools ?? []).toEqual([]);
  expect(first?.body.messages).toMatchObject([
    { role: "system", content: expect.stringContaining(REPLY_FORMATS.text) },
    { role: "user", content: expect.stringMatching(/^Ticket:\n/) },
  ]);
});
