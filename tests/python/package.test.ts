import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test, vi } from "vitest";
import { Token } from "../../src/server/access/token.ts";
import { type Python, pythonWith } from "../support/python.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { REPAIR, useGym } from "../support/server.ts";

const PACKAGE = fileURLToPath(new URL("../../client/python", import.meta.url));

/** OpenEnv imports Gradio if it can, which takes longer than these tests. */
const UNITTEST = "import sys, unittest; sys.modules['gradio'] = None; unittest.main(None)";

const serve = useGym();

let python: Python;
beforeAll(async () => {
  python = await pythonWith("openenv");
});

test("the Python package installs from its path, and passes its own tests on real machines", async () => {
  const installed = scratchDirectory();
  await python("-m", "pip", "install", "--quiet", "--no-deps", "--target", installed, PACKAGE);
  expect(existsSync(join(installed, "rootgym/py.typed"))).toBe(true);

  const secret = randomUUID();
  const [{ url }, small] = await Promise.all([serve(), serve({ maxEpisodes: 1, token: new Token(secret) })]);
  vi.stubEnv("PYTHONPATH", installed);
  vi.stubEnv("TEST_GYM", JSON.stringify({ url, small_url: `${small.url}/t/${secret}`, repair: REPAIR }));
  await python("-c", UNITTEST, "discover", "--start-directory", join(PACKAGE, "tests"));

  const metrics = await (await fetch(`${url}/metrics`)).text();
  expect(metrics).toMatch(/^rootgym_episodes_total\{outcome="solved"\} [1-9]/m);
});
