import type { Grade } from "../graders/grade.ts";
import type { Limits } from "../protocol/limits.ts";
import type { Levers } from "../protocol/reset.ts";
import type { Action } from "../protocol/step.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import type { TerminalSize } from "../sandbox/machine.ts";
import type { CommandResult } from "../sandbox/shell.ts";
import type { Tunnel } from "../sandbox/tunnel.ts";

/** Something an Episode can play. */
export interface Scenario {
  readonly info: TaskInfo;
  /** Names the software that the scenario runs on. */
  readonly image: string;
  /** Why it cannot be played here. */
  readonly refusal?: string;
  start(seed: number, limits: Limits, levers: Levers): Promise<Play>;
}

/** A scenario under way. Whatever the agent does, these resolve; a rejection is our own failure. */
export interface Play {
  readonly ticket: string;
  readonly cwd: string;
  run(command: string, timeoutMs: number): Promise<CommandResult>;
  /** For a person, in place of steps. */
  openTerminal(size: TerminalSize): Promise<Tunnel>;
  /** The part of the score that can be seen without disturbing anything. */
  glance(): Promise<number>;
  /** It may first wait up to `patienceMs` for other gradings to finish. */
  grade(last: Action, limitMs: number, patienceMs: number): Promise<Grade>;
  close(): Promise<void>;
}
