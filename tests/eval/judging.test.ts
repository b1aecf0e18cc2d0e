import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Gym } from "../../src/episode/gym.ts";
import { readRun } from "../../src/eval/folder.ts";
import { asCsv } from "../../src/eval/report/csv.ts";
import { asHtml } from "../../src/eval/report/html/page.ts";
import { reportOn } from "../../src/eval/report/report.ts";
import { asMarkdown } from "../../src/eval/report/text.ts";
import type { Agent } from "../../src/inference/agent.ts";
import { playEpisode } from "../../src/inference/loop.ts";
import { type Server, startServer } from "../../src/server/server.ts";
import { CONTROLS, runCli } from "../support/cli.ts";
import { refuses, says, startEndpoint } from "../support/endpoint.ts";
import { episodeOf } from "../support/episodes.ts";
import { openGym } from "../support/gym.ts";
import { judges } from "../support/judge.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { toyTask } from "../support/toy-task.ts";

const KEY = "the-judges-own-key";

let gym: Gym;
let server: Server;
beforeAll(async () => {
  gym = await openGym();
  server = await startServer({ gym, port: 0 });
});
afterAll(async () => {
  await server.close();
  await gym.close();
});

test("eval keeps its play when judges run out of quota, judges the rest on resuming, and writes no key", async () => {
  const cwd = scratchDirectory();
  const fine = judges({ mark: 8, reason: `<b>Sent</b> with ${KEY}.` });
  const { url, requests } = await startEndpoint(
    fine,
    fine,
    fine,
    refuses(429, { code: "insufficient_quota", message: KEY }),
    fine,
  );
  const line = `eval limits-as --agent noop --stages diagnosis --attempts 2 --jobs 1 --out run --url ${server.url} --judge-passes 1`;
  const evaluate = (model: string) =>
    runCli(`${line} --judge-model ${model}`, cwd, { JUDGE_BASE_URL: url, JUDGE_API_KEY: KEY });
  const stored = () => readRun(join(cwd, "run"));

  const first = await evaluate("chief");
  const before = stored();
  const report = reportOn([before]);
  expect(first).toMatchObject({ status: 1, stderr: expect.stringContaining("still unjudged: 1") });
  expect(report.runs[0]).toMatchObject({
    graded: 2,
    judges: { unjudged: 1, panels: [{ judged: 1, method_version: 1, dimensions: { safety: { mean: 0.8 } } }] },
    misses: [{ evidence: "not collected", episodes: 2, tasks: ["limits-as"] }],
  });
  expect(first.stdout).toMatch(/noop +chief, method 1 +0.00 +0.0% +0.44 +1 +0 +1 +330/);
  expect(asMarkdown(report)).toContain("| safety | 0.80 |");
  expect(asHtml(report, [before], 2)).toMatch(/not collected: no step.*Council 1, chief: &#60;b&#62;Sent.*Unjudged: /s);
  expect(asCsv(report, [before])).toMatch(/not collected,judged,1,0,false,0.44,.*not collected,unjudged,1,,,,/s);

  const second = await evaluate("chief");
  expect(second.status).toBe(0);
  expect(requests).toHaveLength(7);
  expect(stored().results).toMatchObject(
    before.results.map(({ started, score }) => ({ started, score, judgement: { status: "judged" } })),
  );
  expect((await evaluate("another")).stderr).toContain("--judge-again");

  const files = readdirSync(cwd, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".json"));
  expect(JSON.stringify([first, second, files.map((name) => readFileSync(join(cwd, name), "utf8"))])).not.toContain(
    KEY,
  );
});

test("run-task plays triage, says why it missed, and shows a judge's words as text", async () => {
  const abstains = [says('{"picks": []}'), says("storage"), says("abstain")];
  const { url } = await startEndpoint(...abstains, judges({ reason: "Idle.\x1b[2J" }));
  const line = `run-task limits-as --agent triage --stages diagnosis --max-steps 1 --judge --model m --base-url ${url}`;
  const { status, stdout } = await runCli(`${line} --url ${server.url}`, scratchDirectory());
  expect(stdout).toMatch(/evidence was not collected: no step printed ".*Scorecard 0.44.*Council 1, m: Idle/s);
  expect(stdout).not.toMatch(CONTROLS);
  expect(status).toBe(0);
});

test("evidence that is first seen after the diagnosis is locked was not collected for it", async () => {
  const cause = { component: "a", kind: "data", where: "/srv/data", why: "It is bad." } as const;
  const task = toyTask({
    key: {
      causes: [
        { ...cause, signal: "early bird" },
        { ...cause, signal: "precious" },
      ],
      affected: ["a"],
    },
  });
  const agent: Agent = {
    name: "late",
    config: {},
    async *play() {
      for (const command of ["echo Early: BIRD", 'submit {"not_enough_evidence": true}', "cat /srv/data"])
        yield { action: { command } };
    },
  };
  const result = await playEpisode(episodeOf(gym.sandbox, [task]), agent, {
    task: "toy",
    stages: ["diagnosis", "mitigation"],
  });
  expect(result).toMatchObject({ error: null, steps: 4, signals_unseen: ["precious"] });
});
