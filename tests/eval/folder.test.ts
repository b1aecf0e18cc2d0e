import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { evaluate, MOST_ERRORS_IN_A_ROW } from "../../src/eval/evaluate.ts";
import { episodeFile, readRun, readTrajectory } from "../../src/eval/folder.ts";
import { Result, Sitting } from "../../src/eval/format.ts";
import { LEASE_MS, Lock } from "../../src/eval/lock.ts";
import { incidentsOf, planEpisodes } from "../../src/eval/plan.ts";
import { reportOn } from "../../src/eval/report/report.ts";
import { RunWriter } from "../../src/eval/writer.ts";
import { noopAgent } from "../../src/inference/baselines.ts";
import { Secrets, secretsInUrl } from "../../src/inference/secrets.ts";
import { PROMPT_VERSION } from "../../src/protocol/prompt.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { deadUrl } from "../support/endpoint.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { runOf, trajectoryOf } from "./runs.ts";

/** Written by `rootgym eval` with a scripted endpoint. Never edit it: it stands for the runs that people have. */
const FORMAT_1 = "tests/eval/format-1";
const json = (path: string): unknown => JSON.parse(readFileSync(path, "utf8"));

describe("reading", () => {
  test("a run of format 1 opens whole", () => {
    const stored = readRun(FORMAT_1);
    expect(stored.run).toEqual(json(join(FORMAT_1, "run.json")));
    expect(stored.results.map(({ status }) => status)).toEqual(["graded", "errored"]);
    for (const result of stored.results) {
      const trajectory = episodeFile(FORMAT_1, result.id, "trajectory.json");
      expect(result).toEqual(json(episodeFile(FORMAT_1, result.id, "result.json")));
      expect(readTrajectory(trajectory)).toEqual(json(trajectory));
    }
    expect(reportOn([stored]).runs[0]).toMatchObject({ graded: 1, errored: 1, diagnosis: { abstained: { mean: 1 } } });
  });

  const edited = (file: string, edit: (text: string) => string): string => {
    const folder = scratchDirectory();
    cpSync(FORMAT_1, folder, { recursive: true });
    writeFileSync(join(folder, file), edit(readFileSync(join(folder, file), "utf8")));
    return folder;
  };
  const RESULT = "episodes/00000-orphan-lock-s0/result.json";

  test.each([
    ["run.json", '"format": 1', '"format": 2', /run.json .*has format 2.*later release/],
    ["run.json", '"00000-', '"../../00000-', /run.json .*episodes.0.id/],
    [RESULT, /"score": [\d.]+/, '"score": "high"', /result.json .*score: .*number.*Remove that file/],
    [RESULT, /"checks".*/s, "", /result.json .*JSON.*Remove that file/],
    [RESULT, '"00000-', '"00009-', /result of another episode.*Remove that file/],
    [RESULT, '"format": 1', '"format": 2', /result.json .*Use a later release\.$/],
  ])("%s with %s changed is refused, by name", (file, was, now, message) => {
    expect(() => readRun(edited(file, (text) => text.replace(was, now)))).toThrow(message);
  });

  test("a mark and line ends from Windows make no difference", () => {
    const folder = edited("run.json", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`);
    expect(readRun(folder).run).toEqual(readRun(FORMAT_1).run);
  });
});

describe("writing", () => {
  const { run, results } = runOf("m", Array(30).fill({ task: "a", score: null }));
  const intent = { config: run.config, episodes: run.episodes, sitting: Sitting.parse(run.sittings[0]) };
  const trajectory = trajectoryOf(run, Result.parse(results[0]), "text");
  async function open(folder = scratchDirectory()): Promise<RunWriter> {
    const writer = await RunWriter.open(folder, intent, new Secrets([]));
    onTestFinished(() => writer.close());
    return writer;
  }

  test("a run of a whole split resumes after the split has grown, and not if its rows have changed", async () => {
    const folder = scratchDirectory();
    const resume = async (...seeds: number[]) => {
      const rows = seeds.map((seed, index) => ({ task: "fd-limit", seed, index, levers: {} }));
      const treatment = { attempts: 2, levers: [{}], onlySupported: false };
      const episodes = planEpisodes(rows, treatment, (task) => TASKS.get(task).info);
      const writer = await RunWriter.open(folder, { ...intent, episodes }, new Secrets([]));
      writer.close();
      return writer.run.episodes;
    };
    const begun = await resume(5, 6);
    expect(await resume(5, 6, 7)).toEqual(begun);
    await expect(resume(5, 7, 6)).rejects.toThrow("other episodes");
  });

  test("a run is extended with more seeds and attempts, in which what was played keeps its place", async () => {
    const folder = scratchDirectory();
    const extend = async (seeds: number, attempts: number, seed = 0) => {
      const treatment = { attempts, levers: [{}], onlySupported: false };
      const episodes = planEpisodes(incidentsOf(["fd-limit"], seed, seeds), treatment, (task) => TASKS.get(task).info);
      const config = { ...intent.config, selection: { seed, seeds, attempts } };
      (await RunWriter.open(folder, { ...intent, config, episodes }, new Secrets([]))).close();
      return readRun(folder).run.episodes.map(({ id, attempt }) => `${id} ${attempt}`);
    };
    const begun = await extend(1, 2);
    const extended = await extend(2, 2);
    expect(extended).toEqual([...begun, "00002-fd-limit-s1 1", "00003-fd-limit-s1 2"]);
    expect(await extend(2, 2)).toEqual(extended);
    expect(await extend(2, 3)).toEqual([...extended, "00004-fd-limit-s0 3", "00005-fd-limit-s1 3"]);
    await expect(extend(1, 3)).rejects.toThrow("selection.seeds was 2, and is now 1");
    await expect(extend(3, 3, 1)).rejects.toThrow("selection.seed was 0");
  });

  test("a run of format 1 resumes under today's prompt version, and under no other setting", async () => {
    const folder = scratchDirectory();
    cpSync(FORMAT_1, folder, { recursive: true });
    const { config, episodes } = readRun(folder).run;
    const resume = async (changes: object) => {
      const agent_config = { ...config.agent_config, prompt_version: PROMPT_VERSION, ...changes };
      const today = { ...config, agent_config, prompt_version: PROMPT_VERSION };
      const writer = await RunWriter.open(folder, { ...intent, config: today, episodes }, new Secrets([]));
      writer.close();
      return writer.unfinished;
    };
    expect(await resume({})).toHaveLength(1);
    await expect(resume({ reasoning_effort: "high" })).rejects.toThrow("reasoning_effort was not set");
  });

  test("no result stays or comes if its trajectory cannot be written", async () => {
    const writer = await open();
    await writer.save(trajectory);
    mkdirSync(episodeFile(writer.folder, "0-episode", "trajectory.json.draft"));
    await expect(writer.save(trajectory)).rejects.toThrow("trajectory.json cannot be written");
    expect(readRun(writer.folder).results).toEqual([]);
  });

  test("what a crash leaves half written is not a result, and does not block the folder", async () => {
    const folder = scratchDirectory();
    writeFileSync(join(folder, "run.json.draft"), '{"form');
    (await open(folder)).close();
    mkdirSync(join(folder, "episodes/0-episode"), { recursive: true });
    writeFileSync(episodeFile(folder, "0-episode", "result.json.draft"), '{"form');
    const resumed = await open(folder);
    expect(resumed.unfinished).toHaveLength(30);
    await resumed.save(trajectory);
    expect(readdirSync(join(folder, "episodes/0-episode")).sort()).toEqual(["result.json", "trajectory.json"]);
  });

  test("a folder of other files is refused, and left as it was", async () => {
    const folder = scratchDirectory();
    writeFileSync(join(folder, "notes.txt"), "");
    await expect(open(folder)).rejects.toThrow("holds other files and no run");
    expect(readdirSync(folder)).toEqual(["notes.txt"]);
  });

  test("a claim from another host holds until its lease is over", () => {
    const folder = scratchDirectory();
    const claim = join(folder, "lock.elsewhere.1.x");
    writeFileSync(claim, "");
    utimesSync(claim, new Date(), new Date(Date.now() + LEASE_MS * 10));
    expect(() => new Lock(folder)).toThrow("on another host");
    utimesSync(claim, new Date(), new Date(Date.now() - LEASE_MS * 2));
    new Lock(folder).release();
    expect(readdirSync(folder)).toEqual([]);
  });

  test("a writer that has lost its claim writes no more", async () => {
    const writer = await open();
    for (const name of readdirSync(writer.folder)) if (name.startsWith("lock.")) rmSync(join(writer.folder, name));
    await expect(writer.save(trajectory)).rejects.toThrow("taken it over");
    expect(existsSync(join(writer.folder, "episodes"))).toBe(false);
  });

  test("a run stops when its gym is gone", async () => {
    const [writer, url] = [await open(), await deadUrl()];
    const gym = { episode: () => new RemoteEnv(url, { resetRetries: 0 }) };
    const { signal } = new AbortController();
    const reason = await evaluate(writer, { gym, agent: noopAgent, options: {}, jobs: 1, signal, follow: () => ({}) });
    expect(reason).toContain("in a row failed");
    const kept = readRun(writer.folder).results.map(({ score, error }) => [score, error?.source]);
    expect(kept).toEqual(Array(MOST_ERRORS_IN_A_ROW).fill([null, "gym"]));
  });
});

describe("planning", () => {
  const infoOf = (task: string) => TASKS.get(task).info;
  const once = { attempts: 1, levers: [{}], onlySupported: false };

  test("goes round the tasks before the seeds, and the seeds before the attempts", () => {
    const plan = planEpisodes(incidentsOf(["a", "../b"], 5, 2), { ...once, attempts: 2 }, infoOf);
    expect(plan.map(({ id, attempt }) => `${id} ${attempt}`).slice(0, 5)).toEqual([
      "00000-a-s5 1",
      "00001-.._b-s5 1",
      "00002-a-s6 1",
      "00003-.._b-s6 1",
      "00004-a-s5 2",
    ]);
  });

  test("leaves out a task that lacks a lever or a stage only if told to", () => {
    const incidents = incidentsOf(["ssh-strictmodes", "lie-curlrc"], 0, 1);
    const lying = { ...once, levers: [{ deception: "on" as const }], onlySupported: true };
    expect(planEpisodes(incidents, lying, infoOf)).toMatchObject([
      { task: "ssh-strictmodes", levers: { deception: "on" } },
    ]);
    const diagnosisOnly = (task: string) => ({ ...infoOf(task), stages: ["diagnosis" as const] });
    expect(() => planEpisodes(incidents, { ...once, stages: ["mitigation"] }, diagnosisOnly)).toThrow(
      "mitigation is not supported by ssh-strictmodes, lie-curlrc.",
    );
  });

  test("has a limit", () => {
    expect(() => planEpisodes(incidentsOf(["a"], 0, 1000), { ...once, attempts: 101 }, infoOf)).toThrow(
      "at most 100000",
    );
  });
});

test("the secrets of a URL are hidden however they are spelled, and ordinary text is not", () => {
  const url = "https://me:p%40ssword-1@host/t/0123456789abcdef/v1?api-version=2024-10-21&sig=s1gnature";
  const secrets = new Secrets(["EMPTY", ...secretsInUrl(url)]);
  const basic = Buffer.from("me:p%40ssword-1").toString("base64");
  expect(secrets.hide(`${url} p@ssword-1 ${basic} EMPTY`)).toBe(
    "https://me:[key]@host/t/[key]/v1?api-version=2024-10-21&sig=[key] [key] [key] EMPTY",
  );
});
