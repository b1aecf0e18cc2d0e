// "rootgym/kit": what tasks are written with, and the proof that one is sound.
export { type CheckOptions, checkTask, type Outcome } from "../check/check.ts";
export * from "../graders/access.ts";
export * from "../graders/challenge.ts";
export { type Check, demand, type Guard, type Look, type Moment, Unmet } from "../graders/criteria.ts";
export { oncePerLook } from "../graders/look.ts";
export * from "../graders/network.ts";
export * from "../graders/processes.ts";
export * from "../graders/restarts.ts";
export * from "../graders/runit.ts";
export * from "../graders/until.ts";
export type { Address, Machine, MachineSpec, Probes, RunResult } from "../sandbox/machine.ts";
export * from "../tasks/kit/accounts.ts";
export * from "../tasks/kit/compiled.ts";
export * from "../tasks/kit/files.ts";
export * from "../tasks/kit/guards.ts";
export * from "../tasks/kit/random.ts";
export * from "../tasks/kit/ssh.ts";
export * from "../tasks/kit/task.ts";
