import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.ts";
import type { ResetOptions } from "../protocol/reset.ts";
import type { Row, RowChoice } from "../protocol/splits.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import type { Desk } from "../recorded/desk/desk.ts";
import { type RecordedTask, recordedSplits } from "../recorded/worlds.ts";
import { openSandbox, type SandboxOptions } from "../sandbox/backends/open.ts";
import type { Sandbox } from "../sandbox/machine.ts";
import { TASKS } from "../tasks/catalogue/built-in.ts";
import { type Catalogue, packagesOf } from "../tasks/catalogue/catalogue.ts";
import { splitNamed } from "../tasks/catalogue/split.ts";
import { splitsOf } from "../tasks/catalogue/splits.ts";
import type { Task } from "../tasks/incident/task.ts";
import { Episode } from "./episode.ts";
import { LiveScenario } from "./live.ts";
import { planEpisode, type Rules } from "./plan.ts";
import { RecordedScenario } from "./recorded.ts";
import type { Instance } from "./scenario.ts";
import { type Spare, Spares } from "./spares.ts";

export interface GymOptions extends SandboxOptions {
  readonly tasks?: Catalogue<Task>;
  /** The tasks of recorded worlds. None unless given. */
  readonly recorded?: readonly RecordedTask[];
  readonly limits?: Partial<Limits>;
  /** Stands in for whatever a reset leaves out. */
  readonly defaults?: ResetOptions;
}

/** A sandbox host and a catalogue of tasks: what episodes are played on. */
export class Gym {
  private constructor(
    readonly sandbox: Sandbox,
    readonly rules: Rules,
    private readonly spares: Spares<Instance & Spare>,
  ) {}

  /** Builds the image first if it is not in the cache. */
  static async open({
    tasks = TASKS,
    recorded = [],
    limits,
    defaults = {},
    ...sandboxOptions
  }: GymOptions = {}): Promise<Gym> {
    const sandbox = await openSandbox({
      ...sandboxOptions,
      packages: [...packagesOf(tasks), ...(sandboxOptions.packages ?? [])],
    });
    const spares = new Spares<Instance & Spare>();
    const scenarios = tasks
      .map((task) => new LiveScenario(task, sandbox, spares))
      .with(recorded.map((task) => new RecordedScenario(task, sandbox)));
    const splits = [...splitsOf(tasks), ...recordedSplits(recorded)].map((split) =>
      split.labelled((task) => ({ difficulty: scenarios.get(task).info.difficulty })),
    );
    const rules = { scenarios, splits, limits: { ...DEFAULT_LIMITS, ...limits }, defaults };
    try {
      // Defaults that no reset could use are better refused now than on every reset.
      planEpisode({}, rules);
    } catch (error) {
      await sandbox.close();
      throw error;
    }
    return new Gym(sandbox, rules, spares);
  }

  /** @deprecated Use `sandbox`. */
  get host(): Sandbox {
    return this.sandbox;
  }

  get tasks(): TaskInfo[] {
    return this.rules.scenarios.all.map((scenario) => scenario.info);
  }

  /** Quickens resets: keeps `count` empty machines booted, and sets up as many more of a seed that is being repeated. */
  startAhead(count: number): void {
    if (count > 0) this.sandbox.bootAhead(count);
    this.spares.most = count;
  }

  async rows(split: string, start: number, stop?: number, choice?: RowChoice): Promise<Row[]> {
    return splitNamed(this.rules.splits ?? [], split).rows(start, stop, choice);
  }

  /** The records of a task, as its agent sees them. A live task has none. */
  deskOf(task: string): Desk | undefined {
    return this.rules.scenarios.get(task).desk;
  }

  /** An episode holds no machine before its first reset, or after it ends. */
  episode(): Episode {
    return new Episode(this.rules);
  }

  /** Destroys every machine. */
  close(): Promise<void> {
    return this.sandbox.close();
  }
}
