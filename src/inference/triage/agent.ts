import type { Agent, Moves, Opening } from "../agent.ts";
import { ChatModel } from "../model.ts";
import { ModelAgent } from "../model-agent.ts";
import { configOf, type ModelSettings } from "../settings.ts";
import { answerFrom, handOver } from "./answer.ts";
import { Collector } from "./collector.ts";
import { Investigation } from "./investigation.ts";
import { modelPicker } from "./picker.ts";
import { TRIAGE_VERSION } from "./questions.ts";

/** Between readings of the gauges. */
export const PAUSE_S = 1;

/** The free agent's ticket is never trimmed, so the evidence in it may take only a share of the history. */
const HANDED_SHARE = 0.2;
const MOST_HANDED_CHARS = 8000;

export interface TriageOptions {
  /** Triage takes at most half of the steps, and the free agent goes on from its evidence. */
  readonly handsOver?: boolean;
  readonly pauseS?: number;
}

/** A program gathers the evidence, and a model only picks among the choices that it offers. */
export class TriageAgent implements Agent {
  readonly name: string;
  readonly #settings: ModelSettings;
  readonly #pauseS: number;
  readonly #free: ModelAgent | undefined;

  constructor(
    settings: ModelSettings,
    { handsOver = false, pauseS = PAUSE_S }: TriageOptions = {},
    private readonly model = new ChatModel(settings),
  ) {
    this.name = handsOver ? "triage+model" : "triage";
    this.#settings = settings;
    this.#pauseS = pauseS;
    this.#free = handsOver ? new ModelAgent(settings, model) : undefined;
  }

  get config(): Agent["config"] {
    return { ...(this.#free?.config ?? configOf(this.#settings)), triage_version: TRIAGE_VERSION };
  }

  async *play(opening: Opening): Moves {
    const { briefing, stages = [], usage, notice } = opening;
    const { ticket, limits } = briefing;
    const { historyChars } = this.#settings;
    if (!this.#free && !stages.includes("diagnosis")) throw new Error(NEEDS_DIAGNOSIS);

    // Alone, it keeps one step for the answer.
    const steps = this.#free ? Math.floor(limits.max_steps / 2) : limits.max_steps - 1;
    const collector = new Collector(limits, steps);
    const picker = modelPicker(ticket, { model: this.model, mostChars: historyChars, usage, notice });
    const findings = yield* new Investigation(ticket, collector, picker, notice).run(this.#pauseS);
    if (!this.#free) {
      yield { action: { command: "submit", answer: answerFrom(findings) } };
      return;
    }

    const mostChars = Math.min(Math.floor(historyChars * HANDED_SHARE), MOST_HANDED_CHARS);
    const notes = handOver(findings, steps - collector.stepsLeft, mostChars);
    return yield* this.#free.play({ ...opening, briefing: { ...briefing, ticket: `${ticket.trim()}\n\n${notes}` } });
  }
}

export const NEEDS_DIAGNOSIS =
  "The triage agent only diagnoses. Give --stages diagnosis, or have a model make the repair with --agent triage+model.";
