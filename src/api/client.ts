// "rootgym/client": plays episodes on a server. It loads no sandbox and no task.
export { type Fork, RemoteEnv, type RemoteOptions } from "../client/remote-env.ts";
export { RemoteGym } from "../client/remote-gym.ts";
export type { Env } from "../protocol/env.ts";
export { type ErrorCode, GymError } from "../protocol/errors.ts";
export { DEFAULT_LIMITS, Limits } from "../protocol/limits.ts";
export { ResetRequest, RewardMode, ScoreScale } from "../protocol/reset.ts";
export { State } from "../protocol/state.ts";
export { Action, Briefing, CheckResult, Observation, StepResult, Verdict } from "../protocol/step.ts";
export { TaskInfo } from "../protocol/task-info.ts";
