import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Secrets } from "../inference/secrets.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Trajectory } from "./atif.ts";
import { DRAFT_SUFFIX, writeWhole } from "./files.ts";
import { episodeFile, RESULT_FILE, RUN_FILE, readRun, type StoredRun, TRAJECTORY_FILE } from "./folder.ts";
import { type Config, FORMAT, type Planned, type Result, type Run, type Sitting } from "./format.ts";
import { CLAIM, Lock } from "./lock.ts";
import { resumed } from "./resume.ts";

export interface Intent {
  readonly config: Config;
  readonly episodes: Planned[];
  readonly sitting: Sitting;
}

/** The one way into a run folder. Everything that it writes goes past `secrets`. */
export class RunWriter implements StoredRun {
  readonly #results: Map<string, Result>;

  private constructor(
    readonly folder: string,
    readonly run: Run,
    results: readonly Result[],
    private readonly lock: Lock,
    private readonly secrets: Secrets,
  ) {
    this.#results = new Map(results.map((result) => [result.id, result]));
  }

  /** Starts a run in a new or empty folder, or resumes the one that is there. */
  static async open(folder: string, given: Intent, secrets: Secrets): Promise<RunWriter> {
    const intent = secrets.hideIn(given);
    const lock = lockFolder(folder);
    try {
      const { run: before, results } = storedIn(folder, intent) ?? { run: newRun(intent), results: [] };
      const run = { ...before, sittings: [...before.sittings, intent.sitting] };
      await writeWhole(join(folder, RUN_FILE), textOf(run));
      return new RunWriter(folder, run, results, lock, secrets);
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  get results(): Result[] {
    return this.run.episodes.flatMap(({ id }) => this.#results.get(id) ?? []);
  }

  /** Those without a grade, errored ones included. */
  get unfinished(): Planned[] {
    return this.run.episodes.filter(({ id }) => this.#results.get(id)?.status !== "graded");
  }

  errorsOf(id: string): Result["earlier_errors"] {
    const result = this.#results.get(id);
    return result?.error ? [...result.earlier_errors, result.error] : [];
  }

  /** The result is the first to go and the last to come, so that it never lies beside another try's trajectory. */
  async save(played: Trajectory): Promise<Result> {
    const resultFile = episodeFile(this.folder, played.extra.result.id, RESULT_FILE);
    this.lock.assertHeld();
    await mkdir(dirname(resultFile), { recursive: true });
    await rm(resultFile, { force: true });
    return this.amend(played);
  }

  /** Writes the same try again. Its result is there throughout, so a crash cannot have it played twice. */
  async amend(played: Trajectory): Promise<Result> {
    const trajectory = this.secrets.hideIn(played);
    const { result } = trajectory.extra;
    this.lock.assertHeld();
    await writeWhole(episodeFile(this.folder, result.id, TRAJECTORY_FILE), textOf(trajectory));
    await writeWhole(episodeFile(this.folder, result.id, RESULT_FILE), textOf(result));
    this.#results.set(result.id, result);
    return result;
  }

  close(): void {
    this.lock.release();
  }
}

const textOf = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

function lockFolder(folder: string): Lock {
  try {
    mkdirSync(folder, { recursive: true });
    return new Lock(folder);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new Error(`${folder} cannot be written (${messageOf(error)}). Give another --out.`);
  }
}

function newRun({ config, episodes }: Intent): Run {
  return { format: FORMAT, id: randomUUID(), config, sittings: [], episodes };
}

function storedIn(folder: string, intent: Intent): StoredRun | undefined {
  const names = readdirSync(folder).filter((name) => !CLAIM.test(name) && name !== RUN_FILE + DRAFT_SUFFIX);
  // Such as those that file managers leave.
  if (names.every((name) => name.startsWith("."))) return undefined;
  if (!names.includes(RUN_FILE)) throw new Error(`${folder} holds other files and no run. Give a new or empty folder.`);
  const stored = readRun(folder);
  return { ...stored, run: resumed(stored, intent) };
}
