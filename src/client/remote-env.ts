import pLimit from "p-limit";
import pRetry from "p-retry";
import type { z } from "zod";
import type { Env } from "../protocol/env.ts";
import { GymError } from "../protocol/errors.ts";
import type { ReplyFrame } from "../protocol/frames.ts";
import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.ts";
import type { ResetRequest } from "../protocol/reset.ts";
import { State } from "../protocol/state.ts";
import { type Action, Briefing, isSubmit, StepResult, sendable, submitWith, Verdict } from "../protocol/step.ts";
import { Address } from "./address.ts";
import { Connection } from "./connection.ts";

export interface RemoteOptions {
  /** Longest wait for a reply. By default, the server's limits on a command and on grading, plus a margin. */
  readonly replyTimeoutMs?: number;
  readonly resetRetries?: number;
  /** The wait before the first retry. Each later one doubles. */
  readonly firstBackoffMs?: number;
  readonly onRetry?: (error: GymError) => void;
}

export interface Fork {
  readonly env: RemoteEnv;
  readonly first: StepResult;
  /** The steps whose output or exit code is not the original's. Times and process ids make many differ. */
  readonly differing: number[];
}

type Replayed = NonNullable<Briefing["replayed"]>[number];

const COMPARED = ["stdout", "stderr", "exit_code"] as const;
const RESET_RETRIES = 8;
const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 15_000;
const REPLY_MARGIN_S = 15;
const LONGEST_REPLY_WAIT_S = 24 * 60 * 60;

const FirstResult = StepResult.extend({ observation: StepResult.shape.observation.extend(Briefing.shape) });

/** An Env on a server. Requests run one at a time, in the order they came. */
export class RemoteEnv implements Env {
  readonly #address: Address;
  #connection: Connection | undefined;
  #limits = DEFAULT_LIMITS;
  #steps = 0;
  #past: Replayed[] = [];
  readonly #queue = pLimit(1);
  #closing = new AbortController();

  constructor(
    private readonly url: string,
    private readonly options: RemoteOptions = {},
  ) {
    this.#address = new Address(url);
  }

  /** The one request that is retried, and that replaces a lost connection: a repeated step could run a command twice. */
  reset(request: ResetRequest = {}): Promise<StepResult> {
    const { resetRetries = RESET_RETRIES, firstBackoffMs = FIRST_BACKOFF_MS, onRetry } = this.options;
    return this.#inTurn((signal) =>
      pRetry(() => this.#resetOnce(request), {
        retries: resetRetries,
        minTimeout: firstBackoffMs,
        maxTimeout: LONGEST_BACKOFF_MS,
        randomize: true,
        signal,
        shouldRetry: ({ error }) => {
          if (!(error instanceof GymError && error.retryable)) return false;
          // A full server hangs up, and behind a balancer a new connection may reach one with room.
          this.#connection?.end(error);
          onRetry?.(error);
          return true;
        },
      }),
    );
  }

  step(action: Action): Promise<StepResult> {
    return this.#inTurn(async () => {
      const result = await this.#request(
        { type: "step", data: sendable(action) },
        "observation",
        stepNumber(this.#steps + 1),
      );
      this.#steps += 1;
      this.#past.push({
        ...result.observation,
        command: action.answer && isSubmit(action.command) ? submitWith(action.answer) : action.command,
      });
      return result;
    });
  }

  state(): Promise<State> {
    return this.#inTurn(() => this.#request({ type: "state" }, "state", State));
  }

  /**
   * Another episode of the same incident, in which the first `steps` of this one's are replayed: all, unless given. This
   * one goes on, and may be over.
   */
  async fork(steps?: number): Promise<Fork> {
    const { task_name: task, seed, options } = await this.state();
    if (task === null) throw new GymError("EXECUTION_ERROR", "There is no episode to fork. Reset first.");
    const [env, original] = [new RemoteEnv(this.url, this.options), this.#past.slice(0, steps)];
    const request = { ...options, task, seed, replay: original.map(({ command }) => command) };
    const first = await env.reset(request).catch(async (error: unknown) => {
      await env.close();
      throw error;
    });
    const differs = (now: Replayed, at: number): boolean =>
      COMPARED.some((field) => now[field] !== original[at]?.[field]);
    return { env, first, differing: (first.observation.replayed ?? []).filter(differs).map(({ step }) => step) };
  }

  /** Does not wait its turn: requests under way or queued fail. */
  async close(): Promise<void> {
    const reason = new GymError("EXECUTION_ERROR", "The episode was closed.");
    const connection = this.#connection;
    this.#connection = undefined;
    this.#closing.abort(reason);
    this.#closing = new AbortController();
    await connection?.close(reason);
  }

  async #resetOnce(request: ResetRequest): Promise<StepResult> {
    if (!this.#connection?.alive) this.#connection = undefined;
    const result = await this.#request({ type: "reset", data: request }, "observation", FirstResult);
    this.#limits = result.observation.limits;
    this.#steps = result.observation.step;
    this.#past = [...(result.observation.replayed ?? [])];
    return result;
  }

  #request<Data>(message: object, type: ReplyFrame["type"], data: z.ZodType<Data>): Promise<Data> {
    this.#connection ??= new Connection(this.#address);
    const withinMs = this.options.replyTimeoutMs ?? replyWaitMs(this.#limits);
    return this.#connection.request(message, { type, data, withinMs });
  }

  #inTurn<T>(work: (closing: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.#closing;
    return this.#queue(() => {
      signal.throwIfAborted();
      return work(signal);
    });
  }
}

function replyWaitMs({ command_timeout_s, grading_timeout_s }: Limits): number {
  return Math.min(command_timeout_s + grading_timeout_s + REPLY_MARGIN_S, LONGEST_REPLY_WAIT_S) * 1000;
}

/** The step number stands in for the request id that the protocol lacks. */
function stepNumber(step: number) {
  return StepResult.refine(({ observation }) => observation.step === step, `expected step ${step}`).refine(
    ({ done, observation }) => !done || Verdict.safeParse(observation).success,
    "the episode ended without a verdict",
  );
}
