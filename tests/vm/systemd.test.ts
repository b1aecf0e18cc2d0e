import { beforeAll, expect, test } from "vitest";
import { episodeOf, playOut } from "../support/episodes.ts";
import { openSystemd } from "../support/gym.ts";
import { useMachines } from "../support/machine.ts";
import { workedIncident } from "../support/worked-incident.ts";

const { gym } = useMachines();
const task = await workedIncident();
beforeAll(() => openSystemd(gym()));

test("the worked incident pays for its repair, and not for idling", async () => {
  const episode = episodeOf(gym().sandbox, [task]);
  const reset = { task: task.info.id, seed: 0 };
  expect(await playOut(episode, task.incident(0).solutions[0].commands, reset)).toMatchObject({ score: 1 });
  expect(await playOut(episode, [], reset)).toMatchObject({ score: 0, harm: false });
});
