import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { OUTCOMES, type Outcome } from "../../protocol/console.ts";
import type { State } from "../../protocol/state.ts";
import type { Observation } from "../../protocol/step.ts";
import type { Capacity } from "./capacity.ts";

export interface Ending extends Pick<State, "episode_id" | "task_name" | "task_version" | "seed"> {
  readonly outcome: Outcome;
  /** On the episode's own scale, and null unless it was graded. */
  readonly score: number | null;
  readonly steps: number;
}

export const outcomeOf = ({ solved, harm }: Observation): Outcome => (harm ? "harm" : solved ? "solved" : "unsolved");

export const METRICS_MEDIA_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

const SECONDS = [0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 60];

/** What a server tells its operator: Prometheus metrics, and the end of each episode. */
export class Monitor {
  readonly #registry = new Registry();
  readonly #episodes = new Counter({
    name: "rootgym_episodes_total",
    help: "Episodes that have ended",
    labelNames: ["outcome"],
    registers: [this.#registry],
  });
  readonly #errors = new Counter({
    name: "rootgym_errors_total",
    help: "Resets and steps that were refused or failed",
    labelNames: ["code"],
    registers: [this.#registry],
  });
  readonly #seconds = new Histogram({
    name: "rootgym_work_seconds",
    help: "Time taken by a reset, by a step, or by the last step with its grading",
    labelNames: ["work"],
    buckets: SECONDS,
    registers: [this.#registry],
  });
  #hasProcessMetrics = false;

  constructor(
    capacity: Capacity,
    private readonly onEnding: (ending: Ending) => void,
  ) {
    // Or a rate would miss the first of each.
    for (const outcome of OUTCOMES) this.#episodes.inc({ outcome }, 0);
    this.#gauge("rootgym_episodes_live", "Slots in use", () => capacity.taken);
    this.#gauge("rootgym_episodes_limit", "Slots in all", () => capacity.slots);
    this.#gauge("rootgym_draining", "1 while the server lets its episodes end", () => Number(capacity.isDraining));
  }

  took(work: "reset" | "step" | "grading", startedAt: number): void {
    this.#seconds.observe({ work }, (performance.now() - startedAt) / 1000);
  }

  failed(code: string): void {
    this.#errors.inc({ code });
  }

  ended(ending: Ending): void {
    this.#episodes.inc({ outcome: ending.outcome });
    this.onEnding(ending);
  }

  metrics(): Promise<string> {
    // These sample the event loop for good, which a server that nobody scrapes can do without.
    if (!this.#hasProcessMetrics) collectDefaultMetrics({ register: this.#registry });
    this.#hasProcessMetrics = true;
    return this.#registry.metrics();
  }

  #gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ name, help, registers: [this.#registry], collect: () => gauge.set(read()) });
  }
}
