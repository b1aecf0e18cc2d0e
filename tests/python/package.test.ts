import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test, vi } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { readRun, readTrajectory } from "../../src/eval/folder.ts";
import { compareReplay, replayAgent, resetOf, stepsOf } from "../../src/eval/replay.ts";
import { playEpisode } from "../../src/inference/loop.ts";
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

const ROLLOUTS = `
import asyncio, sys
sys.modules["gradio"] = None
sys.path.insert(0, ${JSON.stringify(PACKAGE)})
from rootgym import Conversation, Gym, RolloutLog

async def main(url, folder, *repair):
    gym = Gym(url, on_verdict=RolloutLog(folder).save, task="ssh-strictmodes", seed=7)
    for commands in (repair, ["true"]):
        async with await gym.start() as episode:
            for command in commands:
                await Conversation(episode).answer(f"Let me see.\\n\`\`\`bash\\n{command}\\n\`\`\`")

asyncio.run(main(*sys.argv[1:]))
`;

test("rollouts that the package saves are a run, whose trajectories replay to the same verdict", async () => {
  const [{ url }, folder] = [await serve(), join(scratchDirectory(), "run")];
  await python("-c", ROLLOUTS, url, folder, ...REPAIR);
  const { results } = readRun(folder);
  expect(results.map(({ score, attempt }) => [score, attempt])).toEqual([
    [0.99, 1],
    [0.5, 2],
  ]);
  const trajectory = readTrajectory(join(folder, "episodes", results[0].id));
  expect(stepsOf(trajectory)[0].message).toContain("Let me see.");
  const again = await playEpisode(new RemoteEnv(url), replayAgent(stepsOf(trajectory)), resetOf(trajectory));
  expect(compareReplay(trajectory, again).same_verdict).toBe(true);
});
