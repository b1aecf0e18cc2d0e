import type { Usage } from "../../inference/agent.ts";
import { type Form, fillIn } from "../../inference/ask.ts";
import type { ChatModel } from "../../inference/model.ts";
import { ModelError, type ModelErrorCode } from "../../inference/model-error.ts";
import type { Panel } from "./judgement.ts";

/** A model that is rate-limited or gone. */
const ABSENT: readonly ModelErrorCode[] = ["UNAVAILABLE", "OUT_OF_QUOTA", "BAD_SETTING"];

/** The judges of one episode. */
export class Bench {
  readonly usage: Usage = { model_calls: 0, prompt_tokens: 0, completion_tokens: 0, format_errors: 0 };
  readonly #absent = new Set<string>();

  constructor(
    readonly panel: Panel,
    private readonly modelNamed: (name: string) => ChatModel,
  ) {}

  /** One model's replies to the same form. If the fallback stands in, it gives all of them. */
  async hear<Value>(model: string, form: Form<Value>, passes: number): Promise<{ model: string; replies: Value[] }> {
    const { fallback, most_chars } = this.panel;
    if (fallback !== null && this.#absent.has(model)) return this.hear(fallback, form, passes);
    try {
      const asking = { model: this.modelNamed(model), mostChars: most_chars, usage: this.usage };
      const replies: Value[] = [];
      while (replies.length < passes) replies.push(await fillIn(form, asking));
      return { model, replies };
    } catch (error) {
      const isAbsent = error instanceof ModelError && ABSENT.includes(error.code);
      if (!isAbsent || fallback === null || model === fallback) throw error;
      this.#absent.add(model);
      return this.hear(fallback, form, passes);
    }
  }
}
