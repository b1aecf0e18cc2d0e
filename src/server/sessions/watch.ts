import { randomUUID } from "node:crypto";
import type { Incident, Outcome, Overview, Purpose, WatchedEpisode, WatchedStep } from "../../protocol/console.ts";
import { Action, answerOf, isSubmit, type Observation, submitWith } from "../../protocol/step.ts";
import {
  MOST_COMMAND_CHARACTERS,
  MOST_LISTED_ENDED,
  MOST_LISTED_LIVE,
  MOST_OUTPUT_CHARACTERS,
  MOST_TRAIL_STEPS,
  MOST_TRAILS,
  WATCH_LINGER_MS,
} from "../console/limits.ts";
import type { Capacity } from "./capacity.ts";

const LISTED_COMMAND_CHARACTERS = 160;

export interface Watched {
  readonly serial: number;
  readonly incident: Incident;
  readonly purpose?: Purpose;
  readonly startedAt: number;
  steps: number;
  isAtTerminal: boolean;
  ending?: { readonly outcome: Outcome; readonly score: number | null; readonly at: number };
}

/** What the console's Watch shows. While nobody looks it only counts; commands are recorded once somebody does. */
export class Watch {
  readonly #live = new Set<Watched>();
  readonly #ended: Watched[] = [];
  readonly #trails = new Map<Watched, WatchedStep[]>();
  readonly #steps = new LastMinute();
  readonly #episodes = new LastMinute();
  readonly #run = randomUUID().slice(0, 8);
  #serial = 0;
  #endedInAll = 0;
  #attention: NodeJS.Timeout | undefined;

  constructor(private readonly capacity: Capacity) {}

  began(incident: Incident, purpose?: Purpose): Watched {
    const episode = {
      serial: ++this.#serial,
      incident,
      purpose,
      startedAt: performance.now(),
      steps: 0,
      isAtTerminal: false,
    };
    this.#live.add(episode);
    return episode;
  }

  /** Gives the function to call with what came of the step, or with nothing if it failed. */
  stepping(episode: Watched, request: unknown): (observation?: Observation) => void {
    const action = this.#attention || this.#trails.has(episode) ? Action.safeParse(request).data : undefined;
    const step = action && this.#record(episode, action);
    return (observation) => {
      if (!observation) {
        if (step && this.#trails.get(episode)?.at(-1) === step) this.#trails.get(episode)?.pop();
        return;
      }
      this.#steps.count();
      episode.steps = observation.step;
      if (!step) return;
      const { stdout, stderr, exit_code, timed_out, reasoning } = observation;
      const output = clipped(`${stdout}${stderr}${reasoning ?? ""}`, MOST_OUTPUT_CHARACTERS);
      step.result = { output, exitCode: exit_code, timedOut: timed_out };
    };
  }

  ended(episode: Watched, outcome: Outcome, score: number | null): void {
    episode.ending = { outcome, score, at: performance.now() };
    this.#live.delete(episode);
    // Nothing happened in it. An evaluation starts one such, to learn the server's defaults.
    if (outcome === "ungraded" && episode.steps === 0 && !episode.isAtTerminal && !this.#trails.get(episode)?.length)
      return void this.#trails.delete(episode);
    this.#episodes.count();
    this.#endedInAll += 1;
    if (this.#ended.push(episode) > MOST_LISTED_ENDED) this.#trails.delete(this.#ended.shift() ?? episode);
  }

  look(serial?: number): Overview {
    this.#attention = this.#attention?.refresh() ?? setTimeout(() => this.#lookAway(), WATCH_LINGER_MS).unref();
    const live = [...this.#live];
    const chosen = [...live, ...this.#ended].find((episode) => episode.serial === serial);
    const { taken, slots, isDraining } = this.capacity;
    return {
      run: this.#run,
      totals: { live: live.length, ended: this.#endedInAll },
      slots: { taken, all: slots, isDraining },
      rates: { steps: this.#steps.total, episodes: this.#episodes.total },
      live: live.slice(0, MOST_LISTED_LIVE).map((episode) => this.#outline(episode)),
      ended: this.#ended.map((episode) => this.#outline(episode)),
      chosen: chosen && { ...this.#outline(chosen), trail: this.#trails.get(chosen) ?? [] },
    };
  }

  #lookAway(): void {
    this.#attention = undefined;
  }

  #record(episode: Watched, action: Action): WatchedStep | undefined {
    if (!this.#trails.has(episode) && !this.#makeRoom()) return undefined;
    const typed = isSubmit(action.command) ? submitWith(answerOf(action)) : action.command;
    const command = clipped(typed, MOST_COMMAND_CHARACTERS);
    const step = { step: episode.steps + 1, command, isWhole: typed.length <= MOST_COMMAND_CHARACTERS };
    const trail = this.#trails.get(episode) ?? [];
    this.#trails.set(episode, trail);
    if (trail.push(step) > MOST_TRAIL_STEPS) trail.shift();
    return step;
  }

  /** Only an episode that has ended gives up its steps. */
  #makeRoom(): boolean {
    if (this.#trails.size < MOST_TRAILS) return true;
    return this.#ended.some((episode) => this.#trails.delete(episode));
  }

  #outline(episode: Watched): WatchedEpisode {
    const { serial, purpose, startedAt, steps, isAtTerminal, ending } = episode;
    const incident = purpose === "surprise" && !ending ? { ...episode.incident, task: "", seed: 0 } : episode.incident;
    const seconds = Math.round(((ending?.at ?? performance.now()) - startedAt) / 100) / 10;
    const lastCommand = ending ? undefined : this.#trails.get(episode)?.at(-1)?.command;
    return {
      ...{ serial, ...incident, purpose, steps, seconds, isAtTerminal, outcome: ending?.outcome, score: ending?.score },
      lastCommand: lastCommand?.slice(0, LISTED_COMMAND_CHARACTERS),
    };
  }
}

/** Makes a copy, since a slice would keep the whole text alive. */
function clipped(text: string, most: number): string {
  if (text.length <= most) return text;
  const gap = `\n[${text.length - most} characters left out]\n`;
  return Buffer.from(`${text.slice(0, most / 2)}${gap}${text.slice(-most / 2)}`).toString();
}

/** Counts events in a ring of seconds. */
class LastMinute {
  readonly #seconds = Array.from({ length: 60 }, () => ({ second: 0, events: 0 }));

  get total(): number {
    const oldest = performance.now() / 1000 - this.#seconds.length;
    return this.#seconds.reduce((sum, { second, events }) => sum + (second > oldest ? events : 0), 0);
  }

  count(): void {
    const second = Math.floor(performance.now() / 1000);
    const place = second % this.#seconds.length;
    const bucket = this.#seconds[place];
    if (bucket?.second === second) bucket.events += 1;
    else this.#seconds[place] = { second, events: 1 };
  }
}
