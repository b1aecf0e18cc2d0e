import type { Sighting } from "../protocol/debrief.ts";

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

export type { Sighting };

/** A reference solution that brings the incident's `trail` and `verification` with it. */
export interface TracedScript extends Script {
  readonly trail: readonly Sighting[];
  readonly verification: readonly Sighting[];
}

export const see = (command: string, shows: string, so: string): Sighting => ({ command, shows, so });

/** A step of a repair, and the reason for the step after it. */
export const mend = (command: string, so: string): Sighting => see(command, "", so);

/** How runit starts a service, which names its program, its settings and its log. */
export const runScript = (service: string, shows: string, so: string): Sighting =>
  see(`cat /etc/service/${service}/run`, shows, so);

/** The same command, with runit's folders under the name that the prompt gives them. */
export const viaService = (command: string): string => command.replaceAll("/etc/sv/", "/etc/service/");

export const traced = (
  name: string,
  path: readonly (Sighting | string)[],
  verification: readonly Sighting[],
): TracedScript => ({
  name,
  commands: path.map(commandOf),
  trail: path.filter((step) => typeof step !== "string"),
  verification,
});

export const commandOf = (step: Sighting | string): string => (typeof step === "string" ? step : step.command);

export const steps = (name: string, ...commands: string[]): Script => ({ name, commands });

/** A wrong fix that breaks this guard. */
export const harm = (guard: string, name: string, ...commands: string[]): WrongFix => ({
  name,
  commands,
  breaks: guard,
});

/** Repeats a command until it works, for up to 10 s. runit takes a second to bring a young service back. */
export const patiently = (command: string): string => `for try in $(seq 100); do ${command} && break; sleep 0.1; done`;
