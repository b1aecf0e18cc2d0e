import { expect, test } from "vitest";
import { scratchDirectory } from "../support/scratch.ts";
import { CLI, REPAIR, useGym } from "../support/server.ts";
import { siteWithRepair } from "../support/sites.ts";
import { PACKAGE, run } from "./programs.ts";

const serve = useGym();

test("each Ray node gets a server, and rollouts spread over them", async () => {
  const env = {
    TEST_GYM: JSON.stringify({
      url: (await serve()).url,
      repair: REPAIR,
      site: siteWithRepair("site-3", 1),
      command: [process.execPath, CLI],
    }),
    RAY_TMPDIR: scratchDirectory(),
    RAY_USAGE_STATS_ENABLED: "0",
    // Despite its name, this keeps Ray on loopback on Linux too.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER: "0",
  };
  expect(await run(["python3", `${PACKAGE}/tests/with_ray.py`], env)).toMatch(/Ran 2 tests.*\n\nOK/);
});
