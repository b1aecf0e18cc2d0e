import { expect, test } from "vitest";
import { planEpisode } from "../../src/episode/plan.ts";
import { MOST_ROWS } from "../../src/protocol/splits.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { SPLITS } from "../../src/tasks/catalogue/splits.ts";
import { useMachines } from "../support/machine.ts";
import { Http, useGym } from "../support/server.ts";

const serve = useGym();
const { gym } = useMachines();
const rowsOf = (name: string) => {
  const split = SPLITS.find((split) => split.name === name);
  return split ? Array.from({ length: split.size }, (_, index) => split.row(index)) : [];
};
const familiesIn = (name: string) => new Set(rowsOf(name).flatMap(({ task }) => task.split(".")[0]?.split("+")));

test("no incident is in two rows, test alone has its unseen families, and every family is somewhere", () => {
  const all = SPLITS.flatMap(({ name }) => rowsOf(name));
  expect(new Set(all.map(({ task, seed }) => `${task} ${seed}`)).size).toBe(all.length);
  expect(familiesIn("validation")).toEqual(familiesIn("train"));
  expect(familiesIn("test").size).toBeGreaterThanOrEqual(familiesIn("train").size + 5);
  expect(familiesIn("test")).toEqual(new Set(TASKS.suite("full").map(({ info }) => info.id)));
});

test("every row of test is a valid reset, whole or by its index", () => {
  for (const row of rowsOf("test")) {
    const { task, seed, split, index, ...levers } = row;
    for (const request of [row, { split, index, seed: 1 }]) {
      const plan = planEpisode(request, gym().rules);
      expect({ task: plan.scenario.info.id, seed: plan.seed }).toEqual({ task, seed });
      expect(plan.options).toMatchObject(levers);
    }
  }
});

test("with no index the seed picks the row, and a request's levers win", () => {
  const row = rowsOf("test").find(({ noise }) => noise);
  const plan = planEpisode(
    { split: "test", seed: (row?.index ?? 0) + rowsOf("test").length, noise: false },
    gym().rules,
  );
  expect(plan).toMatchObject({ seed: row?.seed, options: { noise: false, ticket_detail: "vague" } });
});

test("the Task API serves them", async () => {
  const http = new Http(await serve());
  const ask = async (route: string, body: object) => (await http.post(`/RootGym/${route}`, body)).json;
  const rows = rowsOf("test").map((row) => ({ ...row, difficulty: TASKS.get(row.task).info.difficulty }));
  expect((await http.request("/list_environments")).json).toEqual(["rootgym"]);
  expect((await http.request("/rootgym/splits")).json).toContainEqual({ name: "test", type: "test" });
  expect(await ask("num_tasks", { split: "train" })).toEqual({ num_tasks: rowsOf("train").length });
  expect(await ask("tasks", { split: "test" })).toEqual({ tasks: rows, env_name: "rootgym" });
  expect(await ask("task", { split: "test", index: 12 })).toEqual({ task: rows[12] });
  for (const [start, stop] of [[3, 6], [-2], [undefined, 2], [5, 1], [1000, 9e9]]) {
    expect(await ask("task_range", { split: "test", start, stop })).toEqual({ tasks: rows.slice(start, stop) });
  }

  const statusOf = async (path: string, body: object) => (await http.post(path, body)).status;
  expect(await statusOf("/rootgym/task", { split: "test", index: rows.length })).toBe(400);
  expect(await statusOf("/rootgym/task", { split: "test", index: -1 })).toBe(400);
  expect(await statusOf("/rootgym/task", { split: "dev", index: 0 })).toBe(422);
  expect(await statusOf("/other/task", { split: "test", index: 0 })).toBe(404);
  expect(await statusOf("/reset", { index: 3 })).toBe(422);

  await http.post("/reset", { split: "test", index: 4 });
  expect((await http.request("/state")).json).toMatchObject({ task_name: rows[4]?.task, seed: rows[4]?.seed });
});

test("rows can be filtered and sampled, and a larger sample starts with the smaller one", async () => {
  const http = new Http(await serve());
  const ask = (body: object) => http.post("/rootgym/task_range", body);
  const rows = async (body: object) => (await ask(body)).json.tasks;
  const where = { level: [2, 4], held_out: [true], deception: ["on"] };
  expect(await rows({ split: "site-test", start: 3, stop: -7, where })).toEqual(
    (await rows({ split: "site-test", start: 3, stop: -7 })).filter(
      ({ level, held_out, deception }) => level % 2 === 0 && held_out && deception === "on",
    ),
  );

  const sample = (sample: number, sample_seed = 0) =>
    rows({ split: "site-train", where: { difficulty: ["hard"] }, sample, sample_seed });
  const drawn = await sample(300);
  expect(new Set(drawn.map(({ index }) => index)).size).toBe(300);
  expect(new Set(drawn.map(({ difficulty }) => difficulty))).toEqual(new Set(["hard"]));
  expect(new Set(drawn.map(({ index }) => Math.floor(index / 100_000))).size).toBe(10);
  expect(await sample(20)).toEqual(drawn.slice(0, 20));
  expect(await sample(20, 1)).not.toEqual(drawn.slice(0, 20));

  for (const [body, why] of [
    [{ split: "site-test", sample: 501 }, "only 500 such rows"],
    [{ split: "site-test", where: { colour: ["red"] } }, "colour"],
    [{ split: "site-train" }, "Ask for a range or a sample"],
  ])
    expect(await ask(body)).toMatchObject({ status: 422, json: { message: expect.stringContaining(why) } });
  expect(SPLITS.find(({ name }) => name === "train").size).toBeLessThan(MOST_ROWS);
});
