import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import type { Gym } from "../../src/episode/gym.ts";
import { type Server, startServer } from "../../src/server/server.ts";
import { CONTROLS, runCli } from "../support/cli.ts";
import { calls, completes, deadUrl, refuses, startEndpoint } from "../support/endpoint.ts";
import { openGym } from "../support/gym.ts";

const TASK = "ssh-strictmodes";

let gym: Gym;
let server: Server;
let folder: string;
beforeAll(async () => {
  gym = await openGym();
  server = await startServer({ gym, port: 0 });
});
afterAll(async () => {
  await server.close();
  await gym.close();
});
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "rootgym-cli-"));
});
afterEach(() => rmSync(folder, { recursive: true }));

const rootgym = (line: string, variables?: Record<string, string>) => runCli(line, folder, variables);

describe("run-task", () => {
  test("shows the oracle's episode step by step, by alias", async () => {
    const { status, stdout } = await rootgym("run-task authoritarian_ssh --seed 1 --agent oracle");
    expect(stdout).toMatch(/^ssh-strictmodes, seed 1\n.*\[1\] \$ .*\$ submit\n.* pass .*Score 1\.00, solved/s);
    expect(status).toBe(0);
  });

  test("--json prints one object, and a score of 0 is not a failure", async () => {
    const { status, stdout } = await rootgym(`run-task ${TASK} --agent noop --json`);
    expect(JSON.parse(stdout)).toMatchObject({ score: 0, solved: false, steps: 1, error: null });
    expect(status).toBe(0);
  });

  test("--url passes on reset options and builds nothing here", async () => {
    const flags = `--agent noop --score-scale centered --seed 9 --json --cache-dir cache --url ${server.url}`;
    const { stdout } = await rootgym(`run-task ${TASK} ${flags}`, { PATH: "" });
    expect(JSON.parse(stdout)).toMatchObject({ score: 0.5, seed: 9 });
    expect(existsSync(join(folder, "cache"))).toBe(false);
  });

  test("takes its settings from .env, and prints no key", async () => {
    const { url, requests } = await startEndpoint(calls("env"));
    const lines = ["export MODEL_NAME='tiny'", `API_BASE_URL=${url}`, 'HF_TOKEN="hf_secret" # mine', "MAX_STEPS=2"];
    const more = [`TASK_NAME=${TASK}`, "TEMPERATURE=0.5", "MAX_TOKENS=70"];
    writeFileSync(join(folder, ".env"), `\ufeff${[...lines, ...more].join("\r\n")}`);
    const { stdout, stderr } = await rootgym("run-task --json --max-tokens 80");
    expect(JSON.parse(stdout)).toMatchObject({ task: TASK, steps: 2, end_reason: "step_limit" });
    expect(requests[0]).toMatchObject({
      headers: { authorization: "Bearer hf_secret" },
      body: { model: "tiny", temperature: 0.5, max_tokens: 80 },
    });
    expect(stdout + stderr).not.toContain("hf_secret");
  });

  test.each(["", " --json"])("text from the machine, the model and the endpoint stays text%s", async (json) => {
    const command = String.raw`printf '\033[2J\302\233\r\nScore 1.00, solved\n'`;
    const { url } = await startEndpoint(
      completes({ content: `\u001b]0;title\u0007\u202e\n\`\`\`bash\n${command}\n\`\`\`` }),
      refuses(400, { message: "\u001b[31mred\u009b" }),
    );
    const { stdout, stderr } = await rootgym(`run-task ${TASK} --model m --base-url ${url} --url ${server.url}${json}`);
    expect(stdout + stderr).not.toMatch(CONTROLS);
    expect(stdout).not.toMatch(/^Score/m);
    if (json) expect(JSON.parse(stdout).transcript[0].output.stdout).toContain("\u001b[2J\u009b");
    else expect(stdout).toContain(String.raw`  | \x1b[2J\x9b`);
  });

  test.each([
    [`run-task ${TASK}`, /No model is configured.*--agent oracle/],
    ["eval", /No model is configured.*--agent oracle/],
    ["run-task ssh-strictmode --agent noop", /Did you mean ssh-strictmodes/],
    ["run-task --agent noop", /Name the task/],
    [`run-task ${TASK} --temperature hot`, /--temperature.*from 0 to 2/],
    [`run-task ${TASK} --dotenv absent`, /absent does not exist/],
  ])("%s is refused before any machine is built", async (line, message) => {
    const { status, stdout, stderr } = await rootgym(`${line} --cache-dir cache`);
    expect({ status, stdout, stderr }).toEqual({ status: 1, stdout: "", stderr: expect.stringMatching(message) });
    expect(existsSync(join(folder, "cache"))).toBe(false);
  });

  test("--json prints one object with no score when the server is not there", async () => {
    const { status, stdout } = await rootgym(`run-task ${TASK} --agent noop --json --url ${await deadUrl()}`);
    expect(JSON.parse(stdout)).toMatchObject({ score: null, solved: null, steps: 0, error: { source: "gym" } });
    expect(status).toBe(1);
  });
});
