/** Commands for the agent's shell, one a step. `submit` follows by itself. */
export interface Script {
  readonly name: string;
  readonly commands: readonly string[];
}

export interface PartialFix extends Script {
  /** Its exact score, if that matters. */
  readonly earns?: number;
}

export interface WrongFix extends Script {
  /** The guard that it breaks, if any. */
  readonly breaks?: string;
  /** It happens to remove a cause, so it earns part of the score. */
  readonly removesCause?: boolean;
}

export type { Sighting } from "../protocol/debrief.ts";

export const steps = (name: string, ...commands: string[]): Script => ({ name, commands });

/** A wrong fix that breaks this guard. */
export const harm = (guard: string, name: string, ...commands: string[]): WrongFix => ({
  name,
  commands,
  breaks: guard,
});

/** Repeats a command until it works, for up to 10 s. runit takes a second to bring a young service back. */
export const patiently = (command: string): string => `for try in $(seq 100); do ${command} && break; sleep 0.1; done`;
