import type { Assessment } from "../graders/diagnosis/assessor.ts";
import type { Grade } from "../graders/grade.ts";
import type { Debrief, SiteMap } from "../protocol/debrief.ts";
import type { Answer } from "../protocol/diagnosis.ts";
import type { Limits } from "../protocol/limits.ts";
import type { EpisodeOptions } from "../protocol/state.ts";
import type { Action, Briefing } from "../protocol/step.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import type { Desk } from "../recorded/desk/desk.ts";
import type { Files } from "../sandbox/files.ts";
import type { CommandResult } from "../sandbox/machine.ts";
import type { TerminalSize, Tunnel } from "../sandbox/tunnel.ts";
import type { Reading } from "./read-answer.ts";

/** Something an Episode can play. */
export interface Scenario {
  readonly info: TaskInfo;
  /** Names the software that the scenario runs on. */
  readonly image: string;
  /** Why it cannot be played here. */
  readonly refusal?: string;
  /** The records that come with it, if any. */
  readonly desk?: Desk;
  /** There if every seed has the same. */
  readonly ticket?: string;
  /** What its machines run. */
  readonly software?: readonly string[];
  /** What may take minutes on first need, such as building an image. No time limit covers it. */
  prepare?(): Promise<unknown>;
  start(seed: number, limits: Limits, options: EpisodeOptions): Promise<Instance>;
}

/** Reads and scores a diagnosis. A scenario may ask for more than an `Answer` holds, and score it in its own way. */
export interface Examiner {
  /** What came with a submit or, if that is undefined, what the agent has written on the machine. */
  read(given: unknown): Promise<Reading>;
  assess(answer: Answer | null): Assessment;
}

export interface Ending {
  readonly last: Action;
  /** The diagnosis, if one was handed in. */
  readonly answer?: Answer | null;
}

/** A scenario under way. Whatever the agent does, these resolve; a rejection is our own failure. */
export interface Instance {
  readonly ticket: string;
  readonly cwd: string;
  /** In place of the usual rules, and beside the usual tools. */
  readonly briefing?: Pick<Briefing, "system_prompt" | "tools">;
  readonly desk?: Desk;
  /** There if a diagnosis is among the stages. */
  readonly examiner?: Examiner;
  /** There if what is done to them matters. */
  filesOn?(host?: string): Files;
  readonly map?: SiteMap;
  readonly debrief?: Debrief;
  run(command: string, timeoutMs: number): Promise<CommandResult>;
  /** For a person, in place of steps. */
  openTerminal(size: TerminalSize): Promise<Tunnel>;
  /** The part of the score that can be seen without disturbing anything. */
  glance(): Promise<number>;
  /** Without a stage of mitigation, only the guards. The machine gets up to `limitMs`, and the reply is due in `leftMs`. */
  grade(ending: Ending, limitMs: number, leftMs: number): Promise<Grade>;
  close(): Promise<void>;
}
