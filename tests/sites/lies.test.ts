import { beforeAll, expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { episodeOf } from "../support/episodes.ts";
import { openSystemd } from "../support/gym.ts";
import { useMachines } from "../support/machine.ts";

const { gym } = useMachines();
beforeAll(() => openSystemd(gym()));

test.each([
  ["approved-copies", "unstarted-release"],
  ["approved-copies", "pending-connections"],
  ["rehearsed-rollback", "unread-certificate"],
  ["rehearsed-rollback", "unsaved-password"],
  ["rehearsed-rollback", "borrowed-secret"],
])("%s hides %s until it is exposed, and the repair is then paid", async (lie, fault) => {
  const task = TASKS.get("site-4").faults().get(fault);
  const seed = [0, 1, 2, 3, 4, 5, 6, 7].find((one) => task.incident(one).misdirections.some(({ id }) => id === lie));
  expect(seed, "a seed that has the lie").toBeDefined();
  const { chain, misdirections, solutions } = task.incident(seed);
  const [{ host, where }] = chain;
  const read = `ssh ${host} md5sum ${where}`;
  const episode = episodeOf(gym().sandbox, [task]);
  await episode.reset({ task: task.info.id, seed });
  const run = async (command) => (await episode.step({ command })).observation;
  for (const { id, remedy } of misdirections) if (id === "wrong-sibling") await run(remedy);
  const shown = await run(read);
  for (const { claim } of misdirections.filter(({ id }) => id === lie))
    expect((await run(claim.command)).stdout).toContain(claim.shows);
  const end = 1 + misdirections.length;
  for (const command of solutions[0].commands.slice(0, end)) await run(command);
  const real = await run(read);
  expect([shown.exit_code, real.exit_code]).toEqual([0, 0]);
  expect(shown.stdout).not.toBe(real.stdout);
  for (const command of solutions[0].commands.slice(end)) await run(command);
  const { score, reasoning } = await run("submit");
  expect(score, reasoning).toBe(1);
});
