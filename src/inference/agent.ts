import type { Levers, Stage } from "../protocol/reset.ts";
import type { Action, Briefing, Observation, Verdict } from "../protocol/step.ts";

/** What an agent may see of a step: no reward and no verdict. */
export type Output = Omit<Observation, keyof Briefing | keyof Verdict>;

/** Which incident is being played. It gives the answer away, so it is never shown to a model. */
export interface IncidentId {
  readonly task: string;
  readonly task_version: number;
  readonly seed: number;
}

/** What an agent has used up in an episode. Tokens are as the endpoint counts them, and 0 if it does not. */
export interface Usage {
  model_calls: number;
  prompt_tokens: number;
  completion_tokens: number;
  format_errors: number;
}

export interface Opening {
  readonly briefing: Briefing;
  readonly cwd: string;
  readonly incident: IncidentId;
  /** Absent if there is only mitigation. */
  readonly stages?: readonly Stage[];
  readonly levers?: Levers;
  /** The agent adds to this as it goes, so that the count survives its failure. */
  readonly usage: Usage;
  /** Tells whoever is watching of something that is not a step, such as a retry, or a reply `said` in vain. */
  notice(text: string, said?: string, reasoning?: string): void;
}

export interface Move {
  readonly action: Action;
  /** What the agent said as it acted. */
  readonly message?: string;
  /** What it thought first, as far as its endpoint shows that. */
  readonly reasoning?: string;
}

/** Yields moves and is handed the output of each. When it returns, with GAVE_UP or not, the machine is submitted as it stands. */
export type Moves = AsyncGenerator<Move, unknown, Output>;

export const GAVE_UP = "gave_up";

/** One agent can play many episodes at once: whatever belongs to an episode lives in `play`. */
export interface Agent {
  readonly name: string;
  /** What a result must record for the run to be repeated. Never a key. */
  readonly config: Readonly<Record<string, string | number | null>>;
  play(opening: Opening): Moves;
}
