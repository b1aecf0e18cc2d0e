import type { Resources } from "../machine.ts";
import {
  type CgroupName,
  type CgroupVersion,
  GRADING_PRIORITY,
  limitSettings,
  prioritySettings,
} from "./cgroup-settings.ts";
import type { Keeper } from "./keeper.ts";
import type { Field } from "./stream/message.ts";

/** A machine's cgroups. It and its probes always have the same priority, since a probe may run its programs. */
export class MachineCgroups {
  readonly #created = new Map<CgroupName, Promise<unknown>>();
  #priority = 1;

  constructor(
    private readonly keeper: Keeper,
    private readonly version: CgroupVersion,
    private readonly resources: Resources,
  ) {}

  get isPrioritised(): boolean {
    return this.#priority > 1;
  }

  /** Creates the cgroup on first use. */
  async ensure(name: CgroupName): Promise<void> {
    const created = this.#created.get(name) ?? this.#configure(name, limitSettings(this.version, this.resources));
    this.#created.set(name, created);
    await created;
  }

  async setPrioritised(isPrioritised: boolean): Promise<void> {
    if (isPrioritised === this.isPrioritised) return;
    this.#priority = isPrioritised ? GRADING_PRIORITY : 1;
    await Promise.all([...this.#created.keys()].map((name) => this.#configure(name, [])));
  }

  #configure(name: CgroupName, limits: readonly Field[]): Promise<unknown> {
    return this.keeper.ask(["cgroup", name, ...limits, ...prioritySettings(this.version, this.#priority)]);
  }
}
