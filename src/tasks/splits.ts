import type { Catalogue } from "./catalogue.ts";
import type { Task } from "./kit/task.ts";
import { Split } from "./split.ts";

const SPLITS = [new Split("train", [{ tasks: ["env-shadow"], firstSeed: 1_000_000, seeds: 10 }])];

/** Those whose tasks are all in the catalogue. */
export const splitsOf = ({ all }: Catalogue<Task>): Split[] =>
  SPLITS.filter(({ tasks }) => [...tasks].every((id) => all.some(({ info }) => info.id === id)));
