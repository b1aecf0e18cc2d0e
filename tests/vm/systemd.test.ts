import { beforeAll, expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { openSystemd } from "../support/gym.ts";
import { INIT, useMachines } from "../support/machine.ts";
import { workedIncident } from "../support/worked-incident.ts";

const { gym } = useMachines();
const task = await workedIncident();
beforeAll(() => openSystemd(gym()));

// The site proves as much, and CI has no time for both.
test.runIf(INIT === "systemd")("the worked incident pays for its repair, and not for idling", async () => {
  const episode = episodeOf(gym().sandbox, [task]);
  const reset = { task: task.info.id, seed: 0 };
  expect(await playOut(episode, task.incident(0).solutions[0].commands, reset)).toMatchObject({ score: 1 });
  expect(await playOut(episode, [], reset)).toMatchObject({ score: 0, harm: false });
});

test("site-1 pays for its repair, and a larger site is refused with the reason", async () => {
  const site = TASKS.get("site-1").faults().get("wrong-tariff");
  const episode = episodeOf(gym().sandbox, [site, TASKS.get("site-2")]);
  const repair = site.incident(0).solutions[0].commands.slice(-1);
  expect(await playOut(episode, repair, { task: site.info.id, seed: 0 })).toMatchObject({ score: 1 });
  await expect(episode.reset({ task: "site-2" })).rejects.toThrow("site-2 needs the native sandbox");
});
