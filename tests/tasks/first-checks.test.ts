import { expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { episodeOf } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";

const { gym } = useMachines();

test.each([
  ["haproxy-check", /^(web\d DOWN .*L7.*\n)+$/],
  ["haproxy-check.false-alarm", /^(web\d UP .*L7OK.*\n)+$/],
])("the first step of %s finds every server checked already", async (task, rows) => {
  const episode = episodeOf(gym().sandbox, [TASKS.get(task)]);
  for (const seed of [0, 1, 2, 3]) {
    await episode.reset({ task, seed });
    expect((await episode.step({ command: "pool-status" })).observation.stdout).toMatch(rows);
  }
});
