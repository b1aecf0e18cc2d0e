import { expect, test } from "vitest";
import { balance, liveOn, threeOf } from "../support/haproxy.ts";
import { Http, useGym } from "../support/server.ts";
import { siteWithRepair } from "../support/sites.ts";

const serve = useGym();

test("a site goes to a replica that has a slot for each of its hosts, and is graded there", async () => {
  const { row, repair } = siteWithRepair("site-2", 1);
  const replicas = await threeOf(() => serve({ maxEpisodes: 4 }));
  const front = await balance(replicas);
  const rollouts = ["a", "b", "c"].map((id) => new Http(front, id));
  for (const http of rollouts) await http.reset(row);
  expect(await Promise.all(replicas.map(liveOn))).toEqual([3, 3, 3]);
  expect((await new Http(front, "d").post("/reset", row)).json).toMatchObject({ code: "CAPACITY_REACHED" });

  for (const command of repair) await rollouts[1].step(command);
  expect((await rollouts[1].step("submit")).reward).toBe(1);
  expect((await rollouts[2].step("submit")).reward).toBe(0);
});
