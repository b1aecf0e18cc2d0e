// Runs that were never played, for the tests of what is made of a run.
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Trajectory } from "../../src/eval/atif.ts";
import { episodeFile, type StoredRun } from "../../src/eval/folder.ts";
import { type Config, type Graded, Planned, Result, Run } from "../../src/eval/format.ts";
import { familyOf } from "../../src/eval/plan.ts";
import { Recorder } from "../../src/eval/recorder.ts";
import { noopAgent } from "../../src/inference/baselines.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";

const STARTED = "2026-01-01T00:00:00.000Z";
const OPTIONS = { max_steps: 30, score_scale: "unit" };

/** A score of null is an error. */
export type Sketch = { task: string; score: number | null; why?: string } & Partial<
  Pick<Graded, "seed" | "attempt" | "levers" | "harm" | "steps" | "task_version" | "stage_scores" | "diagnosis">
>;

export function runOf(model: string, sketches: readonly Sketch[], changes: Partial<Config> = {}): StoredRun {
  const config = {
    selection: {},
    agent: "model",
    agent_config: { model },
    options: OPTIONS,
    command_timeout_s: 20,
    prompt_version: 2,
    image: "image",
    task_versions: Object.fromEntries(sketches.map(({ task, task_version = 1 }) => [task, task_version])),
    ...changes,
  };
  const results = sketches.map((sketch, at) => resultOf(sketch, at, config));
  const sitting = {
    started: STARTED,
    rootgym: "0.1.0",
    node: "v20",
    platform: "linux-x64",
    cores: 2,
    gym: "native",
    jobs: 1,
  };
  const episodes = results.map((result) => Planned.strip().parse(result));
  return {
    folder: model,
    run: Run.parse({ format: 1, id: randomUUID(), config, sittings: [sitting], episodes }),
    results,
  };
}

function resultOf({ why = "serving", ...sketch }: Sketch, at: number, config: Config): Result {
  const solved = sketch.score === 1;
  const checks = [{ id: why, weight: 1, passed: solved, detail: why }];
  const ending =
    sketch.score === null
      ? { status: "errored", solved: null, error: { source: "model", code: "UNAVAILABLE", message: why, fatal: false } }
      : { status: "graded", solved, harm: false, end_reason: "submitted", reasoning: why, checks, error: null };
  return Result.parse({
    format: 1,
    id: `${at}-episode`,
    family: familyOf({ seed: 0, ...sketch }),
    seed: 0,
    attempt: 1,
    levers: {},
    task_version: 1,
    image: config.image,
    options: { ...config.options, ...sketch.levers },
    agent_config: config.agent_config,
    started: STARTED,
    seconds: 2,
    steps: 1,
    usage: { model_calls: 1, prompt_tokens: 100, completion_tokens: 10, format_errors: 0 },
    earlier_errors: [],
    ...ending,
    ...sketch,
  });
}

/** With `text` in every place that a model or a machine can write to. */
export function trajectoryOf(run: Run, result: Result, text: string): Trajectory {
  const recorder = new Recorder(noopAgent);
  recorder.started({ ...result, task_version: 1 }, { ticket: text, system_prompt: text, limits: DEFAULT_LIMITS });
  recorder.noticed(text, text);
  for (let step = 1; step <= result.steps; step++) {
    const move = { action: { command: text, answer: text }, message: text };
    const flags = { exit_code: 0, timed_out: false, truncated: false, step, steps_left: 0 };
    recorder.moved(move, step);
    recorder.answered({ ...move, output: { stdout: text, stderr: text, cwd: text, ...flags }, reward: 0 }, false);
  }
  return recorder.finish(run, result);
}

export function store({ run, results }: StoredRun, folder: string, text = "uptime"): string {
  const write = (path: string, value: object): void => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, JSON.stringify(value));
  };
  write(join(folder, "run.json"), run);
  for (const result of results) {
    write(episodeFile(folder, result.id, "trajectory.json"), trajectoryOf(run, result, text));
    write(episodeFile(folder, result.id, "result.json"), result);
  }
  return folder;
}

export const HOSTILE =
  '=1+1;@SUM(A1) | [a](http://x.test) </template></script></title><img src=x onerror="document.title=1">\u001b[2J\u009b\u202e\r\n# "end';
