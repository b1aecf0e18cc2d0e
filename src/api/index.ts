// "rootgym": plays episodes in this process, or on a server.
export { Episode } from "../episode/episode.ts";
export { Gym, type GymOptions } from "../episode/gym.ts";
export type { Desk } from "../recorded/desk/desk.ts";
export { type RecordedTask, tasksOf, worldsIn } from "../recorded/worlds.ts";
export { HostFailure } from "../sandbox/failures.ts";
export { TASKS } from "../tasks/catalogue/built-in.ts";
export { Catalogue } from "../tasks/catalogue/catalogue.ts";
export { withOwnTasks } from "../tasks/catalogue/folder.ts";
export type { Task } from "../tasks/incident/task.ts";
export * from "./client.ts";
