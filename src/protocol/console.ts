// What passes between the web console and its server. Both ship together, so this is no contract for other programs.
import { z } from "zod";
import type { Debrief, SiteMap } from "./debrief.ts";
import type { WireError } from "./errors.ts";
import type { Levers, Stage } from "./reset.ts";
import type { EpisodeOptions, State } from "./state.ts";
import type { Action, Briefing, StepResult, Verdict } from "./step.ts";
import type { TaskInfo } from "./task-info.ts";

export interface ListedTask extends TaskInfo {
  readonly refusal?: string;
  readonly hasRecords: boolean;
  readonly isFalseAlarm: boolean;
  readonly software: readonly string[];
}

/** GET /web/info */
export interface ConsoleInfo {
  readonly tasks: readonly ListedTask[];
  /** What this server gives a reset that does not ask otherwise. */
  readonly defaults: Levers & { readonly stages?: readonly Stage[] };
  readonly sandbox: "native" | "vm";
  readonly spoilers: boolean;
  readonly isPublic: boolean;
  /** Whether requests need the token. */
  readonly isLocked: boolean;
}

export const ScreenSize = z.object({ rows: z.int().min(2).max(500), columns: z.int().min(2).max(1000) });
export type ScreenSize = z.infer<typeof ScreenSize>;

/** A text frame on /web/play. A binary frame is keys. */
export const PlayRequest = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("start"),
    reset: z.looseObject({}),
    /** The server draws the incident, in place of `reset`: a site of that level, or else a single machine. */
    surprise: z.object({ level: z.int().optional() }).optional(),
    size: ScreenSize,
  }),
  z.object({ type: z.literal("resize"), size: ScreenSize }),
  z.object({ type: z.literal("drawn"), bytes: z.int().min(0) }),
  z.object({ type: z.literal("submit"), noFault: z.boolean(), answer: z.string().optional() }),
  z.object({ type: z.literal("ping") }),
  z.object({ type: z.literal("stay") }),
  z.object({ type: z.literal("leave") }),
]);
export type PlayRequest = z.infer<typeof PlayRequest>;

export interface Incident {
  readonly task: string;
  readonly seed: number;
  readonly options: EpisodeOptions;
}

export interface Game {
  /** Absent while it is a surprise. */
  readonly incident?: Incident;
  readonly briefing: { readonly ticket: string; readonly rules: string };
  readonly map?: SiteMap;
  readonly stages: readonly Stage[];
  /** The diagnosis is handed in, and the repair is still to be. */
  readonly isLocked?: boolean;
}

/** Where a person's episode stands. GET /web/seat gives it too. */
export type Standing =
  | { readonly phase: "empty"; readonly error?: WireError }
  | { readonly phase: "starting" }
  | (Game &
      (
        | { readonly phase: "playing" }
        | { readonly phase: "grading" }
        | { readonly phase: "graded"; readonly verdict: Verdict; readonly debrief?: Debrief }
        | { readonly phase: "lost"; readonly error: WireError }
      ));

/** A text frame from /web/play. A binary frame is output, which the page acknowledges with `drawn`. */
export type PlayEvent =
  | { readonly type: "standing"; readonly standing: Standing }
  /** The output that follows was written for a blank screen, or for one of this size. */
  | { readonly type: "blank" }
  | { readonly type: "size"; readonly size: ScreenSize }
  /** The output that follows is new, so the page may answer what it asks of a terminal. */
  | { readonly type: "live" }
  | { readonly type: "idle"; readonly secondsLeft: number }
  | { readonly type: "pong" }
  /** A submit that the page sent was not taken, and play goes on. */
  | { readonly type: "refused"; readonly message: string }
  | { readonly type: "error"; readonly error: WireError };

/** A file at one moment. */
export interface FileVersion {
  readonly type: "file" | "directory" | "link" | "socket" | "other";
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly size: number;
  /** Of a link, its target. Absent for what is binary, too large or was not read. */
  readonly text?: string;
}

export interface FileChange {
  /** On a site. */
  readonly host?: string;
  readonly path: string;
  readonly before?: FileVersion;
  readonly after?: FileVersion;
}

export interface FileChanges {
  readonly files: readonly FileChange[];
  /** Why there may be more. */
  readonly gap?: string;
}

/** A frame on /web/replay, which gets one reply. */
export const ReplayRequest = z.object({ type: z.enum(["reset", "step", "solution"]), data: z.unknown().optional() });
export type ReplayRequest = z.infer<typeof ReplayRequest>;

export interface ReplayReplies {
  readonly reset: { readonly briefing: Briefing; readonly state: State };
  readonly step: StepResult & { readonly changes: FileChanges; readonly debrief?: Debrief };
  readonly solution: readonly Action[];
}

/** GET /web/desk: what one of the desk's tools gave. */
export interface DeskReply {
  readonly rows: readonly Readonly<Record<string, string | number | null>>[];
  readonly text?: string;
  readonly note?: string;
  readonly next_page?: number;
  /** The cut, in milliseconds since 1970. */
  readonly now: number;
  readonly ticket?: string;
}

/** `ungraded`: its client reset, closed, hung up or idled before a verdict. `lost`: the failure was ours. */
export const OUTCOMES = ["solved", "unsolved", "harm", "ungraded", "lost"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface WatchedStep {
  /** From 1. */
  readonly step: number;
  readonly command: string;
  /** Whether `command` is all that was sent. */
  readonly isWhole: boolean;
  /** Absent while it runs. */
  result?: { readonly output: string; readonly exitCode: number; readonly timedOut: boolean };
}

/** What the console uses an episode for, if it is no ordinary one. */
export type Purpose = "replay" | "surprise";

export interface WatchedEpisode extends Incident {
  /** Counts the server's episodes from 1. */
  readonly serial: number;
  readonly steps: number;
  readonly seconds: number;
  readonly isAtTerminal: boolean;
  /** While a surprise is under way, its task is "" and its seed 0. */
  readonly purpose?: Purpose;
  readonly lastCommand?: string;
  readonly outcome?: Outcome;
  readonly score?: number | null;
}

/** GET /web/watch */
export interface Overview {
  /** Changes when the server starts again, and the serials with it. */
  readonly run: string;
  readonly slots: { readonly taken: number; readonly all: number; readonly isDraining: boolean };
  /** In the last minute. */
  readonly rates: { readonly steps: number; readonly episodes: number };
  /** The oldest first, and perhaps not all. */
  readonly live: readonly WatchedEpisode[];
  /** The latest last. */
  readonly ended: readonly WatchedEpisode[];
  /** With those that are not listed. */
  readonly totals: { readonly live: number; readonly ended: number };
  /** Of the episode that `?episode=` names, if it is still known. */
  readonly chosen?: WatchedEpisode & { readonly trail: readonly WatchedStep[] };
}
