import { expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { episodeOf } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

const { gym } = useMachines();

test.runIf(CAN_RUN_NATIVE)("a batch of 64 that starts at once and ends at once gets every verdict right", async () => {
  const batch = Array.from({ length: 64 }, (_, seed) => {
    const task = TASKS.pick("gauntlet", seed);
    return { seed, task, episode: episodeOf(gym().sandbox, [task]), isRepaired: seed % 5 !== 0 };
  });
  await Promise.all(batch.map(({ episode, seed }) => episode.reset({ seed })));
  for (const { episode, task, seed, isRepaired } of batch) {
    for (const command of isRepaired ? task.incident(seed).solutions[0].commands : []) await episode.step({ command });
  }
  const results = await Promise.all(batch.map(({ episode }) => episode.step({ command: "submit" })));
  expect(results.map(({ reward }) => reward)).toEqual(batch.map(({ isRepaired }) => Number(isRepaired)));
});
