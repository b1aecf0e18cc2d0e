import pLimit from "p-limit";
import type { Debrief, SiteMap } from "../protocol/debrief.ts";
import type { Env } from "../protocol/env.ts";
import { type ErrorCode, GymError, messageOf, parse, RESET_ADVICE } from "../protocol/errors.ts";
import { systemPrompt } from "../protocol/prompt.ts";
import { NO_EPISODE, type State } from "../protocol/state.ts";
import { Action, type Briefing, isSubmit, type Observation, type StepResult } from "../protocol/step.ts";
import type { TaskInfo } from "../protocol/task-info.ts";
import type { Files } from "../sandbox/files.ts";
import type { CommandResult } from "../sandbox/machine.ts";
import type { TerminalSize, Tunnel } from "../sandbox/tunnel.ts";
import { LATE, serverTime, within } from "../sandbox/waiting.ts";
import { type Plan, planEpisode, type Rules, refuseUnrunnable } from "./plan.ts";
import { rounded, scaled } from "./rewards.ts";
import type { Instance } from "./scenario.ts";
import { DiagnosisStage } from "./stages.ts";
import { type Prospect, prospectOf } from "./terminal/hand-in.ts";

/** Within the 60 s that OpenEnv's client waits. */
const RESET_TIMEOUT_MS = 50_000;
/** Beyond the limits on a command and on grading, which by default leaves a step within those 60 s too. */
const GRACE_MS = 3000;

interface Progress {
  readonly plan: Plan;
  readonly instance: Instance;
  readonly diagnosis: DiagnosisStage | undefined;
  steps: number;
  /** The sum of the rewards so far. */
  paid: number;
  /** Set once no further step may be taken: the error that such a step gets. */
  over?: GymError;
  isGraded?: boolean;
}

/** The rules of the game. Requests are validated here and run one at a time, in the order they came. */
export class Episode implements Env {
  #progress: Progress | undefined;
  readonly #inTurn = pLimit(1);
  #teardown: Promise<void> | undefined;

  constructor(private readonly rules: Rules) {}

  /** `admit` hears which task is asked for. If it throws, the last episode goes on; if it rejects, that one is over too. */
  reset(request?: unknown, admit?: (task: TaskInfo) => Promise<void>): Promise<StepResult> {
    return this.#inTurn(async () => {
      const [plan, began] = [planEpisode(request, this.rules), serverTime()];
      const admitted = admit?.(plan.scenario.info);
      // The reply waits only for the teardown before last, so that machines cannot pile up.
      const earlier = this.#teardown;
      this.#teardown = this.#discard();
      const [, instance] = await Promise.all([earlier, admitted ? admitted.then(() => start(plan)) : start(plan)]);
      const { stages } = plan.options;
      const diagnosis = instance.examiner && new DiagnosisStage(instance.examiner, stages?.at(-1) === "diagnosis");
      const progress = { plan, instance, diagnosis, steps: 0, paid: 0 };
      this.#progress = progress;
      const briefing = {
        ticket: instance.ticket,
        system_prompt: systemPrompt(plan.limits, stages, plan.scenario.info.machines),
        limits: plan.limits,
        ...(plan.replay && { replayed: await replayOn(progress, plan.replay, began + RESET_TIMEOUT_MS) }),
      };
      return { observation: { ...observe(progress), ...briefing, ...instance.briefing }, reward: null, done: false };
    });
  }

  step(request: unknown): Promise<StepResult> {
    return this.#inTurn(async () => {
      const action = parse(Action, request, "action");
      const progress = this.#underWay();
      refuseUnrunnable("command", action.command, progress.plan.limits);
      try {
        return await advance(progress, action);
      } catch (error) {
        progress.over ??= failed("EPISODE_LOST", "The episode was lost, and has no score", error);
        throw progress.over;
      } finally {
        if (progress.over) void progress.instance.close();
      }
    });
  }

  state(): Promise<State> {
    return this.#inTurn(async () => {
      if (!this.#progress) return NO_EPISODE;
      const { plan, steps, over } = this.#progress;
      return {
        episode_id: plan.episodeId,
        step_count: steps,
        task_name: plan.scenario.info.id,
        task_version: plan.scenario.info.version,
        seed: plan.seed,
        image: plan.scenario.image,
        options: plan.options,
        done: over !== undefined,
      };
    });
  }

  /** A terminal on the machine, for a person. What is typed there takes no steps. */
  openTerminal(size: TerminalSize): Promise<Tunnel> {
    return this.#inTurn(() => this.#underWay().instance.openTerminal(size));
  }

  /** The machine's files as a grader reads them, for whoever reviews the episode. */
  files(host?: string): Promise<Files | undefined> {
    return this.#inTurn(async () => this.#underWay().instance.filesOn?.(host));
  }

  /** What a submit would do. It takes no step, so that a person's slip costs nothing. */
  preview(command: string): Promise<Prospect> {
    return this.#inTurn(async () => {
      const { plan, diagnosis } = this.#underWay();
      const most = plan.limits.max_command_bytes;
      if (Buffer.byteLength(command) > most) return { problem: `It is over the limit of ${most} bytes.` };
      return prospectOf(command, diagnosis);
    });
  }

  /** Of a site. */
  map(): Promise<SiteMap | undefined> {
    return this.#inTurn(async () => this.#underWay().instance.map);
  }

  /** Nothing before the verdict, since it gives the causes away. */
  debrief(): Promise<Debrief | undefined> {
    return this.#inTurn(async () => (this.#progress?.isGraded ? this.#progress.instance.debrief : undefined));
  }

  /** Does not wait its turn: a running command is cut short. */
  async close(): Promise<void> {
    // The second discard catches a reset that was under way.
    await Promise.all([this.#discard(), this.#inTurn(() => Promise.all([this.#discard(), this.#teardown]))]);
  }

  #underWay(): Progress {
    if (!this.#progress) throw new GymError("EXECUTION_ERROR", "There is no episode under way. Reset first.");
    if (this.#progress.over) throw this.#progress.over;
    return this.#progress;
  }

  async #discard(): Promise<void> {
    const progress = this.#progress;
    this.#progress = undefined;
    if (!progress) return;
    progress.over ??= new GymError("EXECUTION_ERROR", "The episode was closed.");
    await progress.instance.close();
  }
}

async function start({ scenario, seed, limits, options }: Plan): Promise<Instance> {
  let starting: Promise<Instance> | undefined;
  try {
    await scenario.prepare?.();
    starting = scenario.start(seed, limits, options);
    const instance = await within(RESET_TIMEOUT_MS, starting);
    if (instance === LATE) throw new Error(`it took over ${RESET_TIMEOUT_MS / 1000} s`);
    return instance;
  } catch (error) {
    starting?.then((late) => late.close()).catch(() => {});
    throw failed("FACTORY_ERROR", "The machine could not be started", error);
  }
}

const failed = (code: ErrorCode, what: string, cause: unknown): GymError =>
  new GymError(code, `${what}: ${messageOf(cause)}`, {}, { cause });

/** Its steps earn nothing by themselves: what they have done is paid with the first step after them. */
async function replayOn(
  progress: Progress,
  commands: readonly string[],
  deadline: number,
): Promise<Briefing["replayed"]> {
  const replayed: NonNullable<Briefing["replayed"]> = [];
  try {
    for (const command of commands) {
      const result = await within(deadline - serverTime(), advance(progress, { command }, false));
      if (result === LATE)
        throw new Error(`the reset took over ${RESET_TIMEOUT_MS / 1000} s, at step ${replayed.length + 1}`);
      replayed.push({ command, ...result.observation });
    }
    return replayed;
  } catch (error) {
    progress.over ??= failed("FACTORY_ERROR", "The commands could not be replayed", error);
    void progress.instance.close();
    throw progress.over;
  }
}

async function advance(progress: Progress, action: Action, isPaid = true): Promise<StepResult> {
  const { limits, options } = progress.plan;
  const submitted = isSubmit(action.command);
  const timeoutS = Math.min(action.timeout_s ?? Number.POSITIVE_INFINITY, limits.command_timeout_s);
  const replyBy = serverTime() + (limits.command_timeout_s + limits.grading_timeout_s) * 1000 + GRACE_MS;
  const result = submitted ? undefined : await progress.instance.run(action.command, timeoutS * 1000);
  progress.steps += 1;
  const isLastStep = progress.steps >= limits.max_steps;
  const receipt = await progress.diagnosis?.hear(action, isLastStep);
  const observation = observe(progress, result ?? receipt);
  if (receipt) return { observation, reward: 0, done: false };

  if (!submitted && !isLastStep) {
    // A diagnosis is paid only at the end, since an earlier reward would tell whether it is right.
    const { stages = ["mitigation"], reward_mode } = options;
    const isDense = isPaid && reward_mode === "dense" && stages.includes("mitigation");
    const earned = isDense ? (await progress.instance.glance()) / stages.length : 0;
    return { observation, reward: payUpTo(progress, earned), done: false };
  }

  const limitMs = limits.grading_timeout_s * 1000;
  const ending = { last: action, answer: progress.diagnosis?.answer };
  const found = await progress.instance.grade(ending, limitMs, Math.max(limitMs / 2, replyBy - serverTime()));
  // A grade taken while the machine was being discarded says nothing about the agent.
  if (progress.over) throw progress.over;
  progress.over = new GymError("EXECUTION_ERROR", `The episode is over. ${RESET_ADVICE}`);
  progress.isGraded = true;
  const { isVoid: _isVoid, isBlunder, ...grade } = progress.diagnosis?.join(found) ?? found;
  const score = scaled({ ...grade, isBlunder }, options.score_scale);
  const end_reason = submitted ? "submitted" : "step_limit";
  return { observation: { ...observation, ...grade, score, end_reason }, reward: payUpTo(progress, score), done: true };
}

/** Pays the difference, up or down, so that an episode's rewards always sum to its score. */
function payUpTo(progress: Progress, total: number): number {
  const reward = rounded(total - progress.paid);
  progress.paid = total;
  return reward;
}

function observe({ plan, instance, steps }: Progress, result?: Partial<CommandResult>): Observation {
  return {
    stdout: result?.stdout ?? "",
    stderr: result?.stderr ?? "",
    exit_code: result?.exitCode ?? 0,
    cwd: instance.cwd,
    timed_out: result?.timedOut ?? false,
    truncated: result?.truncated ?? false,
    step: steps,
    steps_left: plan.limits.max_steps - steps,
  };
}
