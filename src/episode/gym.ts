import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.ts";
import type { ResetOptions } from "../protocol/reset.ts";
import type { Row } from "../protocol/splits.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import type { Desk } from "../recorded/desk/desk.ts";
import { type RecordedTask, recordedSplits } from "../recorded/worlds.ts";
import { type HostOptions, openHost } from "../sandbox/hosts.ts";
import type { Host } from "../sandbox/machine.ts";
import { type Catalogue, packagesOf } from "../tasks/catalogue.ts";
import { TASKS } from "../tasks/index.ts";
import type { Task } from "../tasks/kit/task.ts";
import { splitNamed } from "../tasks/split.ts";
import { splitsOf } from "../tasks/splits.ts";
import { Episode } from "./episode.ts";
import { LiveScenario } from "./live.ts";
import { planEpisode, type Rules } from "./plan.ts";
import { RecordedScenario } from "./recorded.ts";
import type { Play } from "./scenario.ts";
import { type Spare, Spares } from "./spares.ts";

export interface GymOptions extends HostOptions {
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
    readonly host: Host,
    readonly rules: Rules,
    private readonly spares: Spares<Play & Spare>,
  ) {}

  /** Builds the image first if it is not in the cache. */
  static async open({
    tasks = TASKS,
    recorded = [],
    limits,
    defaults = {},
    ...hostOptions
  }: GymOptions = {}): Promise<Gym> {
    const host = await openHost({ ...hostOptions, packages: [...packagesOf(tasks), ...(hostOptions.packages ?? [])] });
    const spares = new Spares<Play & Spare>();
    const scenarios = tasks
      .map((task) => new LiveScenario(task, host, spares))
      .with(recorded.map((task) => new RecordedScenario(task, host)));
    const splits = [...splitsOf(tasks), ...recordedSplits(recorded)];
    const rules = { scenarios, splits, limits: { ...DEFAULT_LIMITS, ...limits }, defaults };
    try {
      // Defaults that no reset could use are better refused now than on every reset.
      planEpisode({}, rules);
    } catch (error) {
      await host.close();
      throw error;
    }
    return new Gym(host, rules, spares);
  }

  get tasks(): TaskInfo[] {
    return this.rules.scenarios.all.map((scenario) => scenario.info);
  }

  /** Quickens resets: keeps `count` empty machines booted, and sets up as many more of a seed that is being repeated. */
  startAhead(count: number): void {
    if (count > 0) this.host.bootAhead(count);
    this.spares.most = count;
  }

  async rows(split: string, start: number, stop: number): Promise<Row[]> {
    return splitNamed(this.rules.splits ?? [], split).rows(start, stop);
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
    return this.host.close();
  }
}
