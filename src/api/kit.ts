// "rootgym/kit": what tasks are written with, and the proof that one is sound.
export { type CheckOptions, checkTasks, type Outcome } from "../check/check.ts";
export * from "../tasks/kit.ts";
