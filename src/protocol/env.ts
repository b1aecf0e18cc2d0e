import type { ResetRequest } from "./reset.ts";
import type { State } from "./state.ts";
import type { Action, StepResult } from "./step.ts";

/** One seat at the gym, in this process or behind a URL. Its methods reject with a GymError. */
export interface Env {
  /** Discards the episode under way, if any, and starts another. A refused request discards nothing. */
  reset(request?: ResetRequest): Promise<StepResult>;
  step(action: Action): Promise<StepResult>;
  state(): Promise<State>;
  /** Frees the machine without grading it. */
  close(): Promise<void>;
}
