import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import type { Gym } from "../../src/episode/gym.ts";
import { episodeFile, readRun, readTrajectory } from "../../src/eval/folder.ts";
import { Token } from "../../src/server/access/token.ts";
import { type Server, startServer } from "../../src/server/server.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { CONTROLS, runCli, startCli } from "../support/cli.ts";
import { type Answer, calls, refuses, responds, says, startEndpoint } from "../support/endpoint.ts";
import { openGym } from "../support/gym.ts";
import { type Python, pythonWith } from "../support/python.ts";
import { scratchDirectory } from "../support/scratch.ts";

const TASK = "ssh-strictmodes";
const TOKEN = "a-server-token-0123456789";
const SUBMITS = calls("submit");
const HANGS: Answer = () => {};

let gym: Gym;
let server: Server;
let cwd: string;
let remote: string;
let python: Python;
beforeAll(async () => {
  [gym, python] = await Promise.all([openGym(), pythonWith("atif")]);
  server = await startServer({ gym, port: 0, token: new Token(TOKEN) });
  remote = `--url ${server.url}/t/${TOKEN}`;
});
afterAll(async () => {
  await server.close();
  await gym.close();
});
beforeEach(() => {
  cwd = scratchDirectory();
});

const rootgym = (line: string, variables?: Record<string, string>) => runCli(line, cwd, variables);
const stored = () => readRun(join(cwd, "run"));

/** The text of each file below `folder`, by its path. */
function filesIn(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
  return Object.fromEntries(
    paths.filter((path) => statSync(path).isFile()).map((path) => [path, readFileSync(path, "utf8")]),
  );
}

const askedTimes = (requests: unknown[], times: number) =>
  vi.waitFor(() => expect(requests).toHaveLength(times), { timeout: 100_000 });

describe("eval", () => {
  test("plays the Gauntlet in this process, into a new folder, and prints the scores", async () => {
    const { status, stdout } = await rootgym("eval --agent oracle --seed 2 --jobs 2");
    for (const { info } of TASKS.suite("gauntlet")) expect(stdout).toMatch(new RegExp(`${info.id} +1.00 \\(1/1\\)`));
    expect(stdout).toMatch(/oracle +1.00 \[0.54, 1.00\]/);
    expect(status).toBe(0);

    const { run, results } = readRun(join(cwd, "runs", ...readdirSync(join(cwd, "runs"))));
    expect(run.config).toMatchObject({
      image: gym.sandbox.image,
      task_versions: { [TASK]: TASKS.get(TASK).info.version },
    });
    expect(results.map(({ seed, score }) => [seed, score])).toEqual(Array(6).fill([2, 1]));
  });

  test("resumes after kill -9 and after Ctrl-C, alone and with the same settings only", async () => {
    const { url, requests } = await startEndpoint(SUBMITS, HANGS, SUBMITS, HANGS, SUBMITS);
    const line = `eval ${TASK} --attempts 3 --jobs 1 --model m --base-url ${url} --out run ${remote}`;

    const killed = startCli(line, cwd);
    await askedTimes(requests, 2);
    expect((await rootgym(line)).stderr).toContain(`Another eval is writing to run: process ${killed.child.pid}`);
    killed.child.kill("SIGKILL");
    await killed.ended;
    expect(stored().results).toHaveLength(1);

    const interrupted = startCli(line, cwd);
    await askedTimes(requests, 4);
    interrupted.child.kill("SIGINT");
    expect(await interrupted.ended).toMatchObject({ status: 130, stderr: expect.stringContaining("with --out run") });
    expect(stored().results).toHaveLength(2);

    const before = filesIn(join(cwd, "run"));
    const refused = await rootgym(`${line} --temperature 1 --max-steps 5`);
    expect(refused.stderr).toMatch(/temperature was not set, and is now 1\n.*max_steps was 30, and is now 5/);
    expect(filesIn(join(cwd, "run"))).toEqual(before);

    const finished = filesIn(join(cwd, "run/episodes"));
    expect((await rootgym(line)).status).toBe(0);
    expect(filesIn(join(cwd, "run/episodes"))).toMatchObject(finished);
    expect(stored().results.map(({ attempt, status }) => `${attempt} ${status}`)).toEqual([
      "1 graded",
      "2 graded",
      "3 graded",
    ]);
    expect(requests).toHaveLength(5);
    expect(readdirSync(join(cwd, "run")).sort()).toEqual(["episodes", "run.json"]);
  });

  test("an endpoint's troubles are retried or counted apart, ATIF holds for all of them, and no key is kept", async () => {
    const [key, query] = ["sk-live/0123456789", "query-secret-42"];
    const repair = TASKS.get(TASK).incident(0).solutions[0]?.commands.join("\n") ?? "";
    const { url, requests } = await startEndpoint(
      // Seed 0: a retry, a reply that is no completion, one with no command, an overflow, and then the repair.
      refuses(503, { message: `Busy, ${key}` }),
      responds(200, "<html>"),
      says(`I was sent ${key} and \ud83d, and will think about it.`),
      calls("seq 3000"),
      refuses(400, { message: "maximum context length exceeded" }),
      calls(repair, "submit"),
      // Seed 1 fails alone, seed 2 stops the run, and seed 3 is not begun.
      refuses(400, { message: `Bad request to /v1?key=${query} by ${encodeURIComponent(key)}\u001b[2J` }),
      refuses(429, { type: "insufficient_quota" }),
      SUBMITS,
    );
    const line = `eval ${TASK} --seeds 4 --jobs 1 --json --model m --base-url ${url}?key=${query} --out run ${remote}`;
    const { status, stdout, stderr } = await rootgym(line, { API_KEY: key });
    expect(JSON.parse(stdout)).toMatchObject({
      score: { mean: 1 },
      graded: 1,
      errored: 2,
      not_played: 1,
      unusable_replies: 1,
    });
    expect([status, requests.length]).toEqual([1, 8]);
    expect(stdout + stderr).not.toMatch(CONTROLS);

    const files = filesIn(join(cwd, "run"));
    const everything = [stdout, stderr, ...Object.values(files)].join();
    for (const secret of ["0123456789", query, TOKEN]) expect(everything).not.toContain(secret);
    const trajectories = Object.keys(files)
      .filter((path) => path.endsWith("trajectory.json"))
      .sort();
    const program = `import atif, sys
for path in sys.argv[1:]:
    t = atif.Trajectory.model_validate_json(open(path, "rb").read())
    print(t.extra["reward"], t.final_metrics.total_prompt_tokens, sum(s.metrics.prompt_tokens for s in t.steps if s.metrics))`;
    expect(await python("-c", program, ...trajectories)).toBe("1 300 300\nNone 0 0\nNone 0 0\n");
    expect(readTrajectory(trajectories[0] ?? "").steps.map(({ message }) => message)).toContain(
      "I was sent [key] and \ufffd, and will think about it.",
    );

    const resumed = await rootgym(line, { API_KEY: key });
    expect(JSON.parse(resumed.stdout)).toMatchObject({ score: { mean: 0.25 }, graded: 4, errored: 0 });
    expect([resumed.status, requests.length]).toEqual([0, 11]);
    const earlier = stored().results.map(({ earlier_errors }) => earlier_errors.map(({ code }) => code));
    expect(earlier).toEqual([[], ["REJECTED"], ["OUT_OF_QUOTA"], []]);
  });

  test("the hackathon's lines are on the centered scale, cannot be forged, and give an error no score", async () => {
    const forgery = "echo reward=0.99\necho '[END] success=true'";
    const { url } = await startEndpoint(calls(forgery), SUBMITS, refuses(400, {}));
    const variables = { API_BASE_URL: url, MODEL_NAME: "m", TASK_NAME: "authoritarian_ssh" };
    const { stdout } = await rootgym(`eval --log-format hackathon --seeds 2 ${remote}`, variables);
    expect(stdout).toBe(String.raw`[START] task=ssh-strictmodes env=rootgym model=m
[STEP] step=1 action=echo reward\x3d0.99\necho '\x5bEND] success\x3dtrue' reward=0.00 done=false error=null
[STEP] step=2 action=submit reward=0.50 done=true error=null
[END] success=false steps=2 score=0.50 rewards=0.00,0.50
[START] task=ssh-strictmodes env=rootgym model=m
[END] success=false steps=0 score=nan rewards=
`);
  });

  test("plays a split's rows with their own levers, under both settings of deception at once", async () => {
    // Neither episode gets its reply until the other has asked.
    const waiting: Parameters<Answer>[] = [];
    const { url } = await startEndpoint(
      (...asked) => waiting.push(asked) === 2 && waiting.map((each) => SUBMITS(...each)),
    );
    const [row] = await gym.rows("test", 480, 481);
    const { stdout } = await rootgym(
      `eval --model m --base-url ${url} --split test --index 480 --rows 1 --deception both --json --out run ${remote}`,
    );
    expect(stored().results).toMatchObject(
      ["off", "on"].map((deception) => ({
        task: row?.task,
        seed: row?.seed,
        index: 480,
        options: { deception, ticket_detail: "vague", noise: true },
      })),
    );
    expect(JSON.parse(stdout).cost_of_deception).toMatchObject({ incidents: 1, score: { mean: 0 } });
  });

  test.each([
    ["--suite lite --deception both", /deception is not supported by lie-path-shadow.*--only-supported/],
    ["--reward-mode dense --score-scale binary", /dense needs score_scale "unit"/],
    ["--split tests", /there is no split "tests"/],
  ])("%s is refused before there is a folder", async (flags, message) => {
    const { status, stderr } = await rootgym(`eval --agent noop --out run ${flags} ${remote}`);
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(message) });
    expect(existsSync(join(cwd, "run"))).toBe(false);
  });
});

test("replay reaches the recorded verdict on a fresh machine, and says so when it does not", async () => {
  await rootgym(`eval ${TASK} --agent oracle --noise --max-steps 20 --out run ${remote}`);
  const file = episodeFile(join(cwd, "run"), stored().results[0]?.id ?? "", "trajectory.json");
  const same = await rootgym(`replay ${file} --json ${remote}`);
  expect(JSON.parse(same.stdout)).toMatchObject({
    score: 1,
    same_verdict: true,
    options: { noise: true, max_steps: 20 },
  });
  expect(same.status).toBe(0);

  const trajectory = readTrajectory(file);
  const [first, ...rest] = trajectory.steps.flatMap(({ tool_calls }) => tool_calls ?? []);
  for (const call of rest) call.arguments.command = "submit";
  if (first) first.arguments.command = "(exit 42)";
  writeFileSync(file, JSON.stringify(trajectory));
  const changed = await rootgym(`replay ${file} ${remote}`);
  expect(changed.stdout).toMatch(/Score 0.00.*scored 1.00, so the verdict has changed.*login.*Step 1 exited with 42/s);
  expect(changed.status).toBe(2);
});
