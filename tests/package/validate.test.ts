import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { CHECKOUT, freshClone } from "../support/export.ts";
import { type Python, pythonWith } from "../support/python.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { run } from "./programs.ts";

let python: Python;
beforeAll(async () => {
  python = await pythonWith("openenv");
});

// The validator refuses a tree that has symbolic links, as node_modules does.
const EXPORTS = {
  "a fresh clone": async () => freshClone(scratchDirectory()),
  "the Space": async () => {
    const folder = join(scratchDirectory(), "space");
    await run(["npm", "run", "space", "--", folder], CHECKOUT);
    return folder;
  },
};

test.each(Object.entries(EXPORTS))("%s passes the current `openenv validate` at the static level", async (_, make) => {
  const report = JSON.parse(await python("-m", "openenv.cli", "validate", await make(), "--level", "static", "--json"));
  expect(report).toMatchObject({ verdict: "pass", manifest: { name: "rootgym" } });
  expect(report.results).toContainEqual(expect.objectContaining({ check_id: "static.manifest", status: "pass" }));
});
