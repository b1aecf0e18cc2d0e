import { expect, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { demand, file, type Look } from "../../src/tasks/kit.ts";
import { useMachines } from "../support/machine.ts";
import { exists, toyTask } from "../support/toy-task.ts";

const { gym } = useMachines();

/** The parser is in a check that runs only after the repair, behind another file that must be intact. */
async function faultWith(parse: (text: string, look: Look) => unknown): Promise<string | undefined> {
  const parses = async (look: Look): Promise<void> => {
    demand((await look.files.text("/srv/data")) === "precious\n", "The data has changed.");
    for (const name of (await look.files.list("/srv/conf.d")) ?? [])
      await parse((await look.files.text(`/srv/conf.d/${name}`)) ?? "", look);
  };
  const toy = toyTask({
    healthy: [file("/srv/data", "precious\n"), file("/srv/conf.d/limit", "100\n")],
    checks: [exists("a", 0.5), exists("parsed", 0.5, { needs: ["a"], test: parses })],
  });
  const incident: typeof toy.incident = (...args) => ({ ...toy.incident(...args), guards: [] });
  const only = (name: string) => name === "garbled: repaired";
  const outcomes = await checkTasks(gym().sandbox, [{ ...toy, incident }], { seeds: [1], only });
  expect(outcomes).toHaveLength(1);
  return outcomes[0]?.fault;
}

test("a careful parser passes", async () => {
  expect(await faultWith((text) => demand(/^\d{1,5}\n$/.test(text), "It is no number."))).toBeUndefined();
});

test("a quadratic pattern is found", async () => {
  expect(await faultWith((text) => demand(!/:+=/.test(text), "It assigns."))).toMatch(
    /^parsed, given \/srv\/conf.d\/limit with long runs.* held the event loop/,
  );
});

test("a number that goes to a probe unchecked is found", async () => {
  expect(await faultWith((text, look) => look.subject(["true"], { maxBytes: Number(text) }))).toMatch(
    /^parsed, given \/srv\/conf.d\/limit with .* ended in an error/,
  );
});

test("so is trust in the shape of a program's output", async () => {
  const parse = async (_: string, look: Look) => {
    const { stdout } = await look.subject(["echo", '{"jobs": []}']);
    demand(stdout.startsWith("{"), "It is no object.");
    return JSON.parse(stdout).jobs.length;
  };
  expect(await faultWith(parse)).toMatch(/^parsed, given the output of echo .* ended in an error/);
});
