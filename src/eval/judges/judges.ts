import { UnusableReply } from "../../inference/ask.ts";
import { ChatModel } from "../../inference/model.ts";
import { ModelError } from "../../inference/model-error.ts";
import { Secrets } from "../../inference/secrets.ts";
import type { ModelSettings } from "../../inference/settings.ts";
import type { Diagnosis } from "../../protocol/diagnosis.ts";
import { Bench } from "./bench.ts";
import type { Judgement, Panel } from "./judgement.ts";
import { METHOD_VERSION } from "./method.ts";
import { applyRubric } from "./rubric.ts";
import { fillScorecard, type Played } from "./scorecard.ts";
import type { JudgeSettings } from "./settings.ts";

/** Judges finished episodes. It has no way to reach a machine or a reward. */
export class Judges {
  readonly panel: Panel;
  readonly #connection: ModelSettings;
  /** A client learns about its endpoint as it goes, so each is kept. */
  readonly #models = new Map<string, ChatModel>();

  constructor(
    { panel, connection }: JudgeSettings,
    private readonly firstBackoffMs?: number,
  ) {
    this.panel = panel;
    this.#connection = connection;
  }

  /** If any judge fails the episode is unjudged: marks from part of a panel would not compare with the rest. */
  async judge(played: Played, diagnosis: Diagnosis): Promise<Judgement> {
    const bench = new Bench(this.panel, (name) => this.#model(name));
    const record = { method_version: METHOD_VERSION, panel: this.panel, usage: bench.usage };
    try {
      const rubric = await applyRubric(bench, played.ticket, diagnosis);
      const scorecard = await fillScorecard(bench, played, diagnosis);
      // A judge's words are kept, and a proxy may have put the key among them.
      const marks = new Secrets([this.#connection.apiKey]).hideIn({ rubric, scorecard });
      return { status: "judged", ...record, ...marks };
    } catch (error) {
      return { status: "unjudged", ...record, error: explain(error) };
    }
  }

  #model(name: string): ChatModel {
    const model = this.#models.get(name) ?? new ChatModel({ ...this.#connection, model: name }, this.firstBackoffMs);
    this.#models.set(name, model);
    return model;
  }
}

function explain(error: unknown) {
  if (error instanceof ModelError) return { code: error.code, message: error.message, fatal: error.fatal };
  if (!(error instanceof UnusableReply)) throw error;
  return { code: "MALFORMED", message: `A judge's replies could not be used. ${error.message}`, fatal: false };
}
