import { rounded } from "../../episode/rewards.ts";
import type { StepResult } from "../../protocol/step.ts";

/** How a step arrived. The reply to a JSON-RPC `tools/call` has no place for a reward; the other two have. */
export type Via = "step" | "call_tool" | "tools/call";

/** Keeps for the trainer what an agent's tool calls earned in one episode, since the agent is never shown it. */
export class Ledger {
  #owed = 0;
  #lastWord: StepResult | undefined;

  /** The final result, if it was a tool call that ended the episode. */
  get lastWord(): StepResult | undefined {
    return this.#lastWord;
  }

  /** Adds the rewards that no reply has carried yet, so that those on the wire still sum to the score. */
  record(result: StepResult, via: Via): StepResult {
    if (via === "step" && this.#owed === 0) return result;
    const reward = rounded(this.#owed + (result.reward ?? 0));
    this.#owed = via === "tools/call" ? reward : 0;
    if (result.done && via !== "step") {
      // The output went to the agent already, and may be large.
      this.#lastWord = { observation: { ...result.observation, stdout: "", stderr: "" }, reward, done: true };
    }
    return { ...result, reward };
  }
}
